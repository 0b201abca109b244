/* SPDX-License-Identifier: MIT */
#include "catalog_layer.h"

#include <errno.h>
#include <libconfig.h>
#include <stdlib.h>
#include <string.h>

#include "matcher.h"

#define MAX_SCALE 1000000

struct parser {
	/* Of the setting being read, for a refusal. */
	unsigned int line;
	struct error cause;
};

/* The keys of one kind of group, and what takes their values. */
struct group_syntax {
	const char *const *keys;
	size_t key_count;
	int (*set)(struct parser *parser, void *target, int key, const config_setting_t *value);
};

static const config_setting_t *element(struct parser *parser, const config_setting_t *parent,
				       size_t index)
{
	const config_setting_t *child = config_setting_get_elem(parent, (unsigned int)index);

	if (child && config_setting_source_line(child))
		parser->line = config_setting_source_line(child);
	return child;
}

/* Returns a bit for each key that was given, or a negative errno. */
static int parse_group(struct parser *parser, const config_setting_t *group,
		       const struct group_syntax *syntax, void *target)
{
	const config_setting_t *value;
	unsigned int line = parser->line;
	int given = 0;

	if (!config_setting_is_group(group))
		return error_set(&parser->cause, "an entry must stand between { and }");
	for (size_t i = 0; (value = element(parser, group, i)); i++) {
		int key = keyword_parse(config_setting_name(value), syntax->keys, syntax->key_count,
					&parser->cause);

		if (key < 0)
			return key;
		if (given & (1 << key))
			return error_set(&parser->cause, "%s is given twice", syntax->keys[key]);
		given |= 1 << key;
		if (syntax->set(parser, target, key, value))
			return -EINVAL;
	}
	parser->line = line;
	return given;
}

static const char *get_text(struct parser *parser, const config_setting_t *value)
{
	const char *text = config_setting_get_string(value);
	const char *key = config_setting_name(value);

	if (text && text[0])
		return text;
	error_set(&parser->cause, "%s must be text in double quotes, and not empty",
		  key ? key : "each item");
	return NULL;
}

static int copy_text(struct parser *parser, const config_setting_t *value, char **copy)
{
	const char *text = get_text(parser, value);

	if (!text)
		return -EINVAL;
	*copy = strdup(text);
	return *copy ? 0 : error_set(&parser->cause, "out of memory");
}

static int get_keyword(struct parser *parser, const config_setting_t *value,
		       const char *const words[], size_t count)
{
	const char *text = get_text(parser, value);

	return text ? keyword_parse(text, words, count, &parser->cause) : -EINVAL;
}

static int get_number(struct parser *parser, const config_setting_t *value, int least, int most)
{
	int type = config_setting_type(value);
	long long number = config_setting_get_int64(value);

	if ((type == CONFIG_TYPE_INT || type == CONFIG_TYPE_INT64) && number >= least &&
	    number <= most)
		return (int)number;
	return error_set(&parser->cause, "%s must be a whole number from %d to %d, without quotes",
			 config_setting_name(value), least, most);
}

/* Zeroed room for the items of a list or an array, or NULL. */
static void *allocate_items(struct parser *parser, const config_setting_t *list, size_t item_size,
			    size_t *count)
{
	void *items;

	if (!config_setting_is_list(list) && !config_setting_is_array(list)) {
		error_set(&parser->cause, "%s must be a list between ( and )",
			  config_setting_name(list));
		return NULL;
	}
	items = calloc((size_t)config_setting_length(list) + 1, item_size);
	if (items)
		*count = (size_t)config_setting_length(list);
	else
		error_set(&parser->cause, "out of memory");
	return items;
}

static int copy_words(struct parser *parser, const config_setting_t *value, struct word_list *list)
{
	list->words = allocate_items(parser, value, sizeof(*list->words), &list->count);
	if (!list->words)
		return -EINVAL;
	for (size_t i = 0; i < list->count; i++)
		if (copy_text(parser, element(parser, value, i), &list->words[i]))
			return -EINVAL;
	return 0;
}

static int compile_pattern(struct parser *parser, const config_setting_t *value, regex_t **pattern)
{
	const char *text = get_text(parser, value);
	regex_t *regex;

	if (!text)
		return -EINVAL;
	regex = malloc(sizeof(*regex));
	if (!regex)
		return error_set(&parser->cause, "out of memory");
	/* Options put slashes around an expression, so people do here. */
	if ((text[0] == '/' ? regex_option_compile : pattern_compile)(
		    regex, text, REG_ICASE | REG_NOSUB, &parser->cause)) {
		free(regex);
		return -EINVAL;
	}
	*pattern = regex;
	return 0;
}

static int set_entry_key(struct parser *parser, void *target, int key,
			 const config_setting_t *value)
{
	static const char *const feeds[] = { "none", "rx_bytes", "tx_bytes", "rx_packets",
					     "tx_packets" };
	struct catalog_entry *entry = target;
	int number;

	switch (key) {
	case KEY_NAME:
		return copy_text(parser, value, &entry->name);
	case KEY_PATTERN:
		return compile_pattern(parser, value, &entry->pattern);
	case KEY_DRIVER:
		return copy_text(parser, value, &entry->driver);
	case KEY_TYPE:
		number = get_keyword(parser, value, metric_type_names, METRIC_TYPE_COUNT);
		entry->info.type = (enum metric_type)number;
		break;
	case KEY_SCALE:
		number = get_number(parser, value, 1, MAX_SCALE);
		entry->info.scale = (uint32_t)number;
		break;
	case KEY_WRAP:
		number = get_number(parser, value, 0, 64);
		entry->info.wrap_bits = (uint8_t)number;
		break;
	case KEY_FEEDS:
		number = get_keyword(parser, value, feeds, ARRAY_SIZE(feeds));
		entry->info.feeds = FEEDS_NOTHING + number;
		break;
	default:
		return copy_text(parser, value, &entry->help);
	}
	return MIN_OF(number, 0);
}

static int parse_entry(struct parser *parser, const config_setting_t *group,
		       struct catalog_entry *entry)
{
	static const char *const keys[ENTRY_KEY_COUNT] = { "name",  "pattern", "driver", "type",
							   "scale", "wrap",    "feeds",	 "help" };
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_entry_key };
	int given = parse_group(parser, group, &syntax, entry);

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
	struct catalog_driver *driver = target;

	if (key == 0)
		return copy_text(parser, value, &driver->name);
	return copy_words(parser, value, key == 1 ? &driver->bound_to : &driver->has_counters);
}

static int parse_driver(struct parser *parser, const config_setting_t *group,
			struct catalog_driver *driver)
{
	static const char *const keys[] = { "name", "bound_to", "has_counters" };
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_driver_key };

	if (parse_group(parser, group, &syntax, driver) < 0)
		return -EINVAL;
	return driver->name ? 0 : error_set(&parser->cause, "a driver needs a name");
}

static int set_section(struct parser *parser, void *target, int key, const config_setting_t *list)
{
	struct catalog_layer *layer = target;
	int status;

	if (key == 0) {
		layer->entries =
			allocate_items(parser, list, sizeof(*layer->entries), &layer->entry_count);
		status = layer->entries ? 0 : -EINVAL;
		for (size_t i = 0; status == 0 && i < layer->entry_count; i++)
			status = parse_entry(parser, element(parser, list, i), &layer->entries[i]);
		return status;
	}
	layer->drivers =
		allocate_items(parser, list, sizeof(*layer->drivers), &layer->driver_count);
	status = layer->drivers ? 0 : -EINVAL;
	for (size_t i = 0; status == 0 && i < layer->driver_count; i++)
		status = parse_driver(parser, element(parser, list, i), &layer->drivers[i]);
	return status;
}

/* libconfig exits the process when an included file cannot be read, as a directory cannot. */
static int refuse_includes(struct parser *parser, const char *text)
{
	for (parser->line = 1; *text; parser->line++) {
		text += strspn(text, " \t");
		if (strncmp(text, "@include", strlen("@include")) == 0)
			return error_set(&parser->cause,
					 "@include is not supported; repeat the Catalog option");
		text += strcspn(text, "\n");
		text += *text == '\n';
	}
	return 0;
}

int catalog_layer_parse(struct catalog_layer *layer, const char *text, const char *origin,
			struct error *error)
{
	static const char *const keys[] = { "counters", "drivers" };
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_section };
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct parser parser;
	char *terminated;
	config_t config;
	int status;

	*layer = (struct catalog_layer){ 0 };
	if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
		text += strlen(byte_order_mark);
	/* To libconfig 1.5, a comment on a last line that does not end is a syntax error. */
	terminated = malloc(strlen(text) + 2);
	if (!terminated)
		return error_set(error, "%s: out of memory", origin);
	text_format(terminated, strlen(text) + 2, "%s\n", text);
	/* With carriage returns alone, a first comment would swallow the file. */
	for (char *at = terminated; (at = strchr(at, '\r')); at++)
		*at = at[1] == '\n' ? ' ' : '\n';

	config_init(&config);
	status = refuse_includes(&parser, terminated);
	if (status == 0 && config_read_string(&config, terminated) != CONFIG_TRUE) {
		parser.line = (unsigned int)config_error_line(&config);
		status = error_set(&parser.cause, "%s", config_error_text(&config));
	}
	if (status == 0)
		status = parse_group(&parser, config_root_setting(&config), &syntax, layer);
	config_destroy(&config);
	free(terminated);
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

void catalog_layer_release(struct catalog_layer *layer)
{
	for (size_t i = 0; i < layer->entry_count; i++) {
		struct catalog_entry *entry = &layer->entries[i];

		if (entry->pattern)
			regfree(entry->pattern);
		free(entry->pattern);
		free(entry->name);
		free(entry->driver);
		free(entry->help);
	}
	free(layer->entries);
	for (size_t i = 0; i < layer->driver_count; i++) {
		free(layer->drivers[i].name);
		release_words(&layer->drivers[i].bound_to);
		release_words(&layer->drivers[i].has_counters);
	}
	free(layer->drivers);
}
