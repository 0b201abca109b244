/* SPDX-License-Identifier: MIT */
#include "messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../schedule/reader.h"

/* Events have no limit: there are only so many, and a lost okay would leave an alarm on. */
#define MAX_LOG_LINES_PER_READING 256

struct message {
	/* Without a subject, it is a line for the log. It owns its text. */
	struct event event;
	bool only_ends_alarm;
};

void message_format(char *text, size_t size, const char *format, va_list arguments)
{
	vsnprintf(text, size, format, arguments);
	text_make_printable(text);
}

void sink_log(const struct sink *sink, enum severity severity, const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list arguments;

	if (!sink->log)
		return;
	va_start(arguments, format);
	message_format(text, sizeof(text), format, arguments);
	va_end(arguments);
	sink->log(sink->host, severity, text);
}

static PRINTF_LIKE(3, 0) void add(struct visit *visit, struct message message, const char *format,
				  va_list arguments)
{
	struct messages *messages = &visit->reader->reading.messages;
	char text[MESSAGE_SIZE] = "";
	struct message *items;

	if (!message.event.subject && messages->log_lines++ >= MAX_LOG_LINES_PER_READING)
		return;
	items = array_reserve(messages->items, &messages->capacity, messages->count + 1,
			      sizeof(*items));
	if (!items)
		return;
	messages->items = items;
	if (visit->port)
		text_format(text, sizeof(text), "%s:%u: ", visit->device->name.shown,
			    visit->port->number);
	else if (visit->device)
		text_format(text, sizeof(text), "%s: ", visit->device->name.shown);
	text_make_printable(text);
	message_format(text + strlen(text), sizeof(text) - strlen(text), format, arguments);
	message.event.text = text_duplicate(text);
	if (message.event.text)
		items[messages->count++] = message;
}

void visit_log(struct visit *visit, enum severity severity, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(visit, (struct message){ .event.severity = severity }, format, arguments);
	va_end(arguments);
}

void visit_notify(struct visit *visit, enum severity severity, const struct subject *subject,
		  struct metric metric, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (visit->context->options->notify)
		add(visit, (struct message){ { severity, subject, metric, NULL }, false }, format,
		    arguments);
	va_end(arguments);
}

void visit_end_alarm(struct visit *visit, const struct subject *subject, struct metric metric,
		     const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (visit->context->options->notify)
		add(visit, (struct message){ { SEVERITY_OKAY, subject, metric, NULL }, true },
		    format, arguments);
	va_end(arguments);
}

void messages_deliver(struct messages *messages, struct alarms *alarms, const struct sink *sink)
{
	for (size_t i = 0; i < messages->count; i++) {
		const struct message *message = &messages->items[i];

		if (!message->event.subject)
			sink_log(sink, message->event.severity, "%s", message->event.text);
		else if (alarms)
			alarms_send(alarms, &message->event, message->only_ends_alarm, sink);
		else if (sink->event && !message->only_ends_alarm)
			sink->event(sink->host, &message->event);
	}
	if (messages->log_lines > MAX_LOG_LINES_PER_READING)
		sink_log(sink, SEVERITY_WARNING, "%zu more messages like these were left out",
			 messages->log_lines - MAX_LOG_LINES_PER_READING);
	messages_discard(messages);
}

void messages_discard(struct messages *messages)
{
	for (size_t i = 0; i < messages->count; i++)
		free((char *)messages->items[i].event.text);
	free(messages->items);
	*messages = (struct messages){ 0 };
}
