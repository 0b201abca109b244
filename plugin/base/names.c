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

uint32_t name_hash(const char *text)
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
		text_format(out + length, size - length, "_%08" PRIx32, name_hash(name));
}

size_t name_safe_size(const char *name)
{
	return MIN_OF(strlen(name) + HASH_LENGTH + 1, FLAT_NAME_SIZE);
}

bool name_is_plain(const char *name)
{
	while (*name && reduced(*name) == *name)
		name++;
	return *name == '\0';
}

static bool reduce_alike(const char *a, const char *b)
{
	while (*a && *b && reduced(*a) == reduced(*b)) {
		a++;
		b++;
	}
	return *a == '\0' && *b == '\0';
}

bool name_gives_way(const char *name, bool is_changed, const char *other, const char *other_safe)
{
	return ((is_changed || !name_is_plain(name)) && reduce_alike(name, other)) ||
	       (other_safe && reduce_alike(name, other_safe));
}

static bool is_blank_for(const char *text, const char *key)
{
	size_t length = strlen(key);

	return text[0] == '{' && strncmp(text + 1, key, length) == 0 && text[length + 1] == '}';
}

void template_fill(char *out, size_t size, const char *template, const char *const keys[],
		   const char *const values[])
{
	size_t used = 0;

	while (*template && used + 1 < size) {
		size_t i = 0;

		while (keys && keys[i] && !is_blank_for(template, keys[i]))
			i++;
		if (!keys || !keys[i]) {
			out[used++] = *template ++;
			continue;
		}
		text_copy(out + used, size - used, values[i]);
		used += strlen(out + used);
		template += strlen(keys[i]) + 2;
	}
	out[used] = '\0';
}

bool template_has_blank(const char *template, const char *key)
{
	while (*template && !is_blank_for(template, key))
		template ++;
	return *template;
}
