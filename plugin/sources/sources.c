/* SPDX-License-Identifier: MIT */
/* Every source, in the order in which a device's are called. */
#include "source.h"

#define FOR_EACH_SOURCE(X)                                         \
	/* Before the driver's counters are asked for. */          \
	X(optional_counters_source)                                \
	X(port_state_source)                                       \
	/* Needs the state, and has first claim on the traffic. */ \
	X(pma_source)                                              \
	/* Needs to know whether link_downed rose. */              \
	X(link_source)                                             \
	X(driver_counters_source)                                  \
	X(device_counters_source)                                  \
	X(resources_source)                                        \
	X(cm_source)                                               \
	X(rds_source)                                              \
	X(trace_sweep_source)                                      \
	X(mad_source)                                              \
	X(jobs_source)                                             \
	X(completions_source)

#define DECLARE(name) extern const struct source name;
#define LIST(name) &(name),

FOR_EACH_SOURCE(DECLARE)

const struct source *const sources[] = { FOR_EACH_SOURCE(LIST) };
const size_t source_count = ARRAY_SIZE(sources);
