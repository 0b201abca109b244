/* SPDX-License-Identifier: MIT */
#include "ledger.h"

/* A counter that stays low for this many readings is not coming back. */
#define READINGS_TO_ACCEPT_DIP 3

static uint64_t all_ones(uint8_t bits)
{
	return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static uint64_t move_base(struct ledger_track *track, uint64_t raw, uint64_t increment)
{
	track->base = raw;
	track->low_readings = 0;
	track->known = true;
	return increment;
}

uint64_t ledger_track_step(struct ledger_track *track, struct ledger_rule rule, uint64_t raw)
{
	uint64_t wrapped = (raw - track->base) & all_ones(rule.wrap_bits);

	if (rule.ceiling_bits && raw > all_ones(rule.ceiling_bits))
		track->outgrown = true;
	track->at_ceiling =
		rule.ceiling_bits && !track->outgrown && raw == all_ones(rule.ceiling_bits);

	if (!track->known)
		return move_base(track, raw, 0);
	if (raw >= track->base)
		return move_base(track, raw, raw - track->base);
	if (rule.wrap_bits && wrapped <= all_ones(rule.wrap_bits) / 2)
		return move_base(track, raw, wrapped);
	if (raw < track->base - raw)
		return move_base(track, raw, raw);
	if (++track->low_readings == READINGS_TO_ACCEPT_DIP)
		return move_base(track, raw, 0);
	return 0;
}

/* Once it has moved, a 0 in the wide register is a clear, whatever its twin holds. */
static void judge_wide(struct ledger *ledger, const struct ledger_reading *reading)
{
	if (!reading->has_wide)
		return;
	ledger->wide_has_moved |= reading->wide != 0;
	ledger->wired_to_zero |= reading->has_narrow && reading->narrow != 0;
	ledger->wired_to_zero &= !ledger->wide_has_moved;
}

static uint64_t choose_increment(const struct ledger *before, const struct ledger *now,
				 uint64_t by_narrow, uint64_t by_wide)
{
	if (now->narrow_serves || !before->wide.known)
		return by_narrow;
	/* The twins are read moments apart, so the one that was serving finishes its interval. */
	if (before->wired_to_zero && now->narrow.known && !now->narrow.at_ceiling)
		return by_narrow;
	if (!before->narrow_serves)
		return by_wide;
	/* Back in view, the wide register also has what its twin was too full to count. */
	return MAX_OF(by_narrow, by_wide - MIN_OF(by_wide, before->counted_without_wide));
}

bool ledger_record(struct ledger *ledger, const struct ledger_reading *reading)
{
	const struct ledger before = *ledger;
	uint64_t by_narrow = 0, by_wide = 0, increment;

	judge_wide(ledger, reading);
	if (ledger->wired_to_zero && !reading->has_narrow)
		return false;

	/* A narrow register that misses a reading is forgotten: the wide one counts that stretch.
	 */
	if (reading->has_narrow)
		by_narrow =
			ledger_track_step(&ledger->narrow, reading->narrow_rule, reading->narrow);
	else
		ledger->narrow.known = false;
	if (reading->has_wide)
		by_wide = ledger_track_step(&ledger->wide,
					    (struct ledger_rule){ reading->wide_wrap_bits, 0 },
					    reading->wide);
	ledger->narrow_serves = !reading->has_wide || ledger->wired_to_zero;
	ledger->saturated = ledger->narrow_serves && ledger->narrow.at_ceiling;

	increment = choose_increment(&before, ledger, by_narrow, by_wide);
	ledger->counted_without_wide =
		reading->has_wide ? 0 : before.counted_without_wide + increment;
	if (ledger->started)
		ledger->total += increment;
	else
		ledger->total = ledger->narrow_serves ? reading->narrow : reading->wide;
	ledger->started = true;
	return !(ledger->saturated && before.saturated && by_narrow == 0);
}

void ledger_change_registers(struct ledger *ledger)
{
	ledger->narrow = (struct ledger_track){ 0 };
	ledger->wide = (struct ledger_track){ 0 };
}

void ledger_narrow_cleared(struct ledger *ledger)
{
	move_base(&ledger->narrow, 0, 0);
}
