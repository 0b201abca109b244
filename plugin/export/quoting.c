/* SPDX-License-Identifier: MIT */
#include "quoting.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static bool looks_encoded(const char *text)
{
	return text[0] == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);
}

void print_quoted(FILE *out, const char *text, const struct quoting *quoting)
{
	for (size_t length; *text; text += MAX_OF(length, 1)) {
		uint32_t code;

		length = text_decode(text, &code);
		if (strchr(quoting->escaped, *text)) {
			fprintf(out, "\\%c", *text == '\n' ? 'n' : *text);
		} else if (length && character_is_control(code) && quoting->has_unicode_escapes) {
			fprintf(out, "\\u%04" PRIx32, code);
		} else if (!length || character_is_control(code) ||
			   strchr(quoting->encoded, *text) || looks_encoded(text)) {
			fprintf(out, "%%%02X", (uint8_t)*text);
			length = 1;
		} else {
			fwrite(text, 1, length, out);
		}
	}
}
