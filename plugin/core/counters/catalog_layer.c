/* SPDX-License-Identifier: MIT */
#include "catalog_layer.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "catalog_syntax.h"

#define MAX_SCALE 1000000

#define TRAIT(member)                                                  \
	{                                                              \
		offsetof(struct driver_traits, member),                \
			sizeof(((struct driver_traits *)NULL)->member) \
	}

static const struct {
	size_t offset;
	size_t size;
} trait_places[DRIVER_KEY_COUNT] = {
	[DRIVER_KEY_RATE] = TRAIT(rate),
	[DRIVER_KEY_TAKES_RTNL] = TRAIT(port_query_takes_rtnl),
	[DRIVER_KEY_REPRESENTORS] = TRAIT(has_representors),
	[DRIVER_KEY_SHARED_ERRORS] = TRAIT(functions_share_port_errors),
	[DRIVER_KEY_HAS_PMA] = TRAIT(has_pma),
	[DRIVER_KEY_OMNI_PATH] = TRAIT(is_omni_path),
	[DRIVER_KEY_FREEZE_WITNESS] = TRAIT(freeze_witness),
	[DRIVER_KEY_FREEZE_REFERENCE] = TRAIT(freeze_reference),
	[DRIVER_KEY_FREEZE_SPARES] = { offsetof(struct driver_traits, freeze_spares),
				       sizeof(const regex_t *) },
};

static int copy_words(struct parser *parser, const config_setting_t *value, struct word_list *list)
{
	list->words = setting_allocate_items(parser, value, sizeof(*list->words), &list->count);
	if (!list->words)
		return -EINVAL;
	for (size_t i = 0; i < list->count; i++)
		if (setting_copy_text(parser, setting_element(parser, value, i), &list->words[i]))
			return -EINVAL;
	return 0;
}

static int get_scopes(struct parser *parser, const config_setting_t *list)
{
	static const char *const names[] = {
		[SCOPE_PORT] = "port", [SCOPE_DEVICE] = "device", [SCOPE_JOB] = "job"
	};
	const config_setting_t *item;
	int scopes = 0;

	if (!config_setting_is_list(list) && !config_setting_is_array(list))
		return error_set(&parser->cause, "on must be a list between [ and ]");
	for (size_t i = 0; (item = setting_element(parser, list, i)); i++) {
		int scope = setting_keyword(parser, item, names, ARRAY_SIZE(names));

		if (scope < 0)
			return scope;
		scopes |= 1 << scope;
	}
	return scopes;
}

static int copy_pattern(struct parser *parser, const config_setting_t *value,
			struct catalog_pattern **pattern)
{
	const char *text = setting_text(parser, value);

	if (!text)
		return -EINVAL;
	*pattern = catalog_pattern_new(text);
	if (!*pattern)
		return error_set(&parser->cause, "out of memory");
	return parser->is_built_in || catalog_pattern_compile(*pattern, &parser->cause) ? 0
											: -EINVAL;
}

static int set_entry_key(struct parser *parser, void *target, int key,
			 const config_setting_t *value)
{
	static const char *const feeds[] = { "none", "rx_bytes", "tx_bytes", "rx_packets",
					     "tx_packets" };
	static const char *const counted[] = { [COUNTS_OWN] = "own",
					       [COUNTS_REPRESENTED_FUNCTION] =
						       "represented_function",
					       [COUNTS_PHYSICAL_PORT] = "physical_port" };
	struct catalog_entry *entry = target;
	int number;

	switch (key) {
	case KEY_NAME:
		return setting_copy_text(parser, value, &entry->name);
	case KEY_PATTERN:
		return copy_pattern(parser, value, &entry->pattern);
	case KEY_DRIVER:
		return setting_copy_text(parser, value, &entry->driver);
	case KEY_TYPE:
		number = setting_keyword(parser, value, metric_type_names, TYPE_INFO);
		entry->info.type = (enum metric_type)number;
		break;
	case KEY_SCALE:
		number = setting_number(parser, value, 1, MAX_SCALE);
		entry->info.scale = (uint32_t)number;
		break;
	case KEY_WRAP:
		number = setting_number(parser, value, 0, 64);
		entry->info.wrap_bits = (uint8_t)number;
		break;
	case KEY_FEEDS:
		number = setting_keyword(parser, value, feeds, ARRAY_SIZE(feeds));
		entry->info.feeds = FEEDS_NOTHING + number;
		break;
	case KEY_ROLE:
		number = setting_keyword(parser, value, role_names, ROLE_FAULT);
		entry->info.role = (enum role)number;
		break;
	case KEY_BLAME:
		number = setting_keyword(parser, value, blame_names, BLAME_MONITOR + 1);
		entry->info.blame = (enum blame)number;
		break;
	case KEY_ON:
		number = get_scopes(parser, value);
		entry->info.scopes = (uint8_t)number;
		break;
	case KEY_COUNTS:
		number = setting_keyword(parser, value, counted, ARRAY_SIZE(counted));
		entry->info.counts = (enum counted)number;
		break;
	case KEY_SATURATES_NORMALLY:
		return setting_flag(parser, value, &entry->info.saturates_normally);
	default:
		return setting_copy_text(parser, value, &entry->help);
	}
	return MIN_OF(number, 0);
}

static int parse_entry(struct parser *parser, const config_setting_t *group,
		       struct catalog_entry *entry)
{
	static const char *const keys[ENTRY_KEY_COUNT] = { "name",  "pattern", "driver",
							   "type",  "scale",   "wrap",
							   "feeds", "role",    "blame",
							   "on",    "counts",  "saturates_normally",
							   "help" };
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_entry_key };
	int given = setting_parse_group(parser, group, &syntax, entry);

	if (given < 0)
		return given;
	entry->given = (unsigned int)given;
	if (entry_gives(entry, KEY_NAME) == entry_gives(entry, KEY_PATTERN))
		return error_set(&parser->cause, "an entry needs either a name or a pattern");
	if (entry_gives(entry, KEY_TYPE) && !metric_type_is_counter(entry->info.type) &&
	    (entry->info.wrap_bits ||
	     (entry_gives(entry, KEY_FEEDS) && entry->info.feeds != FEEDS_NOTHING)))
		return error_set(&parser->cause, "a gauge can neither wrap nor feed a series");
	return 0;
}

static int set_driver_key(struct parser *parser, void *target, int key,
			  const config_setting_t *value)
{
	static const char *const rates[] = { [RATE_FILE_TRUE] = "true",
					     [RATE_FILE_INFINIBAND_ONLY] = "infiniband_only",
					     [RATE_FILE_FALSE] = "false" };
	struct catalog_driver *driver = target;
	char *name = NULL;
	const char *text;
	int status;

	switch (key) {
	case DRIVER_KEY_NAME:
		return setting_copy_text(parser, value, &driver->name);
	case DRIVER_KEY_BOUND_TO:
		return copy_words(parser, value, &driver->bound_to);
	case DRIVER_KEY_HAS_COUNTERS:
		return copy_words(parser, value, &driver->has_counters);
	case DRIVER_KEY_UNFILLED:
		return copy_words(parser, value, &driver->unfilled);
	case DRIVER_KEY_UNFILLED_ON_ROCE_OR_VF:
		return copy_words(parser, value, &driver->unfilled_on_roce_or_vf);
	case DRIVER_KEY_RATE:
		status = setting_keyword(parser, value, rates, ARRAY_SIZE(rates));
		driver->traits.rate = (enum rate_file)status;
		return MIN_OF(status, 0);
	case DRIVER_KEY_FREEZE_WITNESS:
		status = setting_copy_text(parser, value, &name);
		driver->traits.freeze_witness = name;
		return status;
	case DRIVER_KEY_FREEZE_REFERENCE:
		status = setting_copy_text(parser, value, &name);
		driver->traits.freeze_reference = name;
		return status;
	case DRIVER_KEY_FREEZE_SPARES:
		text = setting_text(parser, value);
		driver->traits.freeze_spares =
			text ? catalog_regex_new(text, &parser->cause) : NULL;
		return driver->traits.freeze_spares ? 0 : -EINVAL;
	default:
		return setting_flag(parser, value,
				    (bool *)((char *)&driver->traits + trait_places[key].offset));
	}
}

void catalog_driver_overlay(const struct catalog_driver *driver, struct driver_traits *traits)
{
	for (enum driver_key key = DRIVER_KEY_RATE; key < DRIVER_KEY_COUNT; key++)
		if (driver_gives(driver, key))
			memcpy((char *)traits + trait_places[key].offset,
			       (const char *)&driver->traits + trait_places[key].offset,
			       trait_places[key].size);
}

static int parse_driver(struct parser *parser, const config_setting_t *group,
			struct catalog_driver *driver)
{
	static const char *const keys[DRIVER_KEY_COUNT] = {
		[DRIVER_KEY_NAME] = "name",
		[DRIVER_KEY_BOUND_TO] = "bound_to",
		[DRIVER_KEY_HAS_COUNTERS] = "has_counters",
		[DRIVER_KEY_UNFILLED] = "unfilled",
		[DRIVER_KEY_UNFILLED_ON_ROCE_OR_VF] = "unfilled_on_roce_or_vf",
		[DRIVER_KEY_RATE] = "rate",
		[DRIVER_KEY_TAKES_RTNL] = "port_query_takes_rtnl",
		[DRIVER_KEY_REPRESENTORS] = "has_representors",
		[DRIVER_KEY_SHARED_ERRORS] = "functions_share_port_errors",
		[DRIVER_KEY_HAS_PMA] = "has_pma",
		[DRIVER_KEY_OMNI_PATH] = "omni_path",
		[DRIVER_KEY_FREEZE_WITNESS] = "freeze_witness",
		[DRIVER_KEY_FREEZE_REFERENCE] = "freeze_reference",
		[DRIVER_KEY_FREEZE_SPARES] = "freeze_spares",
	};
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_driver_key };
	int given = setting_parse_group(parser, group, &syntax, driver);

	if (given < 0)
		return given;
	driver->given = (unsigned int)given;
	if (!driver->traits.freeze_witness != !driver->traits.freeze_reference ||
	    !driver->traits.freeze_witness != !driver->traits.freeze_spares)
		return error_set(&parser->cause,
				 "freeze_witness, freeze_reference and freeze_spares go together");
	return driver->name ? 0 : error_set(&parser->cause, "a driver needs a name");
}

static int set_section(struct parser *parser, void *target, int key, const config_setting_t *list)
{
	struct catalog_layer *layer = target;
	int status;

	if (key == 0) {
		layer->entries = setting_allocate_items(parser, list, sizeof(*layer->entries),
							&layer->entry_count);
		status = layer->entries ? 0 : -EINVAL;
		for (size_t i = 0; status == 0 && i < layer->entry_count; i++)
			status = parse_entry(parser, setting_element(parser, list, i),
					     &layer->entries[i]);
		return status;
	}
	if (key == 2)
		return ethernet_rows_parse(parser, list, &layer->ethernet);
	layer->drivers =
		setting_allocate_items(parser, list, sizeof(*layer->drivers), &layer->driver_count);
	status = layer->drivers ? 0 : -EINVAL;
	for (size_t i = 0; status == 0 && i < layer->driver_count; i++)
		status = parse_driver(parser, setting_element(parser, list, i), &layer->drivers[i]);
	return status;
}

int catalog_layer_parse(struct catalog_layer *layer, const char *text, const char *origin,
			struct error *error)
{
	static const char *const keys[] = { "counters", "drivers", "ethernet" };
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_section };
	struct parser parser = { .is_built_in = text == catalog_builtin_text };
	config_t config;
	int status;

	*layer = (struct catalog_layer){ 0 };
	config_init(&config);
	status = config_text_read(&config, text, &parser.line, &parser.cause);
	if (status == 0)
		status = setting_parse_group(&parser, config_root_setting(&config), &syntax, layer);
	config_destroy(&config);
	if (status >= 0)
		return 0;
	catalog_layer_release(layer);
	return error_set(error, "%s, line %u: %s", origin, parser.line, parser.cause.text);
}

static void release_words(struct word_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->words[i]);
	free(list->words);
}

static void release_driver(struct catalog_driver *driver)
{
	free(driver->name);
	release_words(&driver->bound_to);
	release_words(&driver->has_counters);
	release_words(&driver->unfilled);
	release_words(&driver->unfilled_on_roce_or_vf);
	free((char *)driver->traits.freeze_witness);
	free((char *)driver->traits.freeze_reference);
	catalog_regex_free((regex_t *)driver->traits.freeze_spares);
}

void catalog_layer_release(struct catalog_layer *layer)
{
	for (size_t i = 0; i < layer->entry_count; i++) {
		struct catalog_entry *entry = &layer->entries[i];

		catalog_pattern_free(entry->pattern);
		free(entry->name);
		free(entry->driver);
		free(entry->help);
	}
	free(layer->entries);
	for (size_t i = 0; i < layer->driver_count; i++)
		release_driver(&layer->drivers[i]);
	free(layer->drivers);
	ethernet_rows_release(&layer->ethernet);
}
