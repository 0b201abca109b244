/* SPDX-License-Identifier: MIT */
#include "row_sums.h"

/* A counter's value means nothing until it is recorded, so the sum is built there. */
void row_sums_begin(struct counter_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		set->counters[i]->value = 0;
}

struct counter *row_sums_add(struct counter_set *set, struct visit *visit,
			     const struct family *family, const char *const values[],
			     uint64_t amount)
{
	struct counter *counter = counter_set_get_member(set, visit, family, values);

	if (counter)
		counter->value += amount;
	return counter;
}

void row_sums_publish(struct counter_set *set, struct visit *visit, const struct subject *subject)
{
	for (size_t i = 0; i < set->count; i++)
		counter_record(set->counters[i], set->counters[i]->value);
	counter_set_publish(set, visit, subject);
}
