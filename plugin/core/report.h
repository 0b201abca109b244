/* SPDX-License-Identifier: MIT */
/* What one reading found, held until the host's thread can take it. */
#pragma once

#include "source.h"

struct message;

/* Zeroed, it is empty. */
struct report {
	uint64_t wall_ns;
	unsigned int errors;

	struct sample *samples;
	size_t sample_count;
	size_t sample_capacity;
	struct message *messages;
	size_t message_count;
	size_t message_capacity;
	size_t messages_dropped;
};

/* How many cycles apart a group is read. */
uint64_t group_period(const struct context *context, enum group group);
struct sample_time report_time(const struct report *report, const struct context *context,
			       enum group group);

/* Both empty the report. Of the @mistimed groups, only gauges are delivered. */
void report_deliver(struct report *report, const struct context *context, unsigned int mistimed,
		    const struct sink *sink);
void report_discard(struct report *report);

void report_release(struct report *report);

/* For the host's own thread. They make the text one clean line; @event->text is not used. */
void sink_log(const struct sink *sink, enum severity severity, const char *format, ...)
	PRINTF_LIKE(3, 4);
void sink_event(const struct sink *sink, const struct context *context, struct event event,
		const char *format, ...) PRINTF_LIKE(4, 5);
