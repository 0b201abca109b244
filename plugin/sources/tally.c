/* SPDX-License-Identifier: MIT */
#include "tally.h"

#include <string.h>

/* A counter's value means nothing until it is recorded, so the sum is built there. */
void tally_begin(struct counter_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		set->counters[i]->value = 0;
}

struct counter *tally_add(struct counter_set *set, struct visit *visit,
			  const struct counter_kind *kind, const char *name, uint64_t amount)
{
	struct counter *counter = counter_set_get(set, visit, kind, name);

	if (counter)
		counter->value += amount;
	return counter;
}

void tally_publish(struct counter_set *set, struct visit *visit, const struct subject *subject)
{
	for (size_t i = 0; i < set->count; i++)
		counter_record(set->counters[i], set->counters[i]->value);
	counter_set_publish(set, visit, subject);
}

void tally_restart(struct counter_set *set, const char *prefix)
{
	for (size_t i = 0; i < set->count; i++)
		if (strncmp(set->counters[i]->key, prefix, strlen(prefix)) == 0)
			ledger_narrow_cleared(&set->counters[i]->ledger);
}
