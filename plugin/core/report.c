/* SPDX-License-Identifier: MIT */
#include "report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_SIZE 768
#define MAX_MESSAGES_PER_READING 256
/* Tries end up 2^6 cycles apart. */
#define MAX_FAILURES_COUNTED 7

struct message {
	enum severity severity;
	/* NULL in a line for the log. */
	const struct subject *subject;
	const struct metric *metric;
	char text[TEXT_SIZE];
};

/* Names come from outside, and must not start a new line or steer a terminal. */
static PRINTF_LIKE(3, 0) void format_line(char *text, size_t size, const char *format,
					  va_list arguments)
{
	vsnprintf(text, size, format, arguments);
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == '\x7f')
			*text = '?';
}

void sink_log(const struct sink *sink, enum severity severity, const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list arguments;

	if (!sink->log)
		return;
	va_start(arguments, format);
	format_line(text, sizeof(text), format, arguments);
	va_end(arguments);
	sink->log(sink->host, severity, text);
}

void sink_event(const struct sink *sink, const struct context *context, struct event event,
		const char *format, ...)
{
	char text[TEXT_SIZE];
	va_list arguments;

	if (!sink->event || !context->options->notify)
		return;
	va_start(arguments, format);
	format_line(text, sizeof(text), format, arguments);
	va_end(arguments);
	event.text = text;
	sink->event(sink->host, &event);
}

void report_sample(struct visit *visit, const struct subject *subject, const struct metric *metric,
		   uint64_t value)
{
	struct report *report = visit->report;

	if (report->sample_count == report->sample_capacity) {
		struct sample *samples = array_reserve(report->samples, &report->sample_capacity,
						       report->sample_count + 1, sizeof(*samples));

		if (!samples) {
			report->errors++;
			return;
		}
		report->samples = samples;
	}
	/* Hosts keep counters in signed 64-bit numbers. */
	if (metric_type_is_counter(metric->type))
		value &= INT64_MAX;
	report->samples[report->sample_count++] = (struct sample){ subject, metric, value };
}

bool visit_wants(const struct visit *visit, enum fixed_metric metric)
{
	return visit->context->fixed_selected[metric] &&
	       (!visit->device->traffic_only || metric < TRAFFIC_METRIC_COUNT ||
		metric == METRIC_STATE);
}

void report_fixed(struct visit *visit, enum fixed_metric metric, uint64_t value)
{
	if (visit_wants(visit, metric))
		report_sample(visit, &visit->port->subject, &fixed_metrics[metric], value);
}

static PRINTF_LIKE(3, 0) struct message *add_message(struct visit *visit, enum severity severity,
						     const char *format, va_list arguments)
{
	struct report *report = visit->report;
	struct message *message = NULL;
	size_t used;

	if (report->message_count < MAX_MESSAGES_PER_READING)
		message = array_reserve(report->messages, &report->message_capacity,
					report->message_count + 1, sizeof(*message));
	if (!message) {
		report->messages_dropped++;
		return NULL;
	}
	report->messages = message;
	message += report->message_count++;
	*message = (struct message){ .severity = severity };
	if (visit->port)
		text_format(message->text, TEXT_SIZE, "%s:%u: ", visit->device->name,
			    visit->port->number);
	else if (visit->device)
		text_format(message->text, TEXT_SIZE, "%s: ", visit->device->name);
	used = strlen(message->text);
	format_line(message->text + used, TEXT_SIZE - used, format, arguments);
	return message;
}

void report_log(struct visit *visit, enum severity severity, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_message(visit, severity, format, arguments);
	va_end(arguments);
}

void report_event(struct visit *visit, enum severity severity, const struct subject *subject,
		  const struct metric *metric, const char *format, ...)
{
	struct message *message;
	va_list arguments;

	va_start(arguments, format);
	message = add_message(visit, severity, format, arguments);
	va_end(arguments);
	if (message) {
		message->subject = subject;
		message->metric = metric;
	}
}

bool fault_allows_try(struct fault *fault)
{
	if (fault->pause == 0)
		return true;
	fault->pause--;
	return false;
}

void fault_back_off(struct fault *fault)
{
	if (fault->failures < MAX_FAILURES_COUNTED)
		fault->failures++;
	/* The next cycle is tried at once: 0, 1, 3, 7 and so on are skipped. */
	fault->pause = (uint8_t)((1U << (fault->failures - 1)) - 1);
}

void fault_raise(struct fault *fault, struct visit *visit, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (fault->failures == 0)
		add_message(visit, SEVERITY_WARNING, format, arguments);
	va_end(arguments);
	visit->report->errors++;
	fault_back_off(fault);
}

void fault_clear(struct fault *fault, struct visit *visit, const char *format, ...)
{
	char what[TEXT_SIZE];
	va_list arguments;

	if (fault->failures == 0)
		return;
	*fault = (struct fault){ 0 };
	va_start(arguments, format);
	format_line(what, sizeof(what), format, arguments);
	va_end(arguments);
	report_log(visit, SEVERITY_OKAY, "%s works again", what);
}

uint64_t group_period(const struct context *context, enum group group)
{
	uint64_t wanted_ns = group < GROUP_COUNT ? context->options->group_interval_ns[group] : 0;

	if (wanted_ns <= context->interval_ns)
		return 1;
	return (wanted_ns + context->interval_ns / 2) / context->interval_ns;
}

struct sample_time report_time(const struct report *report, const struct context *context,
			       enum group group)
{
	return (struct sample_time){ report->wall_ns,
				     group_period(context, group) * context->interval_ns };
}

void report_deliver(struct report *report, const struct context *context, unsigned int mistimed,
		    const struct sink *sink)
{
	for (size_t i = 0; sink->sample && i < report->sample_count; i++) {
		const struct sample *sample = &report->samples[i];
		struct sample_time time = report_time(report, context, sample->metric->group);

		if (!(mistimed & GROUP_BIT(sample->metric->group)) ||
		    !metric_type_is_counter(sample->metric->type))
			sink->sample(sink->host, sample, &time);
	}
	for (size_t i = 0; i < report->message_count; i++) {
		const struct message *message = &report->messages[i];
		struct event event = { message->severity, message->subject, message->metric, NULL };

		if (message->subject)
			sink_event(sink, context, event, "%s", message->text);
		else
			sink_log(sink, message->severity, "%s", message->text);
	}
	if (report->messages_dropped)
		sink_log(sink, SEVERITY_WARNING, "%zu more messages like these were left out",
			 report->messages_dropped);
	report_discard(report);
}

void report_discard(struct report *report)
{
	free(report->messages);
	*report = (struct report){ .samples = report->samples,
				   .sample_capacity = report->sample_capacity };
}

void report_release(struct report *report)
{
	free(report->samples);
	free(report->messages);
}
