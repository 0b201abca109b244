/* SPDX-License-Identifier: MIT */
/* What RDS's counters are, which depends on whose kernel has them. */
#pragma once

#include "counter_set.h"

/* One pass over the kernel's table. */
struct rds_counter_walk {
	struct counter_set *set;
	struct visit *visit;
	bool is_oracles;
};

/* @arg is a struct rds_counter_walk. Counters must come in the kernel's order. */
void rds_counter_record(void *arg, const char *name, uint64_t value);

void rds_counters_list(const struct catalog *catalog, family_entry_fn visit, void *arg);
