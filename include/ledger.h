/* SPDX-License-Identifier: MIT */
/* Turns raw readings into totals that never fall. Pure; all state starts zeroed. */
#pragma once

#include "base.h"

/* What a register does when it is full; 0 bits if it does not. */
struct ledger_rule {
	uint8_t wrap_bits;
	uint8_t ceiling_bits;
};

/* One register. */
struct ledger_track {
	uint64_t base;
	uint8_t low_readings;
	bool known;
	bool at_ceiling;
	/* It has been seen above its supposed ceiling, so it has none. */
	bool outgrown;
};

/* How much happened since the last reading; 0 for the first. */
uint64_t ledger_track_step(struct ledger_track *track, struct ledger_rule rule, uint64_t raw);

/* One counter, which may have a 64-bit register beside its narrow one. */
struct ledger {
	uint64_t total;
	struct ledger_track narrow;
	struct ledger_track wide;
	/* Since the wide register was last read. */
	uint64_t counted_without_wide;
	bool started;
	bool saturated;
	bool narrow_serves;
	bool wide_has_moved;
	bool wired_to_zero;
};

/* At least one register is given. A counter with only one may give it as either. */
struct ledger_reading {
	uint64_t narrow;
	uint64_t wide;
	bool has_narrow;
	bool has_wide;
	struct ledger_rule narrow_rule;
	/* Not 0 if the driver fills the wide register from a narrower one. */
	uint8_t wide_wrap_bits;
};

/* Returns whether the total may be published. */
bool ledger_record(struct ledger *ledger, const struct ledger_reading *reading);

/* The next reading comes from other registers, so it only sets a new base. */
void ledger_change_registers(struct ledger *ledger);

/* The narrow register is known to have restarted from zero. */
void ledger_narrow_cleared(struct ledger *ledger);
