/* SPDX-License-Identifier: MIT */
#include "ledger.h"
#include "support/check.h"

#define WITHHELD UINT64_MAX
#define BIT(n) (UINT64_C(1) << (n))

static uint64_t published(struct ledger *ledger, struct ledger_reading reading)
{
	return ledger_record(ledger, &reading) ? ledger->total : WITHHELD;
}

/* Rows of a raw reading and what is published for it. */
static void check_history(struct ledger_rule rule, const uint64_t rows[][2], size_t count)
{
	struct ledger ledger = { 0 };

	for (size_t i = 0; i < count; i++)
		assert_int_equal(published(&ledger, (struct ledger_reading){ rows[i][0], 0, true,
									     false, rule, 0 }),
				 rows[i][1]);
}

#define HISTORY(wrap, ceiling, ...)                                                           \
	do {                                                                                  \
		static const uint64_t rows[][2] = { __VA_ARGS__ };                            \
		check_history((struct ledger_rule){ wrap, ceiling }, rows, ARRAY_SIZE(rows)); \
	} while (0)

static void a_wrap_adds_the_difference_up_to_half_the_range(void **state)
{
	(void)state;
	HISTORY(8, 0, { 250, 250 }, { 4, 260 });
	HISTORY(8, 0, { 200, 200 }, { 71, 327 });
	HISTORY(8, 0, { 200, 200 }, { 72, 272 });
	/* A sum of 32-bit parts, one of which wraps. */
	HISTORY(32, 0, { BIT(33), BIT(33) }, { BIT(32) + 7, BIT(33) + 7 });
}

static void a_fall_to_under_half_is_a_clear(void **state)
{
	(void)state;
	HISTORY(0, 0, { 100, 100 }, { 49, 149 }, { 50, 150 });
	HISTORY(0, 0, { 1, 1 }, { 0, 1 }, { 1, 2 });
	HISTORY(0, 0, { BIT(63) + 2, BIT(63) + 2 }, { 3, BIT(63) + 5 });
}

static void a_dip_adds_nothing_and_becomes_the_base_if_it_lasts(void **state)
{
	(void)state;
	HISTORY(0, 0, { 100, 100 }, { 50, 100 }, { 60, 100 }, { 101, 101 });
	HISTORY(0, 0, { 100, 100 }, { 70, 100 }, { 70, 100 }, { 70, 100 }, { 75, 105 });
	HISTORY(0, 0, { 100, 100 }, { 70, 100 }, { 100, 100 }, { 70, 100 }, { 70, 100 },
		{ 100, 100 });
}

static void a_ceiling_is_sent_once(void **state)
{
	(void)state;
	HISTORY(0, 4, { 14, 14 }, { 15, 15 }, { 15, WITHHELD }, { 15, WITHHELD }, { 2, 17 });
	HISTORY(0, 4, { 15, 15 }, { 15, WITHHELD });
	/* A register that has been past its supposed ceiling has none. */
	HISTORY(0, 4, { 40, 40 }, { 15, 55 }, { 15, 55 });
}

static struct ledger_reading twins(uint64_t narrow, uint64_t wide)
{
	return (struct ledger_reading){ narrow, wide, true, true, { 0, 8 }, 0 };
}

static void a_wide_register_that_stays_zero_leaves_it_to_the_twin(void **state)
{
	struct ledger ledger = { 0 };

	(void)state;
	assert_int_equal(published(&ledger, twins(0, 0)), 0);
	assert_int_equal(published(&ledger, twins(5, 0)), 5);
	assert_int_equal(published(&ledger, twins(255, 0)), 255);
	assert_int_equal(published(&ledger, twins(255, 0)), WITHHELD);
	assert_int_equal(published(&ledger, (struct ledger_reading){ .has_wide = true }), WITHHELD);
	/* It had only been cleared. */
	assert_int_equal(published(&ledger, twins(255, 9)), 264);
	assert_false(ledger.saturated);
}

static void a_cleared_wide_register_is_not_taken_for_a_dead_one(void **state)
{
	struct ledger ledger = { 0 };

	(void)state;
	assert_int_equal(published(&ledger, twins(255, 1000)), 1000);
	assert_int_equal(published(&ledger, twins(255, 0)), 1000);
	assert_false(ledger.saturated);
	assert_int_equal(published(&ledger, twins(255, 4)), 1004);
}

static void a_wide_register_makes_up_for_its_full_twin_when_it_returns(void **state)
{
	struct ledger_reading narrow_only = { 255, 0, true, false, { 0, 8 }, 0 };
	struct ledger ledger = { 0 };

	(void)state;
	assert_int_equal(published(&ledger, twins(250, 1000)), 1000);
	assert_int_equal(published(&ledger, narrow_only), 1005);
	assert_int_equal(published(&ledger, narrow_only), WITHHELD);
	assert_int_equal(published(&ledger, twins(255, 1020)), 1020);
}

static void a_known_clear_counts_all_that_follows(void **state)
{
	struct ledger ledger = { 0 };
	struct ledger_reading reading = { 200, 0, true, false, { 0, 8 }, 0 };

	(void)state;
	published(&ledger, reading);
	ledger_narrow_cleared(&ledger);
	reading.narrow = 210;
	assert_int_equal(published(&ledger, reading), 410);
}

/* The property tests. A failure names its seed. */
#define SEEDS 2000
#define CYCLES 200

static uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return (mixed ^ mixed >> 31) % bound;
}

enum happening {
	TRAFFIC,
	CLEAR,
	SHORT_DIP,
	LASTING_DIP,
	READ_FAILURE,
	SOURCE_CHANGE,
	HAPPENING_COUNT,
};

/* A register, and the truth about it: all the events that it was able to count. */
struct model {
	uint64_t seed;
	struct ledger_rule rule;
	uint64_t raw;
	uint64_t truth;
	struct ledger ledger;
	unsigned int *seen;
};

static void add_events(struct model *model, uint64_t events)
{
	if (model->rule.ceiling_bits)
		events = MIN_OF(events, BIT(model->rule.ceiling_bits) - 1 - model->raw);
	model->truth += events;
	model->raw += events;
	if (model->rule.wrap_bits)
		model->raw %= BIT(model->rule.wrap_bits);
}

static bool shows_truth(struct model *model, uint64_t raw)
{
	uint64_t before = model->ledger.total;
	bool at_ceiling = model->rule.ceiling_bits && raw == BIT(model->rule.ceiling_bits) - 1;
	bool was_at_ceiling = model->ledger.saturated;
	uint64_t total = published(&model->ledger,
				   (struct ledger_reading){ raw, 0, true, false, model->rule, 0 });

	if (at_ceiling && was_at_ceiling)
		return total == WITHHELD && before == model->truth;
	return total == model->truth && model->ledger.saturated == at_ceiling;
}

/* A fall that cannot be mistaken for a wrap. */
static bool is_plain_fall(const struct model *model, uint64_t to)
{
	return to < model->raw &&
	       (!model->rule.wrap_bits || model->raw - to <= BIT(model->rule.wrap_bits - 1));
}

/* Lets one thing happen, of the kinds that readings can tell apart, and reads the result. */
static bool step_is_true(struct model *model)
{
	uint8_t bits = model->rule.wrap_bits | model->rule.ceiling_bits;
	uint64_t most = bits ? BIT(bits - 2) : BIT(50);
	uint64_t half = model->raw / 2 + model->raw % 2;
	uint64_t low = half ? random_below(&model->seed, half) : 0;
	uint64_t dipped = half + low;
	enum happening happening = (enum happening)random_below(&model->seed, HAPPENING_COUNT);

	if (happening == CLEAR && is_plain_fall(model, low)) {
		model->raw = 0;
		add_events(model, low);
	} else if (happening == SHORT_DIP && is_plain_fall(model, dipped)) {
		for (uint64_t n = random_below(&model->seed, 2); n < 2; n++)
			if (!shows_truth(model, dipped))
				return false;
		add_events(model, random_below(&model->seed, 2) && !model->rule.wrap_bits);
	} else if (happening == LASTING_DIP && is_plain_fall(model, dipped)) {
		model->raw = dipped;
		for (int n = 0; n < 2; n++)
			if (!shows_truth(model, dipped))
				return false;
	} else if (happening == READ_FAILURE) {
		add_events(model, random_below(&model->seed, most));
		add_events(model, random_below(&model->seed, most));
	} else if (happening == SOURCE_CHANGE) {
		ledger_change_registers(&model->ledger);
		model->raw = random_below(&model->seed, 2 * most);
	} else {
		happening = TRAFFIC;
		add_events(model, random_below(&model->seed, 2 * most));
	}
	model->seen[happening]++;
	return shows_truth(model, model->raw);
}

static const struct ledger_rule rules[] = { { 0, 0 }, { 32, 0 }, { 8, 0 },
					    { 0, 4 }, { 0, 16 }, { 0, 32 } };

static void the_total_is_the_truth_wherever_readings_can_tell(void **state)
{
	unsigned int seen[HAPPENING_COUNT] = { 0 };

	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct model model = { seed, rules[seed % ARRAY_SIZE(rules)], 3, 3, { 0 }, seen };

		assert_true(shows_truth(&model, model.raw));
		for (int cycle = 0; cycle < CYCLES; cycle++)
			if (!step_is_true(&model))
				fail_msg("seed %d, cycle %d", (int)seed, cycle);
	}
	for (size_t i = 0; i < HAPPENING_COUNT; i++)
		assert_true(seen[i] > SEEDS);
}

/* MADs show both registers, and sysfs the narrow one. Someone clears it before it is full. */
static void no_error_is_lost_or_doubled_as_the_source_changes(void **state)
{
	(void)state;
	for (uint64_t first = 0; first < SEEDS; first++) {
		uint64_t seed = first, truth = 0, narrow = 0;
		uint64_t earlier = random_below(&seed, 2) * 100000;
		bool dead = random_below(&seed, 4) == 0;
		struct ledger ledger = { 0 };
		uint64_t start = 0;

		for (int cycle = 0; cycle < CYCLES; cycle++) {
			uint64_t events = random_below(&seed, 3) * random_below(&seed, 20);
			struct ledger_reading reading;

			narrow = (narrow > 150 ? 0 : narrow) + events;
			truth += events;
			reading = twins(narrow, dead ? 0 : earlier + truth);
			reading.has_wide = random_below(&seed, 3);
			assert_true(ledger_record(&ledger, &reading));
			if (cycle == 0)
				start = ledger.total - truth;
			if (ledger.total != start + truth)
				fail_msg("seed %d, cycle %d", (int)first, cycle);
		}
	}
}

static void whatever_is_read_the_total_never_falls_or_leaps(void **state)
{
	(void)state;
	for (uint64_t first = 0; first < SEEDS; first++) {
		struct ledger_rule rule = rules[first % ARRAY_SIZE(rules)];
		struct ledger ledger = { 0 };
		uint64_t seed = first;

		for (int cycle = 0; cycle < CYCLES; cycle++) {
			uint64_t which = random_below(&seed, 3), before = ledger.total;
			struct ledger_reading reading = {
				random_below(&seed, BIT(random_below(&seed, 34))),
				random_below(&seed, BIT(random_below(&seed, 50))),
				which != 0,
				which != 1,
				rule,
				0
			};

			if (random_below(&seed, 10) == 0)
				ledger_change_registers(&ledger);
			ledger_record(&ledger, &reading);
			if (ledger.total < before ||
			    ledger.total - before >
				    reading.narrow + reading.wide + BIT(rule.wrap_bits))
				fail_msg("seed %d, cycle %d", (int)first, cycle);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_wrap_adds_the_difference_up_to_half_the_range),
		cmocka_unit_test(a_fall_to_under_half_is_a_clear),
		cmocka_unit_test(a_dip_adds_nothing_and_becomes_the_base_if_it_lasts),
		cmocka_unit_test(a_ceiling_is_sent_once),
		cmocka_unit_test(a_wide_register_that_stays_zero_leaves_it_to_the_twin),
		cmocka_unit_test(a_cleared_wide_register_is_not_taken_for_a_dead_one),
		cmocka_unit_test(a_wide_register_makes_up_for_its_full_twin_when_it_returns),
		cmocka_unit_test(a_known_clear_counts_all_that_follows),
		cmocka_unit_test(the_total_is_the_truth_wherever_readings_can_tell),
		cmocka_unit_test(no_error_is_lost_or_doubled_as_the_source_changes),
		cmocka_unit_test(whatever_is_read_the_total_never_falls_or_leaps),
	};

	return cmocka_run_group_tests_name("ledger", tests, NULL, NULL);
}
