/* SPDX-License-Identifier: MIT */
/* What each counter is: the built-in conf/counters.cfg, under any site files. */
#pragma once

#include "metric.h"

struct counter_info {
	enum metric_type type;
	/* Published value = raw value x scale. */
	uint32_t scale;
	/* 0 if it does not wrap. */
	uint8_t wrap_bits;
	/* One of the four traffic metrics, or FEEDS_NOTHING. */
	int feeds;
	/* Never NULL; lives as long as the catalog. */
	const char *help;
	/* False if no entry matched, so that all of the above are defaults. */
	bool listed;
};

struct catalog;

/* The built-in catalog, or NULL with @error set. Once loaded, any thread may read it. */
struct catalog *catalog_new(struct error *error);
void catalog_free(struct catalog *catalog);

/* Lays entries over those so far. A refusal names the file and line, and changes nothing. */
int catalog_add_file(struct catalog *catalog, const char *path, struct error *error);
int catalog_add_text(struct catalog *catalog, const char *text, const char *origin,
		     struct error *error);

/* @driver is a name from catalog_identify(), "rds", "cm", or "" if unknown. */
struct counter_info catalog_describe(const struct catalog *catalog, const char *driver,
				     const char *name);

/* The driver of a device that is bound to the kernel driver @bound_to, or "". */
const char *catalog_identify(const struct catalog *catalog, const char *bound_to,
			     bool (*has_counter)(void *arg, const char *name), void *arg);

/* Calls @visit for every entry that names one counter; @driver is "" if it is for all. */
void catalog_list(const struct catalog *catalog,
		  void (*visit)(void *arg, const char *driver, const char *name), void *arg);
