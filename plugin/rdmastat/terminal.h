/* SPDX-License-Identifier: MIT */
/* Text and numbers for people: wrapped, padded, coloured and scaled. */
#pragma once

#include <stdio.h>

#include "base.h"

#define LINE_WIDTH 80

/* Columns that printable text takes, at most. */
size_t text_width(const char *text);

/* Continues a line at column @indent, and ends it; further lines are indented as far. */
void print_wrapped(FILE *out, size_t indent, const char *format, ...) PRINTF_LIKE(3, 4);
/* One line on standard error. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

enum colour {
	PLAIN,
	BOLD,
	GREEN,
	YELLOW,
	RED,
};

/* Pads to @width as printf does: on the left, or if negative on the right. */
void print_cell(FILE *out, int width, enum colour colour, const char *text);

struct number_text {
	char text[24];
};

/* Three digits and a decimal prefix, in at most five columns: 0.5, 12, 391G, 1.6T. */
struct number_text number_scaled(double value);
/* Every digit if there are at most @digits, or else scaled. */
struct number_text number_fitted(uint64_t value, size_t digits);
