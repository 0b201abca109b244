/* SPDX-License-Identifier: MIT */
#include "continuity.h"

#include "../remote_totals.h"

/* The usual rise loses this part of itself, and one more, with each reading. */
#define FADING 16

struct change {
	uint64_t rise;
	bool has_fallen;
};

static void compare(struct change *change, uint64_t before, uint64_t now)
{
	change->has_fallen |= now < before;
	change->rise = MAX_OF(change->rise, now - MIN_OF(now, before));
}

static struct change change_of(const struct pma_reading *last, const struct pma_reading *reading,
			       size_t id)
{
	struct change change = { 0 };

	if (last->has_narrow & reading->has_narrow & PMA_BIT(id))
		compare(&change, last->narrow[id], reading->narrow[id]);
	if (last->has_wide & reading->has_wide & PMA_BIT(id))
		compare(&change, last->wide[id], reading->wide[id]);
	return change;
}

bool continuity_link_dropped(const struct continuity *continuity, const struct pma_reading *reading)
{
	struct change change = change_of(&continuity->last, reading, PMA_LINK_DOWNED);

	return change.rise || change.has_fallen;
}

bool continuity_holds(const struct continuity *continuity, const struct pma_reading *reading)
{
	for (uint32_t fields = REMOTE_FIELDS; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		struct change change = change_of(&continuity->last, reading, id);

		if (change.has_fallen || change.rise - change.rise / 2 > continuity->usual_rise[id])
			return false;
	}
	return continuity->last.answered_ns && !continuity_link_dropped(continuity, reading);
}

void continuity_take(struct continuity *continuity, const struct pma_reading *reading)
{
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		uint64_t usual = continuity->usual_rise[id];
		uint64_t rise = change_of(&continuity->last, reading, id).rise;

		usual -= MIN_OF(usual, usual / FADING + 1);
		continuity->usual_rise[id] = MAX_OF(usual, rise);
	}
	continuity->last = *reading;
}
