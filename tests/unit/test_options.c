/* SPDX-License-Identifier: MIT */
#include "groups.h"
#include "port_group.h"
#include "support/check.h"

extern const struct group cm_group;

#define BIT_OF(group) GROUP_BIT(options_group_position(options, &(group)))
#define NAMED(name) (&(struct device_name){ .kernel = { name }, .shown = { name } })
#define PORT_1_OF(name) (&(struct subject){ .port = 1, .device = NAMED(name) })
#define TRAFFIC(which) ((struct metric){ &port_families[which], NULL })

static int create(void **state)
{
	struct error error;

	*state = options_new(&builtin_groups, &error);
	return *state ? 0 : -1;
}

static int destroy(void **state)
{
	options_free(*state);
	return 0;
}

/* A key and its values, up to a NULL. Returns the refusal, or "". */
static const char *try_words(struct options *options, const char *const words[])
{
	static struct error error;
	size_t count = 0;

	while (words[count + 1])
		count++;
	return options_set(options, words[0], words + 1, count, &error) ? error.text : "";
}

#define SET(...) \
	assert_string_equal(try_words(*state, (const char *const[]){ __VA_ARGS__, NULL }), "")

static void keys_and_keywords_in_any_case_and_the_last_one_wins(void **state)
{
	const struct options *options = *state;

	SET("portcountersource", "MAD");
	SET("PORTCOUNTERSOURCE", " Sysfs\r");
	SET("clearsaturating");
	SET("Notify", "Off");
	SET("SysfsRoot", "/usr//lib/");
	SET("CollectInterval", "JOBS", "0.3");
	assert_int_equal(port_settings_of(options)->access, CHOOSE_SYSFS);
	assert_true(port_settings_of(options)->clear_saturating && !options->notify);
	assert_string_equal(options->sysfs_root, "/usr/lib");
	assert_int_equal(options->group_interval_ns[options_group_position(options, &jobs_group)],
			 300000000);
}

static void collect_adds_with_a_plus_and_otherwise_replaces(void **state)
{
	const struct options *options = *state;
	unsigned int defaults = options->groups;

	SET("Collect", "+jobs");
	assert_int_equal(options->groups, defaults | BIT_OF(jobs_group));
	SET("Collect", "port");
	SET("Collect", "CM");
	assert_int_equal(options->groups,
			 BIT_OF(jobs_group) | BIT_OF(port_group) | BIT_OF(cm_group));
}

static void ports_by_name_device_and_expression(void **state)
{
	SET("IgnoreSelected", "true");
	assert_true(options_select_port(*state, NAMED("mlx5_0"), 1));
	SET("IgnoreSelected", "false");
	SET("Port", "mlx5_0:1", "efa_0", "/^hfi1_.:2$/");
	assert_true(options_select_port(*state, NAMED("mlx5_0"), 1));
	assert_false(options_select_port(*state, NAMED("mlx5_0"), 10));
	assert_true(options_select_port(*state, NAMED("efa_0"), 2));
	assert_true(options_select_port(*state, NAMED("hfi1_3"), 2));
	SET("IgnoreSelected", "true");
	assert_false(options_select_port(*state, NAMED("hfi1_3"), 2));
	assert_true(options_select_port(*state, NAMED("hfi1_3"), 1));
	assert_false(options_select_port(
		*state, &(struct device_name){ .kernel = "efa_0", .shown = "eth1" }, 1));
	assert_false(options_select_port(
		*state, &(struct device_name){ .kernel = "efa_1", .shown = "efa_0" }, 1));
}

static void a_series_is_selected_by_any_of_its_names(void **state)
{
	const struct family spaced = { .name = "RNR sent",
				       .flat = "RNR_sent",
				       .type = TYPE_ERRORS };

	SET("Counter", "rnr sent", "packets-tx", "port_rcv_data");
	assert_true(options_select_metric(*state, (struct metric){ &spaced, NULL }));
	assert_true(options_select_metric(*state, TRAFFIC(TRAFFIC_TX_PACKETS)));
	assert_true(options_select_metric(*state, TRAFFIC(TRAFFIC_RX_BYTES)));
	assert_false(options_select_metric(*state, TRAFFIC(TRAFFIC_TX_BYTES)));
}

static void the_last_expected_rate_that_matches_wins(void **state)
{
	SET("ExpectRate", "/^mlx5/", "400");
	SET("ExpectRate", "mlx5_1:1", "2.5");
	assert_int_equal(port_expected_rate(*state, PORT_1_OF("mlx5_0")), 400000000000);
	assert_int_equal(port_expected_rate(*state, PORT_1_OF("mlx5_1")), 2500000000);
	assert_int_equal(port_expected_rate(*state, PORT_1_OF("efa_0")), 0);
}

static void a_refusal_names_the_option_and_what_is_allowed(void **state)
{
	static const struct {
		const char *words[4];
		const char *refusal;
	} rows[] = {
		{ { "Prot", "x" }, "unknown option \"Prot\"; the options are: Port, " },
		{ { "Prot", "x" }, "Catalog, SysfsRoot" },
		{ { "Naming", "ib" },
		  "option Naming: \"ib\" is not one of: rdma, infiniband, both" },
		{ { "Collect", "port", "job" }, "\"job\" is not one of: port, driver" },
		{ { "Collect" }, "option Collect: takes GROUP..., but has 0 values" },
		{ { "ExpectRate", "400" }, "takes PORT GBPS, but has 1 value" },
		{ { "ExpectRate", "a:1", "400G" }, "\"400G\" is not a number of Gb/s" },
		{ { "CollectInterval", "jobs", "nan" }, "is not a number of seconds" },
		{ { "MaxJobs", "1.5" }, "is not a number of whole jobs" },
		{ { "JobMinAge", "-1" }, "from 0 to 86400" },
		{ { "Notify", "maybe" }, "true, false" },
		{ { "Port", "" }, "the name is empty" },
		{ { "Port", "/mlx5" }, "not a regular expression between slashes" },
		{ { "Counter", "/[a/" }, "bad regular expression /[a/" },
		{ { "JobPattern", "a-b", "/x/" }, "letters, digits or underscores" },
		{ { "SysfsRoot", "/no/such" }, "\"/no/such\": No such file" },
		{ { "SysfsRoot", "/dev/null" }, "is not a directory" },
		{ { "Catalog", "/no/such.cfg" }, "option Catalog: /no/such.cfg: No such file" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_contains(try_words(*state, rows[i].words), rows[i].refusal);
}

static void any_valid_expression_is_taken_whole(void **state)
{
	static const char *const expressions[] = {
		"/([0-9]{3}0+)/", "/(a*)\\1/", "/a{2}{3}/",	  "/a[/,]b/", "/[]/,]/",
		"/[^]/,]/",	  "/(a/,b)/",  "/[[:alpha:]/,]/", "/a)/",     "/\\[/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(expressions); i++) {
		char list[64];

		SET("Counter", expressions[i]);
		text_format(list, sizeof(list), "%s,/next/,last", expressions[i]);
		assert_int_equal(matcher_list_item_length(list), strlen(expressions[i]));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(keys_and_keywords_in_any_case_and_the_last_one_wins),
		TEST(collect_adds_with_a_plus_and_otherwise_replaces),
		TEST(ports_by_name_device_and_expression),
		TEST(a_series_is_selected_by_any_of_its_names),
		TEST(the_last_expected_rate_that_matches_wins),
		TEST(a_refusal_names_the_option_and_what_is_allowed),
		TEST(any_valid_expression_is_taken_whole),
	};

	return cmocka_run_group_tests_name("options", tests, NULL, NULL);
}
