/* SPDX-License-Identifier: MIT */
/* The values and groups of a catalog file. Each function puts its refusal in the parser. */
#pragma once

#include "config_text.h"

struct parser {
	/* The tests have checked its patterns. */
	bool is_built_in;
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

const config_setting_t *setting_element(struct parser *parser, const config_setting_t *parent,
					size_t index);
/* Returns a bit for each key that was given, or a negative errno. */
int setting_parse_group(struct parser *parser, const config_setting_t *group,
			const struct group_syntax *syntax, void *target);
const char *setting_text(struct parser *parser, const config_setting_t *value);
int setting_copy_text(struct parser *parser, const config_setting_t *value, char **copy);
int setting_keyword(struct parser *parser, const config_setting_t *value, const char *const words[],
		    size_t count);
int setting_number(struct parser *parser, const config_setting_t *value, int least, int most);
int setting_flag(struct parser *parser, const config_setting_t *value, bool *flag);
/* Zeroed room for the items of a list or an array, or NULL. */
void *setting_allocate_items(struct parser *parser, const config_setting_t *list, size_t item_size,
			     size_t *count);
