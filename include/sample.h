/* SPDX-License-Identifier: MIT */
/* What the core hands to its host. Every pointer is valid only during the call that gives it. */
#pragma once

#include "port_status.h"

struct group;

struct sample {
	const struct group *group;
	const struct subject *subject;
	struct metric metric;
	/* A counter's total after scaling, masked to 63 bits; or a gauge. */
	union value value;
};

/* When a subject's samples of one group were read, and how long until the next. */
struct sample_time {
	uint64_t wall_ns;
	uint64_t interval_ns;
};

enum severity {
	/* Information, or a return to normal. */
	SEVERITY_OKAY,
	SEVERITY_WARNING,
	SEVERITY_FAILURE,
};

/* A change that an operator may want to be told about. */
struct event {
	enum severity severity;
	/* The series that shows the same thing. An okay names it as its alarm did. */
	const struct subject *subject;
	struct metric metric;
	const char *text;
};

/* How far a long reading has come. */
struct progress {
	/* A constant, such as "nodes found". */
	const char *what;
	uint64_t done;
	/* 0 if it is not known. */
	uint64_t total;
};

/* Called only in the thread that called the collector. Any function may be NULL. */
struct sink {
	void (*sample)(void *host, const struct sample *sample, const struct sample_time *time);
	/* With each reading of a port's state, before that reading's samples. */
	void (*port)(void *host, const struct port_status *status, const struct sample_time *time);
	/* At the end of each cycle, for every device that is being watched. */
	void (*device)(void *host, const struct subject *device, bool is_stuck);
	/* Text is one line without control characters. */
	void (*event)(void *host, const struct event *event);
	void (*log)(void *host, enum severity severity, const char *text);
	/* About ten times a second, while a cycle waits for a reading that tells of it. */
	void (*progress)(void *host, const struct progress *progress);
	/* With this, a cycle has no deadline: while it is true, it waits for all that still
	 * answers. */
	bool (*keeps_waiting)(void *host);
	void *host;
	/* With that function: it waits for deferred work too, and not for only half the interval.
	 */
	bool awaits_deferred_work;
};
