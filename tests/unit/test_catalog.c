/* SPDX-License-Identifier: MIT */
#include "catalog.h"
#include "pma.h"
#include "support/check.h"

static int load(void **state)
{
	struct error error;

	*state = catalog_new(&error);
	return *state ? 0 : -1;
}

static int unload(void **state)
{
	catalog_free(*state);
	return 0;
}

static void each_driver_is_described(void **state)
{
	static const struct {
		const char *driver, *name;
		enum metric_type type;
		uint32_t scale;
		uint8_t wrap_bits;
		int feeds;
	} rows[] = {
		{ "", "port_rcv_data", TYPE_TOTAL_BYTES, 4, 0, METRIC_RX_BYTES },
		{ "hfi1", "port_rcv_data", TYPE_TOTAL_BYTES, 8, 0, METRIC_RX_BYTES },
		{ "hfi1", "TxWords", TYPE_TOTAL_BYTES, 4, 0, FEEDS_NOTHING },
		{ "", "out_of_buffer", TYPE_ERRORS, 1, 32, FEEDS_NOTHING },
		{ "mlx5", "req_cqe_flush_error", TYPE_DERIVE, 1, 32, FEEDS_NOTHING },
		{ "mlx5", "np_cnp_sent", TYPE_PACKETS, 1, 0, FEEDS_NOTHING },
		{ "mlx4", "sq_num_lle", TYPE_ERRORS, 1, 32, FEEDS_NOTHING },
		{ "bnxt_re", "active_qps", TYPE_COUNT, 1, 0, FEEDS_NOTHING },
		{ "bnxt_re", "tx_bytes", TYPE_TOTAL_BYTES, 1, 0, METRIC_TX_BYTES },
		{ "irdma", "ip6InOctets", TYPE_TOTAL_BYTES, 1, 0, METRIC_RX_BYTES },
		{ "efa", "tx_pkts", TYPE_PACKETS, 1, 0, METRIC_TX_PACKETS },
		{ "hns", "rx_pkt", TYPE_PACKETS, 1, 0, METRIC_RX_PACKETS },
		{ "erdma", "tx_bytes_cnt", TYPE_TOTAL_BYTES, 1, 0, METRIC_TX_BYTES },
		{ "cxgb4", "ip4OutRsts", TYPE_DERIVE, 1, 32, FEEDS_NOTHING },
		{ "mana", "current_rate", TYPE_GAUGE, 1, 0, FEEDS_NOTHING },
		{ "rxe", "sent_pkts", TYPE_PACKETS, 1, 0, METRIC_TX_PACKETS },
		{ "", "frobnicator_errors", TYPE_ERRORS, 1, 0, FEEDS_NOTHING },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct counter_info info = catalog_describe(*state, rows[i].driver, rows[i].name);

		if (info.type != rows[i].type || info.scale != rows[i].scale || !info.help[0] ||
		    info.wrap_bits != rows[i].wrap_bits || info.feeds != rows[i].feeds)
			fail_msg("%s of \"%s\"", rows[i].name, rows[i].driver);
	}
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++)
		assert_true(catalog_describe(*state, "", pma_fields[i].name).help[0]);
	assert_false(catalog_describe(*state, "", "zzz").listed);
}

static void check_type_and_help(void *catalog, const char *driver, const char *name)
{
	struct counter_info specific = catalog_describe(catalog, driver, name);

	if (!specific.help[0] || specific.help[strlen(specific.help) - 1] != '.')
		fail_msg("%s has no sentence", name);
	if (specific.feeds != FEEDS_NOTHING && specific.type != fixed_metrics[specific.feeds].type)
		fail_msg("%s feeds a series of another type", name);
}

static void built_in_entries_have_help_and_feed_their_own_type(void **state)
{
	catalog_list(*state, check_type_and_help, *state);
}

static void add(struct catalog *catalog, const char *text)
{
	struct error error;

	if (catalog_add_text(catalog, text, "site.cfg", &error))
		fail_msg("%s", error.text);
}

static void a_site_entry_changes_only_what_it_gives(void **state)
{
	struct counter_info info;

	add(*state, "counters = ({ name = \"out_of_buffer\"; type = \"derive\"; },"
		    "{ pattern = \"^port_\"; help = \"Ours.\"; },"
		    "{ name = \"tx_pkts\"; feeds = \"none\"; });");
	info = catalog_describe(*state, "", "out_of_buffer");
	assert_true(info.type == TYPE_DERIVE && info.wrap_bits == 32);
	info = catalog_describe(*state, "", "port_xmit_data");
	assert_true(info.scale == 4 && info.feeds == METRIC_TX_BYTES);
	assert_string_equal(info.help, "Ours.");
	assert_int_equal(catalog_describe(*state, "efa", "tx_pkts").feeds, FEEDS_NOTHING);
}

static void names_go_before_patterns_and_one_driver_before_all(void **state)
{
	add(*state,
	    "counters = ({ pattern = \"q\"; scale = 2; }, { pattern = \"q\"; scale = 9; },"
	    "{ pattern = \"q\"; driver = \"acme\"; scale = 3; },"
	    "{ name = \"q\"; scale = 4; }, { name = \"q\"; driver = \"acme\"; scale = 5; });");
	assert_int_equal(catalog_describe(*state, "", "qq").scale, 2);
	assert_int_equal(catalog_describe(*state, "acme", "qq").scale, 3);
	assert_int_equal(catalog_describe(*state, "", "q").scale, 4);
	assert_int_equal(catalog_describe(*state, "acme", "q").scale, 5);
}

static void a_file_as_people_type_and_save_it(void **state)
{
	struct counter_info info;

	add(*state,
	    "\xef\xbb\xbf# Ours\r\nCOUNTERS = (\r\n"
	    "{ Pattern = \"/^Zz/\"; TYPE: \"Errors\", Wrap = 16 }\r\n);\r\n# no last newline");
	info = catalog_describe(*state, "", "zzz");
	assert_true(info.type == TYPE_ERRORS && info.wrap_bits == 16);
	add(*state, "");
	add(*state, "# Ours\rcounters = ({ name = \"zzz\"; scale = 2; });\r");
	assert_int_equal(catalog_describe(*state, "", "zzz").scale, 2);
}

static void a_broken_file_is_refused_with_its_line(void **state)
{
	static const char *const rows[][2] = {
		{ "counters = (\n{ name = \"a\";\n", "site.cfg, line 4: syntax error" },
		{ "counters = (\n\n{ name = \"a\"; tpye = \"x\"; });",
		  "line 3: \"tpye\" is not one of: name" },
		{ "counters = (\n{ name = \"a\";\ntype = \"fast\"; });",
		  "line 3: \"fast\" is not one of" },
		{ "counters = ({ name = \"a\"; },\n{ type = \"gauge\"; });",
		  "line 2: an entry needs either" },
		{ "counters = ({ name = \"a\"; NAME = \"b\"; });", "name is given twice" },
		{ "counters = ({ name = \"a\"; name = \"b\"; });", "line 1: duplicate setting" },
		{ "counters = ({ name = \"a\"; scale = \"4\"; });",
		  "scale must be a whole number" },
		{ "counters = ({ name = \"a\"; scale = 0.5; });", "scale must be a whole number" },
		{ "counters = ({ name = \"a\"; wrap = 65; });",
		  "wrap must be a whole number from 0 to 64" },
		{ "counters = ({ name = \"a\"; type = \"gauge\"; wrap = 8; });",
		  "a gauge can neither" },
		{ "counters = ({ pattern = \"(\"; });", "bad regular expression /(/" },
		{ "counters = ({ name = 5; });", "name must be text" },
		{ "counters = (\"a\");", "between { and }" },
		{ "counters = { name = \"a\"; };", "counters must be a list" },
		{ "drivers = ({ bound_to = [\"a\"]; });", "a driver needs a name" },
		{ "\n  @include \"/\"\n", "line 2: @include is not supported" },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_true(catalog_add_text(*state, rows[i][0], "site.cfg", &error) < 0);
		assert_contains(error.text, rows[i][1]);
	}
	assert_false(catalog_describe(*state, "", "a").listed);
	assert_true(catalog_add_file(*state, "/", &error) < 0);
	assert_string_equal(error.text, "/: Is a directory");
	assert_true(catalog_add_file(*state, "/dev/zero", &error) < 0);
	assert_contains(error.text, "larger than the limit of 1048576 bytes");
}

static bool is_in_list(void *list, const char *name)
{
	return strstr(list, name);
}

static void a_driver_is_known_by_its_binding_before_its_counters(void **state)
{
	char counters[] = "TxWords RxWords";

	assert_string_equal(catalog_identify(*state, "ice", is_in_list, counters), "irdma");
	assert_string_equal(catalog_identify(*state, "", is_in_list, counters), "hfi1");
	assert_string_equal(catalog_identify(*state, "acme_eth", is_in_list, counters + 7), "");
	add(*state, "drivers = ({ name = \"acme\"; bound_to = [\"acme_eth\"]; });");
	assert_string_equal(catalog_identify(*state, "acme_eth", is_in_list, counters), "acme");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, load, unload)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_driver_is_described),
		TEST(built_in_entries_have_help_and_feed_their_own_type),
		TEST(a_site_entry_changes_only_what_it_gives),
		TEST(names_go_before_patterns_and_one_driver_before_all),
		TEST(a_file_as_people_type_and_save_it),
		TEST(a_broken_file_is_refused_with_its_line),
		TEST(a_driver_is_known_by_its_binding_before_its_counters),
	};

	return cmocka_run_group_tests_name("catalog", tests, NULL, NULL);
}
