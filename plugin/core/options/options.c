/* SPDX-License-Identifier: MIT */
/* Finding an option by its key, and handing it its values. */
#include "core_options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_ARITY 2

static int bind_options(struct options *options, const struct option_spec specs[], size_t count,
			void *settings, struct error *error)
{
	for (const struct option_spec *spec = specs; count--; spec++) {
		options->all[options->count++] = (struct bound_option){ spec, settings, false };
		if (spec->preset && spec->set(settings, &spec->preset, error))
			return -EINVAL;
	}
	return 0;
}

static int set_defaults(struct options *options, struct error *error)
{
	const struct group_table *table = &options->table;
	size_t count = core_option_count;

	for (size_t i = 0; i < table->count; i++)
		count += table->groups[i]->option_count;
	options->all = allocate(count * sizeof(*options->all));
	options->sysfs_root = text_duplicate("/sys");
	if (!options->all || !options->sysfs_root)
		return error_set(error, "out of memory");
	if (bind_options(options, core_options, core_option_count, options, error))
		return -EINVAL;
	for (size_t i = 0; i < table->count; i++) {
		const struct group *group = table->groups[i];

		options->group_interval_ns[i] = group->default_interval_ns;
		options->group_settings[i] = allocate(MAX_OF(group->settings_size, 1));
		if (!options->group_settings[i])
			return error_set(error, "out of memory");
		if (bind_options(options, group->options, group->option_count,
				 options->group_settings[i], error))
			return -EINVAL;
	}
	options->groups = default_groups(table);
	options->catalog = catalog_new(error);
	return options->catalog ? 0 : -EINVAL;
}

struct options *options_new(const struct group_table *table, struct error *error)
{
	struct options *options = allocate(sizeof(*options));

	if (!options) {
		error_set(error, "out of memory");
		return NULL;
	}
	options->table = *table;
	if (set_defaults(options, error) == 0)
		return options;
	options_free(options);
	return NULL;
}

void options_free(struct options *options)
{
	if (!options)
		return;
	for (size_t i = 0; i < options->table.count && options->group_settings[i]; i++) {
		if (options->table.groups[i]->release_settings)
			options->table.groups[i]->release_settings(options->group_settings[i]);
		free(options->group_settings[i]);
	}
	selection_release(&options->ports);
	selection_release(&options->counters);
	for (size_t i = 0; i < options->job_pattern_count; i++) {
		free(options->job_patterns[i].kind);
		regfree(&options->job_patterns[i].regex);
	}
	free(options->job_patterns);
	catalog_free(options->catalog);
	free(options->sysfs_root);
	free(options->all);
	free(options);
}

static char *trimmed_copy(const char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return strndup(text, length);
}

static int set_trimmed(void *settings, const struct option_spec *spec, const char *const values[],
		       size_t count, struct error *error)
{
	char *trimmed[MAX_ARITY] = { NULL };
	int status = 0;

	for (size_t i = 0; i < count; i++) {
		trimmed[i] = trimmed_copy(values[i]);
		if (!trimmed[i])
			status = error_set(error, "out of memory");
	}
	if (status == 0)
		status = spec->set(settings, (const char *const *)trimmed, error);
	for (size_t i = 0; i < count; i++)
		free(trimmed[i]);
	return status;
}

static int set_by_spec(void *settings, const struct option_spec *spec, const char *const values[],
		       size_t count, struct error *error)
{
	size_t step = MAX_OF(spec->arity, 1);

	if (spec->is_switch && count == 0)
		return spec->set(settings, (const char *const[]){ "true" }, error);
	if (count == 0 || (spec->arity && count != spec->arity))
		return error_set(error, "takes %s, but has %zu value%s", spec->arguments, count,
				 count == 1 ? "" : "s");
	for (size_t i = 0; i < count; i += step)
		if (set_trimmed(settings, spec, values + i, step, error))
			return -EINVAL;
	return 0;
}

static struct bound_option *find_option(const struct options *options, const char *key)
{
	for (size_t i = 0; i < options->count; i++)
		if (strcasecmp(key, options->all[i].spec->key) == 0)
			return &options->all[i];
	return NULL;
}

int options_set(struct options *options, const char *key, const char *const values[], size_t count,
		struct error *error)
{
	struct bound_option *option = find_option(options, key);
	char known[sizeof(error->text)] = "";
	struct error cause;

	if (!option) {
		for (size_t i = 0; i < options->count; i++)
			text_list_add(known, sizeof(known), options->all[i].spec->key);
		return error_set(error, "unknown option \"%.100s\"; the options are: %s", key,
				 known);
	}
	option->was_given = true;
	if (set_by_spec(option->settings, option->spec, values, count, &cause))
		return error_set(error, "option %s: %s", option->spec->key, cause.text);
	return 0;
}

bool options_were_given(const struct options *options, const char *key)
{
	const struct bound_option *option = find_option(options, key);

	return option && option->was_given;
}

unsigned int options_group_position(const struct options *options, const struct group *group)
{
	unsigned int position = 0;

	while (options->table.groups[position] != group)
		position++;
	return position;
}

bool options_collect(const struct options *options, const struct group *group)
{
	return options->groups & GROUP_BIT(options_group_position(options, group));
}

const void *options_settings(const struct options *options, const struct group *group)
{
	return options->group_settings[options_group_position(options, group)];
}
