/* SPDX-License-Identifier: MIT */
/* Which jobs get series, under what names, and for how long. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/report.h"
#include "sources/jobs/owners.h"

#include <cmocka.h>

struct bench {
	struct options options;
	struct context context;
	struct report report;
	struct visit visit;
	struct job_table table;
	struct owners owners;
};

static int set_up(void **state)
{
	struct bench *bench = calloc(1, sizeof(*bench));

	if (!bench)
		return -1;
	bench->options.max_jobs = 8;
	bench->context.options = &bench->options;
	bench->visit =
		(struct visit){ .context = &bench->context, .report = &bench->report, .now_ns = 1 };
	*state = bench;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	job_table_release(&bench->table, &bench->visit);
	report_release(&bench->report);
	free(bench);
	return 0;
}

static struct job *hold(struct bench *bench, const char *id, uint64_t start_seconds)
{
	struct job *job = job_table_get(&bench->table, "unit", id);

	job->start_ticks = procfs_ticks_in(start_seconds * NS_PER_SECOND);
	job_hold(job);
	return job;
}

static void review_at(struct bench *bench, uint64_t seconds)
{
	bench->visit.now_ns = seconds * NS_PER_SECOND;
	job_table_review(&bench->table, &bench->visit, procfs_ticks_in(bench->visit.now_ns));
}

static void a_job_gets_a_series_at_the_minimum_age(void **state)
{
	struct bench *bench = *state;
	struct job *job = hold(bench, "a", 100);

	bench->options.job_min_age_ns = 60 * NS_PER_SECOND;
	review_at(bench, 159);
	assert_false(job->has_series);
	job_hold(job);
	review_at(bench, 160);
	assert_true(job->has_series);
}

static void an_older_job_takes_no_slot_from_a_living_one(void **state)
{
	struct bench *bench = *state;
	struct job *first = hold(bench, "first", 50), *older;

	bench->options.max_jobs = 1;
	review_at(bench, 100);
	older = hold(bench, "older", 10);
	review_at(bench, 101);
	assert_true(first->has_series);
	assert_false(older->has_series);
}

static void odd_names_stay_distinct(void **state)
{
	struct bench *bench = *state;
	char long_id[300] = "";
	struct job *dashed = hold(bench, "a-b", 1), *plain = hold(bench, "a_b", 2), *longs[2];

	memset(long_id, '/', sizeof(long_id) - 1);
	longs[0] = hold(bench, long_id, 3);
	long_id[250] = '"';
	longs[1] = hold(bench, long_id, 4);
	review_at(bench, 5);
	assert_string_equal(plain->subject.instance, "job-unit-a_b");
	assert_int_equal(strlen(dashed->subject.instance), strlen("job-unit-a_b_01234567"));
	assert_string_equal(dashed->subject.job_id, "a-b");
	assert_true(longs[0]->has_series && longs[1]->has_series);
	assert_string_not_equal(longs[0]->subject.instance, longs[1]->subject.instance);
	assert_string_equal(longs[1]->subject.job_id, long_id);
}

static void jobs_with_no_cgroup_in_sight_go_after_a_minute(void **state)
{
	struct bench *bench = *state;

	for (unsigned int second = 1; second <= 1000; second++) {
		char id[16];

		text_format(id, sizeof(id), "%u", second);
		hold(bench, id, second);
		review_at(bench, second);
		assert_int_equal(bench->table.count, MIN_OF(second, 60));
	}
}

static void a_thread_newer_than_the_reading_is_no_owner(void **state)
{
	struct bench *bench = *state;
	struct owners *owners = &bench->owners;
	uint32_t pid = (uint32_t)getpid();
	struct thread_status status;

	assert_int_equal(procfs_read_thread(pid, &status, owners->text, sizeof(owners->text)), 0);
	for (unsigned int later = 0; later < 2; later++) {
		owners_begin(owners, &bench->table, &bench->visit);
		owners->now_ticks = status.start_ticks + later;
		assert_int_equal(owners_find(owners, pid) != NULL, later);
		owners_end(owners);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_job_gets_a_series_at_the_minimum_age),
		TEST(an_older_job_takes_no_slot_from_a_living_one),
		TEST(odd_names_stay_distinct),
		TEST(jobs_with_no_cgroup_in_sight_go_after_a_minute),
		TEST(a_thread_newer_than_the_reading_is_no_owner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
