/* SPDX-License-Identifier: MIT */
#include "counter_kind.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "names.h"

#define DRIVER_PREFIX "hw_"
/* The longest prefix in use, with room to spare. */
#define MAX_PREFIX_LENGTH 16

/* One block holds the counter, then its key, name and flat name. */
struct counter *counter_new(const struct catalog *catalog, const struct counter_kind *kind,
			    const char *key)
{
	bool renamed = kind->is_taken && kind->is_taken(key);
	const char *prefix = renamed ? DRIVER_PREFIX : kind->prefix ? kind->prefix : "";
	char name[COUNTER_NAME_SIZE + MAX_PREFIX_LENGTH], *own_name, *flat;
	unsigned int failures = allocation_failures();
	struct counter_info info;
	struct counter *counter;

	text_format(name, sizeof(name), "%s%s", prefix, key);
	info = kind->info ? *kind->info
			  : catalog_describe(catalog, kind->driver, renamed ? name : key);
	/* A pattern that could not be tried would leave it with the wrong type for good. */
	if (allocation_failures() != failures)
		return NULL;
	counter = allocate(sizeof(*counter) + strlen(key) + 1 + strlen(name) + 1 +
			   name_safe_size(name));
	if (!counter)
		return NULL;
	own_name = stpcpy(counter->key, key) + 1;
	flat = stpcpy(own_name, name) + 1;
	name_reduce(flat, name_safe_size(name), name, false);
	counter->info = info;
	counter->family = (struct family){ .name = own_name,
					   .flat = flat,
					   .help = info.help,
					   .scope = kind->scope,
					   .type = info.type,
					   .role = info.role,
					   .blame = info.blame,
					   .info = &counter->info };
	counter->metric.family = &counter->family;
	counter->is_renamed = renamed;
	return counter;
}

struct counter *counter_new_member(const struct family *family, const char *const values[],
				   const char *key)
{
	struct counter *counter = allocate(sizeof(*counter) + strlen(key) + 1);

	if (!counter)
		return NULL;
	stpcpy(counter->key, key);
	counter->info = (struct counter_info){
		.type = family->type, .scale = 1, .feeds = FEEDS_NOTHING, .help = family->help
	};
	counter->metric =
		(struct metric){ family, family->labels ? label_values_new(family, values) : NULL };
	if (!family->labels || counter->metric.labels)
		return counter;
	free(counter);
	return NULL;
}

void counter_free(struct counter *counter)
{
	free((struct label_values *)counter->metric.labels);
	free(counter);
}

void counter_kind_list_one(const struct catalog *catalog, const struct counter_kind *kind,
			   const char *name, const char *note, family_entry_fn visit, void *arg)
{
	struct counter *counter = counter_new(catalog, kind, name);

	if (!counter)
		return;
	visit(arg, &(struct family_entry){ .metric = counter->metric,
					   .info = &counter->info,
					   .driver = catalog_has_driver(catalog, kind->driver)
							     ? kind->driver
							     : NULL,
					   .note = note });
	counter_free(counter);
}

struct named_counters {
	const struct catalog *catalog;
	const struct counter_kind *kind;
	const char *note;
	family_entry_fn visit;
	void *arg;
};

static bool is_of_kind(const struct named_counters *list, const char *driver, const char *name)
{
	const struct counter_kind *kind = list->kind;

	if (kind->driver)
		return strcasecmp(driver, kind->driver) == 0;
	/* An entry with a name that is taken is about the series which has it. */
	return (!driver[0] || catalog_has_driver(list->catalog, driver)) &&
	       !(kind->is_taken && kind->is_taken(name)) &&
	       catalog_describe(list->catalog, driver, name).scopes & SCOPE_BIT(kind->scope);
}

static void list_named(void *arg, const char *driver, const char *name)
{
	const struct named_counters *list = arg;
	struct counter_kind kind = *list->kind;

	kind.driver = driver;
	if (is_of_kind(list, driver, name))
		counter_kind_list_one(list->catalog, &kind, name, list->note, list->visit,
				      list->arg);
}

void counter_kind_list(const struct catalog *catalog, const struct counter_kind *kind,
		       const char *note, family_entry_fn visit, void *arg)
{
	catalog_list(catalog, list_named,
		     &(struct named_counters){ catalog, kind, note, visit, arg });
}
