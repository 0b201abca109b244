/* SPDX-License-Identifier: MIT */
/*
 * A driver that stops asking its firmware after one failure, and from then on repeats old values
 * with success. A flat line of errors would look healthy, so they are withheld.
 */
#include <strings.h>

#include "sources.h"

/* The two counters are not read at one instant, so a rise or two of one alone prove nothing. */
#define RISES_TO_CONVICT 3

static const struct counter *find_fresh(const struct counter_set *set, const char *name)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->counters[i]->fresh && strcasecmp(set->counters[i]->key, name) == 0)
			return set->counters[i];
	return NULL;
}

bool freeze_watches(const struct driver_traits *traits, const struct counter *counter)
{
	return traits->freeze_witness && (strcasecmp(counter->key, traits->freeze_witness) == 0 ||
					  strcasecmp(counter->key, traits->freeze_reference) == 0);
}

static void judge(struct freeze *freeze, const struct counter_set *set,
		  const struct driver_traits *traits)
{
	const struct counter *witness = find_fresh(set, traits->freeze_witness);
	const struct counter *reference = find_fresh(set, traits->freeze_reference);

	/* Some functions show the witness but never fill it. */
	if (!witness || !reference || !witness->has_been_filled)
		return;
	if (!freeze->is_known || witness->value != freeze->witness)
		freeze->lone_rises = 0;
	else if (reference->value != freeze->reference && freeze->lone_rises < RISES_TO_CONVICT)
		freeze->lone_rises++;
	freeze->is_known = true;
	freeze->witness = witness->value;
	freeze->reference = reference->value;
}

void freeze_withhold(struct freeze *freeze, struct counter_set *set, struct visit *visit)
{
	const struct driver_traits *traits = &visit->device->traits;

	if (!traits->freeze_witness)
		return;
	judge(freeze, set, traits);
	if (freeze->lone_rises < RISES_TO_CONVICT) {
		fault_clear(&freeze->fault, visit, "updating the driver's counters");
		return;
	}
	fault_raise(
		&freeze->fault, visit,
		"the driver no longer updates most of its counters, which are withheld: %s rises while %s stands; reloading the driver restarts them",
		traits->freeze_reference, traits->freeze_witness);
	for (size_t i = 0; i < set->count; i++)
		if (!pattern_matches(traits->freeze_spares, set->counters[i]->key, NULL, 0))
			set->counters[i]->fresh = false;
}
