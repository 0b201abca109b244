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

/* A register that misses a reading is forgotten: its twin counts that stretch instead. */
static uint64_t step_if_read(struct ledger_track *track, bool was_read, struct ledger_rule rule,
			     uint64_t raw)
{
	if (was_read)
		return ledger_track_step(track, rule, raw);
	track->known = false;
	return 0;
}

bool ledger_record(struct ledger *ledger, const struct ledger_reading *reading)
{
	bool was_saturated = ledger->saturated;
	bool wide_was_known = ledger->wide.known;
	bool narrow_was_serving = ledger->narrow_serves;
	uint64_t by_narrow, by_wide;
	bool narrow_counts;

	/* Once it has moved, a 0 in the wide register is a clear, whatever its twin holds. */
	if (reading->has_wide && reading->wide)
		ledger->wide_has_moved = true;
	if (reading->has_wide && reading->has_narrow && reading->narrow)
		ledger->wired_to_zero = true;
	if (ledger->wide_has_moved)
		ledger->wired_to_zero = false;
	if (ledger->wired_to_zero && !reading->has_narrow)
		return false;

	by_narrow = step_if_read(&ledger->narrow, reading->has_narrow, reading->narrow_rule,
				 reading->narrow);
	by_wide = step_if_read(&ledger->wide, reading->has_wide, (struct ledger_rule){ 0 },
			       reading->wide);
	ledger->narrow_serves = !reading->has_wide || ledger->wired_to_zero;
	ledger->saturated = ledger->narrow_serves && ledger->narrow.at_ceiling;

	/* The twins are read moments apart, so the one that was serving finishes its interval. */
	narrow_counts = ledger->narrow_serves || !wide_was_known ||
			(narrow_was_serving && reading->has_narrow && !ledger->narrow.at_ceiling);
	if (ledger->started)
		ledger->total += narrow_counts ? by_narrow : by_wide;
	else
		ledger->total = ledger->narrow_serves ? reading->narrow : reading->wide;
	ledger->started = true;
	return !(ledger->saturated && was_saturated && by_narrow == 0);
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
