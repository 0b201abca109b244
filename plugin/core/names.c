/* SPDX-License-Identifier: MIT */
#include "names.h"

#include <inttypes.h>
#include <string.h>

/* An underscore and eight hex digits. */
#define HASH_LENGTH 9

/* Not isalnum(): the host's locale must not change a series' name. */
static char reduced(char c)
{
	if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))
		return c;
	return '_';
}

static uint32_t fnv1a(const char *text)
{
	uint32_t hash = UINT32_C(2166136261);

	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * UINT32_C(16777619);
	return hash;
}

void name_reduce(char *out, size_t size, const char *name, bool collides)
{
	size_t length = strlen(name);
	bool hashed = collides || length == 0 || length >= size;

	if (hashed)
		length = MIN_OF(length, size - 1 - HASH_LENGTH);
	for (size_t i = 0; i < length; i++)
		out[i] = reduced(name[i]);
	out[length] = '\0';
	if (hashed)
		text_format(out + length, size - length, "_%08" PRIx32, fnv1a(name));
}

bool name_is_plain(const char *name)
{
	while (*name && reduced(*name) == *name)
		name++;
	return *name == '\0';
}

bool names_collide(const char *a, const char *b)
{
	while (*a && *b && reduced(*a) == reduced(*b)) {
		a++;
		b++;
	}
	return *a == '\0' && *b == '\0';
}

void subject_set_device(struct subject *subject, const char *device, const char *series)
{
	subject->kind = SUBJECT_DEVICE;
	subject->device = device;
	text_copy(subject->instance, sizeof(subject->instance), series);
}

void subject_set_port(struct subject *subject, const char *device, const char *series,
		      unsigned int port)
{
	subject->kind = SUBJECT_PORT;
	subject->device = device;
	subject->port = port;
	text_format(subject->instance, sizeof(subject->instance), "%s-port%u", series, port);
}
