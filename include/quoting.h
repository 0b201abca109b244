/* SPDX-License-Identifier: MIT */
/* Writing text from outside so that it stays text. */
#pragma once

#include <stdio.h>

#include "base.h"

/* How a machine format carries text. What it cannot carry is written as %XX, as in a URL. */
struct quoting {
	/* Characters that take a backslash; a newline among them becomes \n. */
	const char *escaped;
	/* Printable characters that the format cannot carry. */
	const char *encoded;
	/* Whether control characters may be written as \uXXXX. */
	bool has_unicode_escapes;
};

/* Different texts never come out the same. */
void print_quoted(FILE *out, const char *text, const struct quoting *quoting);
