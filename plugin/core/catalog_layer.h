/* SPDX-License-Identifier: MIT */
/* One catalog file, checked and ready for look-ups. */
#pragma once

#include <regex.h>

#include "catalog.h"

/* Which keys an entry gave. The others are inherited from the layers below. */
enum entry_key {
	KEY_NAME,
	KEY_PATTERN,
	KEY_DRIVER,
	KEY_TYPE,
	KEY_SCALE,
	KEY_WRAP,
	KEY_FEEDS,
	KEY_HELP,
	ENTRY_KEY_COUNT,
};

struct catalog_entry {
	unsigned int given;
	char *name;
	regex_t *pattern;
	char *driver;
	char *help;
	struct counter_info info;
};

static inline bool entry_gives(const struct catalog_entry *entry, enum entry_key key)
{
	return entry->given & (1U << key);
}

struct word_list {
	char **words;
	size_t count;
};

struct catalog_driver {
	char *name;
	struct word_list bound_to;
	struct word_list has_counters;
};

struct catalog_layer {
	struct catalog_entry *entries;
	size_t entry_count;
	struct catalog_driver *drivers;
	size_t driver_count;
};

/* On failure there is nothing to release. */
int catalog_layer_parse(struct catalog_layer *layer, const char *text, const char *origin,
			struct error *error);
void catalog_layer_release(struct catalog_layer *layer);
