/* SPDX-License-Identifier: MIT */
#include "catalog_syntax.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const config_setting_t *setting_element(struct parser *parser, const config_setting_t *parent,
					size_t index)
{
	const config_setting_t *child = config_setting_get_elem(parent, (unsigned int)index);

	if (child && config_setting_source_line(child))
		parser->line = config_setting_source_line(child);
	return child;
}

int setting_parse_group(struct parser *parser, const config_setting_t *group,
			const struct group_syntax *syntax, void *target)
{
	const config_setting_t *value;
	unsigned int line = parser->line;
	int given = 0;

	if (!config_setting_is_group(group))
		return error_set(&parser->cause, "an entry must stand between { and }");
	for (size_t i = 0; (value = setting_element(parser, group, i)); i++) {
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

const char *setting_text(struct parser *parser, const config_setting_t *value)
{
	const char *text = config_setting_get_string(value);
	const char *key = config_setting_name(value);

	if (text && text[0])
		return text;
	error_set(&parser->cause, "%s must be text in double quotes, and not empty",
		  key ? key : "each item");
	return NULL;
}

int setting_copy_text(struct parser *parser, const config_setting_t *value, char **copy)
{
	const char *text = setting_text(parser, value);

	if (!text)
		return -EINVAL;
	*copy = strdup(text);
	return *copy ? 0 : error_set(&parser->cause, "out of memory");
}

int setting_keyword(struct parser *parser, const config_setting_t *value, const char *const words[],
		    size_t count)
{
	const char *text = setting_text(parser, value);

	return text ? keyword_parse(text, words, count, &parser->cause) : -EINVAL;
}

int setting_number(struct parser *parser, const config_setting_t *value, int least, int most)
{
	int type = config_setting_type(value);
	long long number = config_setting_get_int64(value);

	if ((type == CONFIG_TYPE_INT || type == CONFIG_TYPE_INT64) && number >= least &&
	    number <= most)
		return (int)number;
	return error_set(&parser->cause, "%s must be a whole number from %d to %d, without quotes",
			 config_setting_name(value), least, most);
}

int setting_flag(struct parser *parser, const config_setting_t *value, bool *flag)
{
	if (config_setting_type(value) != CONFIG_TYPE_BOOL)
		return error_set(&parser->cause, "%s must be true or false, without quotes",
				 config_setting_name(value));
	*flag = config_setting_get_bool(value);
	return 0;
}

void *setting_allocate_items(struct parser *parser, const config_setting_t *list, size_t item_size,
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
