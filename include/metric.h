/* SPDX-License-Identifier: MIT */
/* What can be measured, apart from any value or any host's way of naming it. */
#pragma once

#include "util.h"

/* The values of the Collect option, then the collector's own health. */
enum group {
	GROUP_PORT,
	GROUP_DRIVER,
	GROUP_RESOURCES,
	GROUP_RDS,
	GROUP_CM,
	GROUP_JOBS,
	GROUP_MAD,
	GROUP_COMPLETIONS,
	GROUP_COUNT,
	GROUP_SELF = GROUP_COUNT,
};
#define GROUP_BIT(group) (1U << (group))
extern const char *const group_names[GROUP_COUNT];

/* Named as collectd's stock types. Counters come before gauges. */
enum metric_type {
	TYPE_TOTAL_BYTES,
	TYPE_PACKETS,
	TYPE_ERRORS,
	TYPE_DERIVE,
	TYPE_GAUGE,
	TYPE_COUNT,
	TYPE_BYTES,
	METRIC_TYPE_COUNT,
};
extern const char *const metric_type_names[METRIC_TYPE_COUNT];

static inline bool metric_type_is_counter(enum metric_type type)
{
	return type < TYPE_GAUGE;
}

struct metric {
	/* As the kernel spells it, so any bytes at all: "RNR sent". */
	const char *name;
	/* collectd's type instance: [A-Za-z0-9_], unique within its subject and type. */
	const char *series;
	/* One sentence, or "". */
	const char *help;
	enum metric_type type;
	enum group group;
};

/* Metrics that the collector defines itself. The four common traffic series come first. */
enum fixed_metric {
	METRIC_RX_BYTES,
	METRIC_TX_BYTES,
	METRIC_RX_PACKETS,
	METRIC_TX_PACKETS,
	METRIC_STATE,
	METRIC_PHYS_STATE,
	METRIC_LID,
	METRIC_LINK_LAYER,
	METRIC_COUNTER_SOURCE,
	METRIC_LINK_RATE,
	METRIC_LINK_LANES,
	METRIC_LINK_DEGRADED,
	METRIC_SATURATED_COUNTERS,
	METRIC_DEVICES,
	METRIC_STUCK_DEVICES,
	METRIC_READ_ERRORS,
	METRIC_CYCLE_MICROSECONDS,
	FIXED_METRIC_COUNT,
};
#define TRAFFIC_METRIC_COUNT 4
#define FEEDS_NOTHING (-1)

/* A sample of one of these points into this table, so hosts may compare addresses. */
extern const struct metric fixed_metrics[FIXED_METRIC_COUNT];
