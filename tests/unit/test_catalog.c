/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "catalog.h"
#include "port_group.h"
#include "support/check.h"

extern const char catalog_builtin_text[];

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
		{ "", "port_rcv_data", TYPE_TOTAL_BYTES, 4, 0, TRAFFIC_RX_BYTES },
		{ "hfi1", "port_rcv_data", TYPE_TOTAL_BYTES, 8, 0, TRAFFIC_RX_BYTES },
		{ "hfi1", "TxWords", TYPE_TOTAL_BYTES, 4, 0, FEEDS_NOTHING },
		{ "", "out_of_buffer", TYPE_ERRORS, 1, 32, FEEDS_NOTHING },
		{ "mlx5", "req_cqe_flush_error", TYPE_DERIVE, 1, 32, FEEDS_NOTHING },
		{ "mlx5", "np_cnp_sent", TYPE_PACKETS, 1, 0, FEEDS_NOTHING },
		{ "mlx4", "sq_num_lle", TYPE_ERRORS, 1, 32, FEEDS_NOTHING },
		{ "bnxt_re", "active_qps", TYPE_COUNT, 1, 0, FEEDS_NOTHING },
		{ "bnxt_re", "tx_bytes", TYPE_TOTAL_BYTES, 1, 48, TRAFFIC_TX_BYTES },
		{ "irdma", "ip6InOctets", TYPE_TOTAL_BYTES, 1, 0, TRAFFIC_RX_BYTES },
		{ "efa", "tx_pkts", TYPE_PACKETS, 1, 0, TRAFFIC_TX_PACKETS },
		{ "hns", "rx_pkt", TYPE_PACKETS, 1, 0, TRAFFIC_RX_PACKETS },
		{ "erdma", "tx_bytes_cnt", TYPE_TOTAL_BYTES, 1, 0, TRAFFIC_TX_BYTES },
		{ "cxgb4", "ip4OutRsts", TYPE_DERIVE, 1, 32, FEEDS_NOTHING },
		{ "mana", "current_rate", TYPE_GAUGE, 1, 0, FEEDS_NOTHING },
		{ "rxe", "sent_pkts", TYPE_PACKETS, 1, 0, TRAFFIC_TX_PACKETS },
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
	assert_false(catalog_describe(*state, "", "zzz").help[0]);
}

static void check_type_and_help(void *catalog, const char *driver, const char *name)
{
	struct counter_info specific = catalog_describe(catalog, driver, name);

	if (!specific.help[0] || specific.help[strlen(specific.help) - 1] != '.')
		fail_msg("%s has no sentence", name);
	if (specific.feeds != FEEDS_NOTHING && specific.type != port_families[specific.feeds].type)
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

/* Only a site's patterns are compiled as they are read. */
static void the_built_in_catalog_would_pass_as_a_sites(void **state)
{
	char *copy = strdup(catalog_builtin_text);

	add(*state, copy);
	free(copy);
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
	assert_true(info.scale == 4 && info.feeds == TRAFFIC_TX_BYTES);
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

static void roles_and_scopes_follow_the_layers(void **state)
{
	const unsigned int port = SCOPE_BIT(SCOPE_PORT), device = SCOPE_BIT(SCOPE_DEVICE);

	assert_int_equal(catalog_describe(*state, "", "port_xmit_wait").role, ROLE_CONGESTION);
	assert_int_equal(catalog_describe(*state, "", "req_cqe_flush_error").role, ROLE_FLUSH);
	assert_int_equal(catalog_describe(*state, "", "tx_bytes").role, ROLE_TRAFFIC);
	assert_int_equal(catalog_describe(*state, "", "tx_bytes").scopes, port);
	add(*state, "counters = ({ name = \"req_cqe_flush_error\"; type = \"errors\"; },"
		    "{ name = \"out_of_sequence\"; type = \"derive\"; },"
		    "{ name = \"keep_alive_rcvd\"; help = \"Ours.\"; }, { name = \"ours\"; },"
		    "{ name = \"stalls\"; role = \"Congestion\"; on = [\"device\"]; });");
	assert_int_equal(catalog_describe(*state, "", "req_cqe_flush_error").role, ROLE_FAULT);
	assert_int_equal(catalog_describe(*state, "", "out_of_sequence").role, ROLE_NONE);
	assert_int_equal(catalog_describe(*state, "", "stalls").role, ROLE_CONGESTION);
	assert_int_equal(catalog_describe(*state, "", "stalls").scopes, device);
	assert_int_equal(catalog_describe(*state, "", "keep_alive_rcvd").scopes, device);
	assert_int_equal(catalog_describe(*state, "", "ours").scopes, port | device);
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
	add(*state, "// /* \"\ncounters = ({ name = \"/*\\\"#\"; }); /* \" # **/ # /*");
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
		{ "counters = ({ name = \"a\"; on = \"port\"; });", "on must be a list" },
		{ "counters = ({ name = \"a\"; on = [\"host\"]; });",
		  "not one of: port, device, job" },
		{ "counters = ({ name = \"a\"; role = \"fault\"; });",
		  "not one of: none, traffic" },
		{ "counters = (\"a\");", "between { and }" },
		{ "counters = { name = \"a\"; };", "counters must be a list" },
		{ "drivers = ({ bound_to = [\"a\"]; });", "a driver needs a name" },
		{ "drivers = ({ name = \"a\"; has_representors = 1; });", "true or false" },
		{ "drivers = ({ name = \"a\"; freeze_witness = \"b\"; });", "go together" },
		{ "drivers = ({ name = \"a\"; freeze_spares = \"(\"; });", "line 1" },
		{ "# a \"\n/* b */ /*/ c\ncounters = ();\n",
		  "line 2: the comment that begins here is never closed" },
		{ "counters = ();\n\"drivers = ();\n", "line 2: the string that begins here" },
		{ "counters = (\n{ name = \"a; });\n", "a closing quote is missing" },
		{ "\n  @include \"/\"\n", "line 2: @include is not supported" },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_true(catalog_add_text(*state, rows[i][0], "site.cfg", &error) < 0);
		assert_contains(error.text, rows[i][1]);
	}
	assert_false(catalog_describe(*state, "", "a").help[0]);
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

static void a_site_changes_only_the_traits_that_it_gives(void **state)
{
	struct driver_traits unknown = catalog_traits(*state, ""), mlx5;

	assert_int_equal(unknown.rate, RATE_FILE_TRUE);
	assert_false(unknown.port_query_takes_rtnl || unknown.has_representors);
	assert_int_equal(catalog_traits(*state, "efa").rate, RATE_FILE_FALSE);
	assert_true(catalog_traits(*state, "rxe").port_query_takes_rtnl);
	add(*state, "drivers = ({ name = \"MLX5\"; rate = \"infiniband_only\";"
		    "has_representors = false; });");
	mlx5 = catalog_traits(*state, "mlx5");
	assert_int_equal(mlx5.rate, RATE_FILE_INFINIBAND_ONLY);
	assert_false(mlx5.has_representors);
	assert_true(mlx5.functions_share_port_errors);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_driver_is_described),
		TEST(built_in_entries_have_help_and_feed_their_own_type),
		TEST(the_built_in_catalog_would_pass_as_a_sites),
		TEST(a_site_entry_changes_only_what_it_gives),
		TEST(names_go_before_patterns_and_one_driver_before_all),
		TEST(roles_and_scopes_follow_the_layers),
		TEST(a_file_as_people_type_and_save_it),
		TEST(a_broken_file_is_refused_with_its_line),
		TEST(a_driver_is_known_by_its_binding_before_its_counters),
		TEST(a_site_changes_only_the_traits_that_it_gives),
	};

	return cmocka_run_group_tests_name("catalog", tests, NULL, NULL);
}
