/* SPDX-License-Identifier: MIT */
/* What one reading found, and when, held until the host's thread can take it. */
#pragma once

#include "messages.h"
#include "source.h"

/* What one group read from one port, one device or the host. It all bears one time. */
struct timing {
	unsigned int group;
	/* NULL outside a port's scope. */
	const struct port *port;
	bool has_status;
	bool has_counters;
	/* It was read as deferred work, which took none of the reader's time. */
	bool is_deferred;
	/* The group that read its counters, if that was another; then its time is exact. */
	const struct group *counted_by;
	/* All the time in which its counters may have been read; zeroed until that is known. */
	struct time_span counted;
	uint64_t stamp_ns;
	/* No one time would make its rates true, so that only its gauges are delivered. */
	bool is_mistimed;
};

/* Zeroed, it is empty. Its memory is reused by the next reading. */
struct reading {
	/* Takes the monotonic clock to the wall clock. */
	uint64_t wall_offset_ns;
	unsigned int errors;
	/* Files were left unread for want of descriptors. */
	bool is_cut_short;

	struct held_sample *samples;
	size_t sample_count;
	size_t sample_capacity;
	struct timing *timings;
	size_t timing_count;
	size_t timing_capacity;
	struct messages messages;

	/* See visit_give_later(). */
	void (*give)(void *state, const struct outlet *outlet);
	void *giver;
	unsigned int giver_group;
};

/* After a source's call: counters for which it gave no span were read during @call. */
void reading_end_call(struct reading *reading, struct time_span call);

/* Both empty it. Events go through @alarms, unless that is NULL. */
void reading_deliver(struct reading *reading, const struct context *context, struct alarms *alarms,
		     const struct sink *sink);
void reading_discard(struct reading *reading);

void reading_release(struct reading *reading);
