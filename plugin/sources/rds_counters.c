/* SPDX-License-Identifier: MIT */
#include "rds_counters.h"

#include <string.h>

/* Only Oracle's kernel has it, and ahead of the transports' counters. */
#define ORACLES_MARK "qos_threshold_exceeded"
/* A total in mainline, but Oracle's kernel also counts it down. */
#define ORACLES_LEVEL "ib_rx_total_frags"

static const struct counter_kind common_kind = { .scope = SCOPE_HOST, .driver = "rds" };
static const struct counter_kind oracles_kind = { .scope = SCOPE_HOST, .driver = "rds_oracle" };

void rds_counter_record(void *arg, const char *name, uint64_t value)
{
	struct rds_counter_walk *walk = arg;

	walk->is_oracles |= strcmp(name, ORACLES_MARK) == 0;
	if (!walk->is_oracles || strcmp(name, ORACLES_LEVEL) != 0)
		counter_set_record(walk->set, walk->visit, &common_kind, name, value);
	/* Without the share of a CPU that is offline, the sum can be negative. */
	else if (value <= INT64_MAX)
		counter_set_record(walk->set, walk->visit, &oracles_kind, name, value);
}

void rds_counters_list(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	counter_kind_list(catalog, &common_kind, NULL, visit, arg);
	counter_kind_list(catalog, &oracles_kind, NULL, visit, arg);
}
