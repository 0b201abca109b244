/* SPDX-License-Identifier: MIT */
/*
 * Whether a PMA's answer follows on from the last. It does not say whose it is, and a LID can pass
 * to another switch without any sign at our port. Pure.
 */
#pragma once

#include "pma.h"

/* Zeroed, nothing follows on. */
struct continuity {
	struct pma_reading last;
	/* The largest rise of each field in one reading, fading with each reading since. */
	uint64_t usual_rise[PMA_FIELD_COUNT];
};

/* No register fell or rose by more than twice its usual, and the link has not been down. */
bool continuity_holds(const struct continuity *continuity, const struct pma_reading *reading);
/* For a reading that is known to be of the same port. */
void continuity_take(struct continuity *continuity, const struct pma_reading *reading);
/* Whether link_downed has changed since the last reading. */
bool continuity_link_dropped(const struct continuity *continuity,
			     const struct pma_reading *reading);
