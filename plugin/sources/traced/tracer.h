/* SPDX-License-Identifier: MIT */
/* What the groups that count tracepoints share: when to trace, and what to say when they cannot. */
#pragma once

#include "row_sums.h"
#include "sweep.h"
#include "tracefs.h"

/* A version of an event that harms the host when it is enabled, known by a field that it has. */
struct trace_hazard {
	const char *event;
	const char *field;
	const char *refusal;
};

struct tracer_spec {
	/* Of the events that found a table full. */
	const struct family *dropped;
	/* An event of the traced module that seldom fires. */
	const char *rare_event;
	/* What is missing without that event. */
	const char *not_loaded;
	/* NULL if there is none. */
	const struct trace_hazard *hazard;
};

/* Zeroed, it is stopped. */
struct tracer {
	struct trace_instance instance;
	struct prerequisite prerequisite;
	struct fault fault;
	bool buffer_mentioned;
	bool drops_logged;
};

#define DROPPED_EVENTS_FAMILY(group, subject_scope)                                                          \
	{                                                                                                    \
		.name = group "_dropped_events",                                                             \
		.help = "Events that went uncounted because the kernel's table had no room for their kind.", \
		.scope = (subject_scope), .type = TYPE_DERIVE                                                \
	}

/* Whether the host has what the group needs, an RDMA device included. Says once what it lacks. */
bool tracer_is_possible(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec);

/* Opens the instance, unless a recent failure says to wait. Returns whether it is open. */
bool tracer_start(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec);
void tracer_stop(struct tracer *tracer, struct visit *visit);

/* Logs a failure once, or the recovery from it. Returns whether @status is 0. */
bool tracer_succeeded(struct tracer *tracer, struct visit *visit, int status);

/* Adds the series of dropped events to the sums, and logs the first drop. */
void tracer_add_drops(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec,
		      struct counter_set *set, uint64_t dropped);
