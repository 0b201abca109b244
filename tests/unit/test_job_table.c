/* SPDX-License-Identifier: MIT */
/* Which jobs get series, under what names, and for how long. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/schedule/reader.h"
#include "names.h"
#include "sources/jobs/places.h"
#include "sources/jobs/shares.h"
#include "sources/jobs/thread_jobs.h"

#include <cmocka.h>

struct bench {
	struct options options;
	struct context context;
	struct job_settings settings;
	struct reader reader;
	struct visit visit;
	struct job_table table;
	struct thread_jobs threads;
};

static const struct group *const groups[] = { &(const struct group){ .name = "jobs" } };

static int set_up(void **state)
{
	struct bench *bench = calloc(1, sizeof(*bench));

	if (!bench)
		return -1;
	bench->settings.max_jobs = 8;
	bench->options.table = (struct group_table){ groups, 1 };
	bench->options.group_settings[0] = &bench->settings;
	bench->context.options = &bench->options;
	bench->visit =
		(struct visit){ .context = &bench->context, .reader = &bench->reader, .now_ns = 1 };
	*state = bench;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	job_table_release(&bench->table, &bench->visit);
	reading_release(&bench->reader.reading);
	free(bench);
	return 0;
}

static struct job *hold_as(struct bench *bench, const char *id, uint64_t start_seconds,
			   struct job_origin origin)
{
	struct job *job = job_table_get(&bench->table, "unit", id, origin);

	job->start_ticks = procfs_ticks_in(start_seconds * NS_PER_SECOND);
	job_hold(job);
	return job;
}

static struct job *hold(struct bench *bench, const char *id, uint64_t start_seconds)
{
	return hold_as(bench, id, start_seconds, (struct job_origin){ STANDING_SYSTEM, 0 });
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

	bench->settings.min_age_ns = 60 * NS_PER_SECOND;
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

	bench->settings.max_jobs = 1;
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
	assert_string_equal(plain->subject.safe_name, "a_b");
	assert_int_equal(strlen(dashed->subject.safe_name), strlen("a_b_01234567"));
	assert_string_equal(dashed->subject.job_id, "a-b");
	assert_true(longs[0]->has_series && longs[1]->has_series);
	assert_string_not_equal(longs[0]->subject.safe_name, longs[1]->subject.safe_name);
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

static void a_real_job_takes_the_place_of_a_login_and_never_the_reverse(void **state)
{
	struct bench *bench = *state;
	struct job *manager =
		hold_as(bench, "manager", 2, (struct job_origin){ STANDING_USER, 1000 });
	struct job *session =
		hold_as(bench, "session", 1, (struct job_origin){ STANDING_SESSION, 1000 });
	struct job *real;

	bench->settings.max_jobs = 2;
	review_at(bench, 10);
	assert_true(manager->has_series && session->has_series);
	real = hold(bench, "real", 11);
	real->directory = strdup("/");
	review_at(bench, 11);
	assert_true(real->has_series && manager->has_series);
	assert_false(session->has_series);

	job_hold(manager);
	job_hold(session);
	review_at(bench, 1000);
	assert_true(real->has_series);
	assert_false(session->has_series);
}

static void a_kept_cgroup_gives_up_its_place_when_it_is_idle_and_another_waits(void **state)
{
	struct bench *bench = *state;
	struct job *kept = hold(bench, "kept", 1), *waiting;

	bench->settings.max_jobs = 1;
	kept->directory = strdup("/");
	review_at(bench, 10);
	waiting = hold(bench, "waiting", 11);
	review_at(bench, 69);
	assert_false(waiting->has_series);
	job_hold(waiting);
	review_at(bench, 70);
	assert_true(waiting->has_series);
	assert_false(kept->has_series);
	review_at(bench, 71);
	assert_int_equal(bench->table.count, 1);
}

static void a_user_begins_only_so_many_series_in_an_hour(void **state)
{
	struct bench *bench = *state;
	unsigned int begun[2] = { 0 };

	bench->settings.max_jobs = 1000;
	for (unsigned int second = 1; second <= 3600; second += 10) {
		for (uid_t user = 0; user < 2; user++) {
			enum job_standing standing = user ? STANDING_SESSION : STANDING_CLAIMED;
			struct job *job;
			char id[32];

			text_format(id, sizeof(id), "%u_%u", user, second);
			job = hold_as(bench, id, second,
				      (struct job_origin){ standing, 1000 + user });
			review_at(bench, second);
			begun[user] += job->has_series;
		}
	}
	assert_int_equal(begun[0], USER_JOBS_AN_HOUR);
	assert_int_equal(begun[1], USER_JOBS_AN_HOUR);
	hold_as(bench, "later", 3601, (struct job_origin){ STANDING_SESSION, 1001 });
	review_at(bench, 3601);
	assert_true(hold_as(bench, "later", 3601, (struct job_origin){ STANDING_SESSION, 1001 })
			    ->has_series);
}

static void a_claimed_name_is_kept_apart_from_the_real_job_and_yields_to_it(void **state)
{
	struct bench *bench = *state;
	struct job *first = hold_as(bench, "7", 1, (struct job_origin){ STANDING_CLAIMED, 1000 });
	struct job *second = hold_as(bench, "7", 2, (struct job_origin){ STANDING_CLAIMED, 1001 });
	struct job *real;

	review_at(bench, 10);
	assert_true(first->has_series);
	assert_false(second->has_series);
	real = hold(bench, "7", 11);
	job_hold(first);
	review_at(bench, 11);
	assert_false(first->has_series);
	assert_true(real->has_series);
	assert_string_equal(real->subject.safe_name, "7");
}

static void a_claim_that_reduces_to_a_real_jobs_name_gives_that_name_up(void **state)
{
	const struct job_origin user = { STANDING_CLAIMED, 1000 };
	struct bench *bench = *state;
	char hashed[FLAT_NAME_SIZE];
	struct job *claims[2], *real;

	/* Both of the names that the real job could get. */
	name_reduce(hashed, sizeof(hashed), "7.pbs", true);
	claims[0] = hold_as(bench, "7_pbs", 1, user);
	claims[1] = hold_as(bench, hashed, 2, user);
	bench->settings.max_jobs = 2;
	review_at(bench, 10);
	real = hold(bench, "7.pbs", 11);
	job_hold(claims[0]);
	job_hold(claims[1]);
	review_at(bench, 11);
	assert_true(real->has_series && claims[1]->has_series);
	assert_string_equal(real->subject.safe_name, "7_pbs");
	assert_false(claims[0]->has_series);
}

static void a_missing_share_is_awaited_and_then_left_out(void **state)
{
	struct share share = { 0 };

	(void)state;
	assert_false(share_miss(&share, 100 * NS_PER_SECOND, SHARE_PATIENCE_NS));
	assert_false(share_miss(&share, 119 * NS_PER_SECOND, SHARE_PATIENCE_NS));
	assert_int_equal(share.state, SHARE_AWAITED);
	assert_true(share_miss(&share, 120 * NS_PER_SECOND, SHARE_PATIENCE_NS));
	assert_false(share_miss(&share, 121 * NS_PER_SECOND, SHARE_PATIENCE_NS));
	assert_int_equal(share.state, SHARE_LEFT_OUT);
}

static void a_thread_newer_than_the_reading_is_no_owner(void **state)
{
	struct bench *bench = *state;
	struct thread_jobs *threads = &bench->threads;
	uint32_t pid = (uint32_t)getpid();
	struct thread_status status;

	assert_int_equal(procfs_read_thread(pid, &status, threads->lookup.text,
					    sizeof(threads->lookup.text)),
			 0);
	for (unsigned int later = 0; later < 2; later++) {
		thread_jobs_begin(threads, &bench->table, &bench->visit);
		threads->lookup.now_ticks = status.start_ticks + later;
		assert_int_equal(thread_jobs_find(threads, pid) != NULL, later);
		thread_jobs_end(threads);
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
		TEST(a_real_job_takes_the_place_of_a_login_and_never_the_reverse),
		TEST(a_kept_cgroup_gives_up_its_place_when_it_is_idle_and_another_waits),
		TEST(a_user_begins_only_so_many_series_in_an_hour),
		TEST(a_claimed_name_is_kept_apart_from_the_real_job_and_yields_to_it),
		TEST(a_claim_that_reduces_to_a_real_jobs_name_gives_that_name_up),
		TEST(a_missing_share_is_awaited_and_then_left_out),
		TEST(a_thread_newer_than_the_reading_is_no_owner),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
