/* SPDX-License-Identifier: MIT */
#include "util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

int error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	return -EINVAL;
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

uint64_t clock_wall_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

bool text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(out, text, length);
	out[length] = '\0';
	return text[length] == '\0';
}

bool text_format(char *out, size_t size, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(out, size, format, arguments);
	va_end(arguments);
	return length >= 0 && (size_t)length < size;
}

void text_list_add(char *out, size_t size, const char *item)
{
	size_t used = strlen(out);

	text_format(out + used, size - used, "%s%s", used ? ", " : "", item);
}

int keyword_parse(const char *word, const char *const words[], size_t count, struct error *error)
{
	char allowed[256] = "";

	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(word, words[i]) == 0)
			return (int)i;
		text_list_add(allowed, sizeof(allowed), words[i]);
	}
	return error_set(error, "\"%.100s\" is not one of: %s", word, allowed);
}

const char *errno_text(int error)
{
	static _Thread_local char unknown[32];

	return strerror_r(-error, unknown, sizeof(unknown));
}

void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t larger = MAX_OF(needed, *capacity + *capacity / 2 + 4);

	if (items && needed <= *capacity)
		return items;
	items = reallocarray(items, larger, item_size);
	if (items)
		*capacity = larger;
	return items;
}
