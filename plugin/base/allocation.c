/* SPDX-License-Identifier: MIT */
#include "base.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_uint failures;

unsigned int allocation_failures(void)
{
	return atomic_load(&failures);
}

void *allocation_note(void *result)
{
	if (!result)
		atomic_fetch_add(&failures, 1);
	return result;
}

void *allocate(size_t size)
{
	return allocation_note(calloc(1, size));
}

char *text_duplicate(const char *text)
{
	return allocation_note(strdup(text));
}

void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t larger = MAX_OF(needed, *capacity + *capacity / 2 + 4);

	if (items && needed <= *capacity)
		return items;
	items = allocation_note(reallocarray(items, larger, item_size));
	if (items)
		*capacity = larger;
	return items;
}
