/* SPDX-License-Identifier: MIT */
#include "catalog.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bounds.h"
#include "catalog_layer.h"

extern const char catalog_builtin_text[];

/* The built-in layer is the first. */
struct catalog {
	struct catalog_layer *layers;
	size_t count;
};

struct catalog *catalog_new(struct error *error)
{
	struct catalog *catalog = calloc(1, sizeof(*catalog));

	if (!catalog) {
		error_set(error, "out of memory");
		return NULL;
	}
	if (catalog_add_text(catalog, catalog_builtin_text, "the built-in catalog", error) == 0)
		return catalog;
	catalog_free(catalog);
	return NULL;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->count; i++)
		catalog_layer_release(&catalog->layers[i]);
	free(catalog->layers);
	free(catalog);
}

int catalog_add_text(struct catalog *catalog, const char *text, const char *origin,
		     struct error *error)
{
	struct catalog_layer *layers =
		reallocarray(catalog->layers, catalog->count + 1, sizeof(*layers));

	if (!layers)
		return error_set(error, "%s: out of memory", origin);
	catalog->layers = layers;
	if (catalog_layer_parse(&layers[catalog->count], text, origin, error))
		return -EINVAL;
	catalog->count++;
	return 0;
}

static int read_text(const char *path, char text[MAX_CATALOG_BYTES + 1], struct error *error)
{
	FILE *file = fopen(path, "re");
	size_t length;
	int status;

	if (!file)
		return error_set(error, "%s: %s", path, errno_text(-errno));
	length = fread(text, 1, MAX_CATALOG_BYTES + 1, file);
	status = ferror(file) ? -errno : 0;
	fclose(file);
	if (status)
		return error_set(error, "%s: %s", path, errno_text(status));
	if (length > MAX_CATALOG_BYTES)
		return error_set(error, "%s: larger than the limit of %d bytes", path,
				 MAX_CATALOG_BYTES);
	if (memchr(text, '\0', length))
		return error_set(error, "%s: holds NUL bytes; save it as UTF-8 text", path);
	text[length] = '\0';
	return 0;
}

int catalog_add_file(struct catalog *catalog, const char *path, struct error *error)
{
	char *text = malloc(MAX_CATALOG_BYTES + 1);
	int status;

	if (!text)
		return error_set(error, "%s: out of memory", path);
	status = read_text(path, text, error);
	if (status == 0)
		status = catalog_add_text(catalog, text, path, error);
	free(text);
	return status;
}

static bool entry_matches(const struct catalog_entry *entry, const char *driver, const char *name)
{
	if (entry->driver && strcasecmp(entry->driver, driver) != 0)
		return false;
	if (entry->pattern)
		return regexec(entry->pattern, name, 0, NULL, 0) == 0;
	return strcasecmp(entry->name, name) == 0;
}

/* Names go before patterns, and one driver's entries before everyone's. */
static const struct catalog_entry *find_entry(const struct catalog_layer *layer, const char *driver,
					      const char *name)
{
	for (int rank = 0; rank < 4; rank++) {
		for (size_t i = 0; i < layer->entry_count; i++) {
			const struct catalog_entry *entry = &layer->entries[i];

			if (rank == 2 * !entry->name + !entry->driver &&
			    entry_matches(entry, driver, name))
				return entry;
		}
	}
	return NULL;
}

struct counter_info catalog_describe(const struct catalog *catalog, const char *driver,
				     const char *name)
{
	struct counter_info info = {
		.type = TYPE_DERIVE, .scale = 1, .feeds = FEEDS_NOTHING, .help = ""
	};

	for (size_t i = 0; i < catalog->count; i++) {
		const struct catalog_entry *entry = find_entry(&catalog->layers[i], driver, name);

		if (!entry)
			continue;
		info.listed = true;
		if (entry_gives(entry, KEY_TYPE))
			info.type = entry->info.type;
		if (entry_gives(entry, KEY_SCALE))
			info.scale = entry->info.scale;
		if (entry_gives(entry, KEY_WRAP))
			info.wrap_bits = entry->info.wrap_bits;
		if (entry_gives(entry, KEY_FEEDS))
			info.feeds = entry->info.feeds;
		if (entry_gives(entry, KEY_HELP))
			info.help = entry->help;
	}
	if (!metric_type_is_counter(info.type))
		info.feeds = FEEDS_NOTHING;
	return info;
}

static bool is_bound_to(const struct catalog_driver *driver, const char *bound_to)
{
	for (size_t i = 0; i < driver->bound_to.count; i++)
		if (strcmp(driver->bound_to.words[i], bound_to) == 0)
			return true;
	return false;
}

static bool has_all(const struct word_list *names, bool (*has_counter)(void *arg, const char *name),
		    void *arg)
{
	for (size_t i = 0; i < names->count; i++)
		if (!has_counter(arg, names->words[i]))
			return false;
	return names->count > 0;
}

const char *catalog_identify(const struct catalog *catalog, const char *bound_to,
			     bool (*has_counter)(void *arg, const char *name), void *arg)
{
	/* The kernel's word goes first: drivers borrow each other's counter names. */
	for (int by_counters = 0; by_counters < 2; by_counters++) {
		for (size_t i = catalog->count; i > 0; i--) {
			const struct catalog_layer *layer = &catalog->layers[i - 1];

			for (size_t n = 0; n < layer->driver_count; n++) {
				const struct catalog_driver *driver = &layer->drivers[n];

				if (by_counters ? has_all(&driver->has_counters, has_counter, arg)
						: is_bound_to(driver, bound_to))
					return driver->name;
			}
		}
	}
	return "";
}

void catalog_list(const struct catalog *catalog,
		  void (*visit)(void *arg, const char *driver, const char *name), void *arg)
{
	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t n = 0; n < catalog->layers[i].entry_count; n++) {
			const struct catalog_entry *entry = &catalog->layers[i].entries[n];

			if (entry->name)
				visit(arg, entry->driver ? entry->driver : "", entry->name);
		}
	}
}
