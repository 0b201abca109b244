/* SPDX-License-Identifier: MIT */
/* One catalog file, checked and ready for look-ups. */
#pragma once

#include "catalog.h"
#include "catalog_ethernet.h"
#include "catalog_pattern.h"

extern const char catalog_builtin_text[];

/* Which keys an entry gave. The others are inherited from the layers below. */
enum entry_key {
	KEY_NAME,
	KEY_PATTERN,
	KEY_DRIVER,
	KEY_TYPE,
	KEY_SCALE,
	KEY_WRAP,
	KEY_FEEDS,
	KEY_ROLE,
	KEY_BLAME,
	KEY_ON,
	KEY_COUNTS,
	KEY_SATURATES_NORMALLY,
	KEY_HELP,
	ENTRY_KEY_COUNT,
};

struct catalog_entry {
	unsigned int given;
	char *name;
	struct catalog_pattern *pattern;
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

enum driver_key {
	DRIVER_KEY_NAME,
	DRIVER_KEY_BOUND_TO,
	DRIVER_KEY_HAS_COUNTERS,
	DRIVER_KEY_UNFILLED,
	DRIVER_KEY_UNFILLED_ON_ROCE_OR_VF,
	/* The rest are traits. */
	DRIVER_KEY_RATE,
	DRIVER_KEY_TAKES_RTNL,
	DRIVER_KEY_REPRESENTORS,
	DRIVER_KEY_SHARED_ERRORS,
	DRIVER_KEY_HAS_PMA,
	DRIVER_KEY_OMNI_PATH,
	DRIVER_KEY_FREEZE_WITNESS,
	DRIVER_KEY_FREEZE_REFERENCE,
	DRIVER_KEY_FREEZE_SPARES,
	DRIVER_KEY_COUNT,
};

struct catalog_driver {
	unsigned int given;
	char *name;
	struct word_list bound_to;
	struct word_list has_counters;
	struct word_list unfilled;
	struct word_list unfilled_on_roce_or_vf;
	/* It owns what they point to. */
	struct driver_traits traits;
};

static inline bool driver_gives(const struct catalog_driver *driver, enum driver_key key)
{
	return driver->given & (1U << key);
}

/* Changes the traits that @driver gives. */
void catalog_driver_overlay(const struct catalog_driver *driver, struct driver_traits *traits);

struct catalog_layer {
	struct catalog_entry *entries;
	size_t entry_count;
	struct catalog_driver *drivers;
	size_t driver_count;
	struct ethernet_rows ethernet;
};

/* On failure there is nothing to release. */
int catalog_layer_parse(struct catalog_layer *layer, const char *text, const char *origin,
			struct error *error);
void catalog_layer_release(struct catalog_layer *layer);
