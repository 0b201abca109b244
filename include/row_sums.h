/* SPDX-License-Identifier: MIT */
/*
 * A counter set whose readings are sums over the rows of a table. A counter that no row mentions
 * any more reads 0, so that a gauge falls to 0 and a total stays where it was.
 */
#pragma once

#include "counter_set.h"

void row_sums_begin(struct counter_set *set);
/* Returns the counter, or NULL past a limit. */
struct counter *row_sums_add(struct counter_set *set, struct visit *visit,
			     const struct family *family, const char *const values[],
			     uint64_t amount);
/* Records the sums and publishes them. */
void row_sums_publish(struct counter_set *set, struct visit *visit, const struct subject *subject);
