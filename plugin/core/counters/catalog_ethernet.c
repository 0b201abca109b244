/* SPDX-License-Identifier: MIT */
#include "catalog_ethernet.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIRECTION_BLANK "{direction}"
#define PRIORITY_BLANK "{priority}"

enum row_key {
	ROW_STRING,
	ROW_SERIES,
	ROW_DRIVER,
	ROW_DIRECTION,
	ROW_PRIORITY,
	ROW_WRAP,
	ROW_OF_QUEUE,
	ROW_KEY_COUNT,
};

static int get_series(struct parser *parser, const config_setting_t *value)
{
	const char *names[] = { [ETH_WITNESS] = "witness", [ETH_NOTHING] = "none" };

	for (size_t i = 0; i < ETH_MAPPED_COUNT; i++)
		names[i] = ethernet_families[i].name;
	return setting_keyword(parser, value, names, ARRAY_SIZE(names));
}

static int set_key(struct parser *parser, void *target, int key, const config_setting_t *value)
{
	struct ethernet_row *row = target;
	int number;

	switch (key) {
	case ROW_STRING:
		return setting_copy_text(parser, value, &row->string);
	case ROW_DRIVER:
		return setting_copy_text(parser, value, &row->driver);
	case ROW_SERIES:
		number = get_series(parser, value);
		row->family = (unsigned int)number;
		break;
	case ROW_DIRECTION:
		number = setting_keyword(parser, value, direction_names, DIRECTION_COUNT);
		row->direction = (unsigned int)number;
		break;
	case ROW_PRIORITY:
		number = config_setting_get_string(value)
				 ? setting_keyword(parser, value, priority_names, PRIORITY_ALL + 1)
				 : setting_number(parser, value, 0, PRIORITY_ALL - 1);
		row->priority = (unsigned int)number;
		break;
	case ROW_WRAP:
		number = setting_number(parser, value, 0, 64);
		row->wrap_bits = (uint8_t)number;
		break;
	default:
		return setting_flag(parser, value, &row->is_of_queue);
	}
	return MIN_OF(number, 0);
}

static bool has_label(const struct ethernet_row *row, const char *key)
{
	return row->family < ETH_MAPPED_COUNT &&
	       family_has_label(&ethernet_families[row->family], key);
}

static bool starts_with(const char *text, const char *blank)
{
	return strncasecmp(text, blank, strlen(blank)) == 0;
}

static int check_label(struct parser *parser, const struct ethernet_row *row, const char *key,
		       const char *blank, bool is_given)
{
	bool has_blank = strcasestr(row->string, blank);

	if (has_label(row, key) && has_blank == is_given)
		return error_set(&parser->cause, "%s needs either %s in the string or the key %s",
				 ethernet_families[row->family].name, blank, key);
	if (!has_label(row, key) && is_given)
		return error_set(&parser->cause, "this series has no %s", key);
	return 0;
}

static int parse_row(struct parser *parser, const config_setting_t *group, struct ethernet_row *row)
{
	static const char *const keys[ROW_KEY_COUNT] = { "string",    "series",	  "driver",
							 "direction", "priority", "wrap",
							 "of_queue" };
	static const struct group_syntax syntax = { keys, ARRAY_SIZE(keys), set_key };
	int given = setting_parse_group(parser, group, &syntax, row);

	if (given < 0)
		return given;
	if (!row->string || !(given & 1 << ROW_SERIES))
		return error_set(&parser->cause, "a row needs a string and a series");
	for (const char *at = strchr(row->string, '{'); at; at = strchr(at + 1, '{'))
		if (!starts_with(at, DIRECTION_BLANK) && !starts_with(at, PRIORITY_BLANK))
			return error_set(&parser->cause, "the only blanks are " DIRECTION_BLANK
							 " and " PRIORITY_BLANK);
	if (check_label(parser, row, "direction", DIRECTION_BLANK, given & 1 << ROW_DIRECTION))
		return -EINVAL;
	return check_label(parser, row, "priority", PRIORITY_BLANK, given & 1 << ROW_PRIORITY);
}

int ethernet_rows_parse(struct parser *parser, const config_setting_t *list,
			struct ethernet_rows *rows)
{
	rows->items = setting_allocate_items(parser, list, sizeof(*rows->items), &rows->count);
	if (!rows->items)
		return -EINVAL;
	for (size_t i = 0; i < rows->count; i++)
		if (parse_row(parser, setting_element(parser, list, i), &rows->items[i]))
			return -EINVAL;
	return 0;
}

void ethernet_rows_release(struct ethernet_rows *rows)
{
	for (size_t i = 0; i < rows->count; i++) {
		free(rows->items[i].string);
		free(rows->items[i].driver);
	}
	free(rows->items);
}

/* Moves @string past the one of @words that it starts with, and gives that one's position. */
static bool take_word(const char **string, const char *const words[], unsigned int count,
		      unsigned int *position)
{
	for (*position = 0; *position < count; ++*position) {
		if (starts_with(*string, words[*position])) {
			*string += strlen(words[*position]);
			return true;
		}
	}
	return false;
}

bool ethernet_row_matches(const struct ethernet_row *row, const char *driver, const char *string,
			  struct ethernet_match *match)
{
	unsigned int direction = row->direction, priority = row->priority;
	const char *template = row->string;
	bool matches = true;

	while (matches && *template) {
		if (*template != '{') {
			matches = strncasecmp(template ++, string++, 1) == 0;
		} else if (starts_with(template, DIRECTION_BLANK)) {
			matches = take_word(&string, direction_names, DIRECTION_COUNT, &direction);
			template += strlen(DIRECTION_BLANK);
		} else {
			matches = take_word(&string, priority_names, PRIORITY_ALL, &priority);
			template += strlen(PRIORITY_BLANK);
		}
	}
	if (!matches || *string || (row->driver && strcasecmp(row->driver, driver) != 0))
		return false;
	match->row = row;
	match->direction = has_label(row, "direction") ? direction : 0;
	match->priority = has_label(row, "priority") ? priority : 0;
	return true;
}
