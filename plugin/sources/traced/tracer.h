/* SPDX-License-Identifier: MIT */
/* What the groups that count tracepoints share: when to trace, and what to say when they cannot. */
#pragma once

#include "../obstacle.h"
#include "../tally.h"
#include "tracefs.h"

struct tracer_spec {
	enum group group;
	/* An event of the traced module that seldom fires. */
	const char *rare_event;
	/* The obstacle when that event is missing. */
	const char *not_loaded;
};

/* Zeroed, it is stopped. */
struct tracer {
	struct trace_instance instance;
	struct obstacle obstacle;
	struct fault fault;
	bool buffer_mentioned;
	bool drops_logged;
};

#define TRACED_COUNTER(metric_type, text)                                                 \
	{                                                                                 \
		.type = (metric_type), .scale = 1, .feeds = FEEDS_NOTHING, .help = (text) \
	}

/* Whether the host has what the group needs, an RDMA device included. Says once what it lacks. */
bool tracer_is_possible(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec);

/* Opens the instance, unless a recent failure says to wait. Returns whether it is open. */
bool tracer_start(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec);
void tracer_stop(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec);

/* Logs a failure once, or the recovery from it. Returns whether @status is 0. */
bool tracer_succeeded(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec,
		      int status);

/* Adds the series of dropped events to a tally, and logs the first drop. */
void tracer_tally_drops(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec,
			struct counter_set *set, uint64_t dropped);
