/* SPDX-License-Identifier: MIT */
/* No kernel here is Oracle's, so its table is given by hand, in the order of its source. */
#include "groups.h"
#include "sources/rds_counters.h"
#include "support/check.h"

struct host {
	struct context context;
	struct visit visit;
	struct counter_set set;
};

static int start(void **state)
{
	static struct host host;
	struct error error;

	host = (struct host){ .context.options = options_new(&builtin_groups, &error) };
	host.visit.context = &host.context;
	*state = &host;
	return host.context.options ? 0 : -1;
}

static int stop(void **state)
{
	struct host *host = *state;

	counter_set_release(&host->set, &host->visit);
	options_free((struct options *)host->context.options);
	return 0;
}

/* Returns the last of @names, which is given @value. */
static const struct counter *read_table(struct host *host, const char *const names[],
					uint64_t value)
{
	struct rds_counter_walk walk = { .set = &host->set, .visit = &host->visit };

	counter_set_publish(&host->set, &host->visit, NULL);
	for (size_t i = 0; names[i]; i++)
		rds_counter_record(&walk, names[i], names[i + 1] ? 0 : value);
	return host->set.counters[host->set.count - 1];
}

static void fragments_are_a_total_in_mainline(void **state)
{
	static const char *const names[] = { "conn_reset", "ib_rx_total_frags", NULL };

	assert_int_equal(read_table(*state, names, 100)->info.type, TYPE_DERIVE);
	assert_int_equal(read_table(*state, names, 10)->value, 110);
}

static void fragments_are_a_level_in_oracles_kernel(void **state)
{
	static const char *const names[] = { "recv_payload_bad_checksum", "recv_payload_csum_ib",
					     "qos_threshold_exceeded", "ib_rx_total_frags", NULL };
	struct host *host = *state;

	assert_int_equal(read_table(host, names, 100)->info.type, TYPE_COUNT);
	assert_int_equal(read_table(host, names, 10)->value, 10);
	assert_false(read_table(host, names, (uint64_t)-5)->fresh);
	assert_int_equal(host->set.counters[0]->info.type, TYPE_ERRORS);
	assert_int_equal(host->set.counters[1]->info.type, TYPE_DERIVE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(fragments_are_a_total_in_mainline, start, stop),
		cmocka_unit_test_setup_teardown(fragments_are_a_level_in_oracles_kernel, start,
						stop),
	};

	return cmocka_run_group_tests_name("rds counters", tests, NULL, NULL);
}
