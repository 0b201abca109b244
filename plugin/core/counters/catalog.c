/* SPDX-License-Identifier: MIT */
#include "catalog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "catalog_layer.h"
#include "config_text.h"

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

int catalog_add_file(struct catalog *catalog, const char *path, struct error *error)
{
	char *text = config_file_read(path, error);
	int status = text ? catalog_add_text(catalog, text, path, error) : -EINVAL;

	free(text);
	return status;
}

/* Nearly every pair of names fails this, in either case. */
static bool begin_alike(const char *a, const char *b)
{
	return (a[0] | ' ') == (b[0] | ' ') && (!a[0] || !b[0] || (a[1] | ' ') == (b[1] | ' '));
}

static bool entry_matches(const struct catalog_entry *entry, const char *driver, const char *name)
{
	if (entry->name && !begin_alike(entry->name, name))
		return false;
	if (entry->driver && strcasecmp(entry->driver, driver) != 0)
		return false;
	if (!entry->name)
		return catalog_pattern_matches(entry->pattern, name);
	return strcasecmp(entry->name, name) == 0;
}

/* Names go before patterns, and one driver's entries before everyone's. */
static const struct catalog_entry *find_entry(const struct catalog_layer *layer, const char *driver,
					      const char *name)
{
	const struct catalog_entry *found = NULL;

	for (int by_pattern = 0; !found && by_pattern < 2; by_pattern++) {
		for (size_t i = 0; i < layer->entry_count; i++) {
			const struct catalog_entry *entry = &layer->entries[i];

			if ((entry->name == NULL) != by_pattern || (found && !entry->driver) ||
			    !entry_matches(entry, driver, name))
				continue;
			if (entry->driver || !driver[0])
				return entry;
			found = entry;
		}
	}
	return found;
}

static bool list_has(const struct word_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->words[i], name) == 0)
			return true;
	return false;
}

/* A later list takes the place of an earlier one. */
static enum unfilled find_unfilled(const struct catalog *catalog, const char *driver_name,
				   const char *name)
{
	bool everywhere = false, on_roce_or_vf = false;

	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t n = 0; n < catalog->layers[i].driver_count; n++) {
			const struct catalog_driver *driver = &catalog->layers[i].drivers[n];

			if (strcasecmp(driver->name, driver_name) != 0)
				continue;
			if (driver_gives(driver, DRIVER_KEY_UNFILLED))
				everywhere = list_has(&driver->unfilled, name);
			if (driver_gives(driver, DRIVER_KEY_UNFILLED_ON_ROCE_OR_VF))
				on_roce_or_vf = list_has(&driver->unfilled_on_roce_or_vf, name);
		}
	}
	if (everywhere)
		return UNFILLED_EVERYWHERE;
	return on_roce_or_vf ? UNFILLED_ON_ROCE_OR_VF : UNFILLED_NOWHERE;
}

struct counter_info catalog_describe(const struct catalog *catalog, const char *driver,
				     const char *name)
{
	struct counter_info info = {
		.type = TYPE_DERIVE, .scale = 1, .feeds = FEEDS_NOTHING, .help = ""
	};
	bool has_scopes = false;

	for (size_t i = 0; i < catalog->count; i++) {
		const struct catalog_entry *entry = find_entry(&catalog->layers[i], driver, name);

		if (!entry)
			continue;
		/* A site's own counter may be a port's or a device's, unless its entry says. */
		if (!info.scopes && !has_scopes && entry->name)
			info.scopes = SCOPE_BIT(SCOPE_PORT) | (i ? SCOPE_BIT(SCOPE_DEVICE) : 0);
		has_scopes |= entry_gives(entry, KEY_ON);
		if (entry_gives(entry, KEY_ON))
			info.scopes = entry->info.scopes;
		if (entry_gives(entry, KEY_ROLE))
			info.role = entry->info.role;
		if (entry_gives(entry, KEY_BLAME))
			info.blame = entry->info.blame;
		if (entry_gives(entry, KEY_TYPE))
			info.type = entry->info.type;
		if (entry_gives(entry, KEY_SCALE))
			info.scale = entry->info.scale;
		if (entry_gives(entry, KEY_WRAP))
			info.wrap_bits = entry->info.wrap_bits;
		if (entry_gives(entry, KEY_FEEDS))
			info.feeds = entry->info.feeds;
		if (entry_gives(entry, KEY_COUNTS))
			info.counts = entry->info.counts;
		if (entry_gives(entry, KEY_SATURATES_NORMALLY))
			info.saturates_normally = entry->info.saturates_normally;
		if (entry_gives(entry, KEY_HELP))
			info.help = entry->help;
	}
	info.unfilled = find_unfilled(catalog, driver, name);
	if (!metric_type_is_counter(info.type))
		info.feeds = FEEDS_NOTHING;
	if (info.type == TYPE_ERRORS)
		info.role = ROLE_FAULT;
	else if (info.feeds != FEEDS_NOTHING)
		info.role = ROLE_TRAFFIC;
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

struct driver_traits catalog_traits(const struct catalog *catalog, const char *driver)
{
	struct driver_traits traits = { 0 };

	for (size_t i = 0; i < catalog->count; i++)
		for (size_t n = 0; n < catalog->layers[i].driver_count; n++)
			if (strcasecmp(catalog->layers[i].drivers[n].name, driver) == 0)
				catalog_driver_overlay(&catalog->layers[i].drivers[n], &traits);
	return traits;
}

bool catalog_has_counter(const struct catalog *catalog, const char *name)
{
	for (const struct catalog_layer *layer = catalog->layers;
	     layer < catalog->layers + catalog->count; layer++)
		for (size_t i = 0; i < layer->entry_count; i++)
			if (layer->entries[i].name && strcasecmp(layer->entries[i].name, name) == 0)
				return true;
	return false;
}

bool catalog_has_driver(const struct catalog *catalog, const char *driver)
{
	for (size_t i = 0; i < catalog->count; i++)
		for (size_t n = 0; n < catalog->layers[i].driver_count; n++)
			if (strcasecmp(catalog->layers[i].drivers[n].name, driver) == 0)
				return true;
	return false;
}

static const char *driver_of(const struct catalog_entry *entry)
{
	return entry->driver ? entry->driver : "";
}

static bool is_first_with_its_name(const struct catalog *catalog, const struct catalog_entry *entry)
{
	for (const struct catalog_layer *layer = catalog->layers;; layer++) {
		for (size_t n = 0; n < layer->entry_count; n++) {
			const struct catalog_entry *other = &layer->entries[n];

			if (other->name && begin_alike(other->name, entry->name) &&
			    strcasecmp(other->name, entry->name) == 0 &&
			    strcasecmp(driver_of(other), driver_of(entry)) == 0)
				return other == entry;
		}
	}
}

void catalog_list(const struct catalog *catalog,
		  void (*visit)(void *arg, const char *driver, const char *name), void *arg)
{
	for (size_t i = 0; i < catalog->count; i++) {
		for (size_t n = 0; n < catalog->layers[i].entry_count; n++) {
			const struct catalog_entry *entry = &catalog->layers[i].entries[n];

			if (entry->name && (i == 0 || is_first_with_its_name(catalog, entry)))
				visit(arg, driver_of(entry), entry->name);
		}
	}
}

bool catalog_match_ethernet(const struct catalog *catalog, const char *driver, const char *string,
			    struct ethernet_match *match)
{
	match->rank = 0;
	for (size_t i = catalog->count; i > 0; i--) {
		const struct ethernet_rows *rows = &catalog->layers[i - 1].ethernet;

		for (size_t n = 0; n < rows->count; n++, match->rank++)
			if (ethernet_row_matches(&rows->items[n], driver, string, match))
				return match->row->family != ETH_NOTHING;
	}
	return false;
}

void catalog_list_ethernet(const struct catalog *catalog,
			   void (*visit)(void *arg, const struct ethernet_row *row), void *arg)
{
	for (size_t i = 0; i < catalog->count; i++)
		for (size_t n = 0; n < catalog->layers[i].ethernet.count; n++)
			visit(arg, &catalog->layers[i].ethernet.items[n]);
}
