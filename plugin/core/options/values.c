/* SPDX-License-Identifier: MIT */
/* The values of options, as people type them. */
#include "options.h"

#include <stdlib.h>

int option_parse_number(const char *text, struct number_range range, uint64_t *result,
			struct error *error)
{
	char *end;
	double number = strtod(text, &end);
	bool in_range = number >= range.least && number <= range.most;

	if (end == text || *end || !in_range ||
	    (range.scale == 1 && number != (double)(uint64_t)number))
		return error_set(error, "\"%.100s\" is not a %s%s from %g to %g", text,
				 range.unit[0] ? "number of " : "whole number", range.unit,
				 range.least, range.most);
	*result = (uint64_t)(2 * number * (double)range.scale + 1) / 2;
	return 0;
}

int option_parse_switch(const char *text, bool *result, struct error *error)
{
	static const char *const words[] = { "true", "false", "yes", "no", "on", "off" };
	int word = keyword_parse(text, words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	*result = word % 2 == 0;
	return 0;
}
