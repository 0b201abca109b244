/* SPDX-License-Identifier: MIT */
#include "base.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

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

bool text_ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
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

/* mbrtowc() would depend on the locale. */
size_t text_decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* The last two ranges break lines and turn the direction of writing. */
bool character_is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void text_make_printable(char *text)
{
	while (*text) {
		uint32_t code;
		size_t length = text_decode(text, &code);

		if (length && !character_is_control(code))
			text += length;
		else
			*text++ = '?';
	}
}
