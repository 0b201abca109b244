/* SPDX-License-Identifier: MIT */
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PARAGRAPH_SIZE 2048

/* The length of the UTF-8 character at @text, or 0. mbrtowc() would depend on the locale. */
static size_t decode(const char *text, uint32_t *code)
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
static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static bool looks_encoded(const char *text)
{
	return text[0] == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);
}

void print_quoted(FILE *out, const char *text, const struct quoting *quoting)
{
	for (size_t length; *text; text += MAX_OF(length, 1)) {
		uint32_t code;

		length = decode(text, &code);
		if (strchr(quoting->escaped, *text)) {
			fprintf(out, "\\%c", *text == '\n' ? 'n' : *text);
		} else if (length && is_control(code) && quoting->has_unicode_escapes) {
			fprintf(out, "\\u%04" PRIx32, code);
		} else if (!length || is_control(code) || strchr(quoting->encoded, *text) ||
			   looks_encoded(text)) {
			fprintf(out, "%%%02X", (uint8_t)*text);
			length = 1;
		} else {
			fwrite(text, 1, length, out);
		}
	}
}

void text_make_printable(char *text)
{
	while (*text) {
		uint32_t code;
		size_t length = decode(text, &code);

		if (length && !is_control(code))
			text += length;
		else
			*text++ = '?';
	}
}

/* No character of one or two bytes is wide. */
size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (size_t)(((uint8_t)*text & 0xc0) != 0x80) + ((uint8_t)*text >= 0xe0);
	return width;
}

void print_wrapped(FILE *out, size_t indent, const char *format, ...)
{
	char text[PARAGRAPH_SIZE], *rest = text;
	size_t column = indent;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	while (rest) {
		const char *word = strsep(&rest, " ");
		size_t width = text_width(word);

		if (*word && column > indent && column + 1 + width > LINE_WIDTH) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		} else if (*word && column > indent) {
			fputc(' ', out);
			column++;
		}
		fputs(word, out);
		column += width;
	}
	fputc('\n', out);
}

void complain(const char *format, ...)
{
	char text[PARAGRAPH_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_make_printable(text);
	fprintf(stderr, "rdmastat: %s\n", text);
}

void print_cell(FILE *out, int width, enum colour colour, const char *text)
{
	static const char *const codes[] = {
		[BOLD] = "1", [GREEN] = "32", [YELLOW] = "33", [RED] = "1;31"
	};
	int padding = MAX_OF(abs(width) - (int)text_width(text), 0);

	fprintf(out, "%*s", width > 0 ? padding : 0, "");
	if (colour == PLAIN)
		fputs(text, out);
	else
		fprintf(out, "\033[%sm%s\033[0m", codes[colour], text);
	fprintf(out, "%*s", width < 0 ? padding : 0, "");
}

struct number_text number_scaled(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E", "Z", "Y" };
	struct number_text number = { "<0.01" };
	size_t prefix = 0;

	for (; value >= 999.5 && prefix < ARRAY_SIZE(prefixes) - 1; prefix++)
		value /= 1000;
	if (value == 0 || value >= 0.01)
		text_format(number.text, sizeof(number.text), "%.*g%s",
			    value < 0.1 ? 1 : 2 + (value >= 1), value, prefixes[prefix]);
	return number;
}

struct number_text number_fitted(uint64_t value, size_t digits)
{
	struct number_text number;

	text_format(number.text, sizeof(number.text), "%" PRIu64, value);
	return strlen(number.text) <= digits ? number : number_scaled((double)value);
}
