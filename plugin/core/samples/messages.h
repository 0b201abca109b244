/* SPDX-License-Identifier: MIT */
/* A reading's log lines and events, held until the host's thread can take them. */
#pragma once

#include <stdarg.h>

#include "alarms.h"

#define MESSAGE_SIZE 768

/* Zeroed, it is empty. */
struct messages {
	struct message *items;
	size_t count;
	size_t capacity;
	size_t log_lines;
};

/* Names come from outside, and must not start a new line or steer a terminal. */
void message_format(char *text, size_t size, const char *format, va_list arguments)
	PRINTF_LIKE(3, 0);

/* Both empty it. Events go through @alarms, or straight to the host if that is NULL. */
void messages_deliver(struct messages *messages, struct alarms *alarms, const struct sink *sink);
void messages_discard(struct messages *messages);
