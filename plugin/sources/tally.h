/* SPDX-License-Identifier: MIT */
/*
 * A counter set whose readings are sums over the rows of a table. A counter that no row mentions
 * any more reads 0, so that a gauge falls to 0 and a total stays where it was.
 */
#pragma once

#include "counter_set.h"

void tally_begin(struct counter_set *set);
/* Returns the counter, or NULL past a limit. */
struct counter *tally_add(struct counter_set *set, struct visit *visit,
			  const struct counter_kind *kind, const char *name, uint64_t amount);
/* Records the sums and publishes them. */
void tally_publish(struct counter_set *set, struct visit *visit, const struct subject *subject);

/* The kernel counts from zero again for the names that start with @prefix; totals carry on. */
void tally_restart(struct counter_set *set, const char *prefix);
