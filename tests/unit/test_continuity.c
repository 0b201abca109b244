/* SPDX-License-Identifier: MIT */
#include "../../plugin/sources/peer/continuity.h"
#include "support/check.h"

/* Whether it followed on; it is taken either way. */
static bool follows(struct continuity *continuity, size_t field, uint64_t value)
{
	struct pma_reading reading = { .has_wide = PMA_BIT(field), .answered_ns = 1 };
	bool holds;

	reading.wide[field] = value;
	holds = continuity_holds(continuity, &reading);
	continuity_take(continuity, &reading);
	return holds;
}

static void steady_traffic_follows_on_but_not_a_leap_or_a_fall(void **state)
{
	struct continuity continuity = { 0 };

	(void)state;
	assert_false(follows(&continuity, PMA_RCV_DATA, 5000));
	assert_false(follows(&continuity, PMA_RCV_DATA, 6000));
	assert_true(follows(&continuity, PMA_RCV_DATA, 8000));
	assert_true(follows(&continuity, PMA_RCV_DATA, 8000));
	assert_true(follows(&continuity, PMA_RCV_DATA, 11000));
	assert_false(follows(&continuity, PMA_RCV_DATA, 17001));
	assert_false(follows(&continuity, PMA_RCV_DATA, 17000));
	assert_false(follows(&continuity, PMA_RCV_DATA, UINT64_MAX));
}

static void an_error_is_unusual_again_after_a_quiet_time(void **state)
{
	struct continuity continuity = { 0 };

	(void)state;
	follows(&continuity, PMA_SYMBOL_ERROR, 0);
	assert_false(follows(&continuity, PMA_SYMBOL_ERROR, 3));
	for (int i = 0; i < 3; i++)
		assert_true(follows(&continuity, PMA_SYMBOL_ERROR, 3));
	assert_false(follows(&continuity, PMA_SYMBOL_ERROR, 4));
}

static void a_drop_of_the_link_is_never_usual(void **state)
{
	struct continuity continuity = { 0 };

	(void)state;
	for (uint64_t drops = 0; drops < 4; drops++)
		assert_false(follows(&continuity, PMA_LINK_DOWNED, drops));
	assert_true(follows(&continuity, PMA_LINK_DOWNED, 3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steady_traffic_follows_on_but_not_a_leap_or_a_fall),
		cmocka_unit_test(an_error_is_unusual_again_after_a_quiet_time),
		cmocka_unit_test(a_drop_of_the_link_is_never_usual),
	};

	return cmocka_run_group_tests_name("continuity", tests, NULL, NULL);
}
