/* SPDX-License-Identifier: MIT */
/* The names that are nearest to one that is not known. */
#pragma once

#include "known_series.h"

#define MAX_SUGGESTIONS 5

/* Start with only @wanted set. */
struct suggestions {
	const char *wanted;
	struct {
		char name[FLAT_NAME_SIZE];
		size_t distance;
	} nearest[MAX_SUGGESTIONS];
	size_t count;
};

/* Fits known_series_list(). */
void suggestions_consider(void *suggestions, const struct known_series *known);
