/* SPDX-License-Identifier: MIT */
#include "terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define PARAGRAPH_SIZE 2048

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
