/* SPDX-License-Identifier: MIT */
#include "rise_alarm.h"
#include "support/check.h"

#define LEVEL 100

static bool take(struct rise_alarm *alarm, uint64_t total, uint64_t minute)
{
	return rise_alarm_take(alarm, total, true, LEVEL, minute * NS_PER_MINUTE);
}

static void rises_add_up_within_an_hour_and_not_beyond(void **state)
{
	struct rise_alarm alarm = { 0 };

	(void)state;
	assert_true(take(&alarm, 5000, 1));
	assert_false(alarm.is_raised);
	assert_false(take(&alarm, 5099, 2));
	assert_false(take(&alarm, 5150, 62));
	assert_false(rise_alarm_take(&alarm, 9000, false, LEVEL, 63 * NS_PER_MINUTE));
	assert_true(take(&alarm, 9049, 121));
	assert_true(alarm.is_raised);
	assert_int_equal(alarm.count, LEVEL);
}

static void an_alarm_lasts_through_a_lull_and_then_begins_anew(void **state)
{
	struct rise_alarm alarm = { 0 };
	uint64_t minute = 0;

	(void)state;
	take(&alarm, 0, minute);
	assert_true(take(&alarm, LEVEL, ++minute));
	for (uint64_t total = LEVEL + 1; total < LEVEL + 10; total++)
		for (int reading = 0; reading < QUIET_READINGS; reading++)
			assert_false(take(&alarm, total, ++minute));
	assert_true(take(&alarm, alarm.total, ++minute));
	assert_false(alarm.is_raised);
	assert_false(take(&alarm, alarm.total + LEVEL - 1, ++minute));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rises_add_up_within_an_hour_and_not_beyond),
		cmocka_unit_test(an_alarm_lasts_through_a_lull_and_then_begins_anew),
	};

	return cmocka_run_group_tests_name("rise_alarm", tests, NULL, NULL);
}
