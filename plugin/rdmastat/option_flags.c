/* SPDX-License-Identifier: MIT */
#include "option_flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void option_flag_describe(const struct option_spec *spec, char *out, size_t size)
{
	int length = (int)strcspn(spec->arguments, " .");

	if (spec->arity == 2)
		text_format(out, size, "%.*s=%s", length, spec->arguments,
			    spec->arguments + length + 1);
	else
		text_format(out, size, "%.*s%s", length, spec->arguments,
			    spec->arity ? "" : "[,...]");
}

/* The core's refusal starts with the option's name in collectd.conf. */
static int set_values(struct options *options, const struct option_spec *spec,
		      const char *const values[], size_t count, struct error *error)
{
	struct error refusal;
	const char *cause;

	if (options_set(options, spec->key, values, count, &refusal) == 0)
		return 0;
	cause = strstr(refusal.text, ": ");
	return error_set(error, "%s", cause ? cause + 2 : refusal.text);
}

static int set_list(struct options *options, const struct option_spec *spec, char *list,
		    struct error *error)
{
	while (list) {
		const char *value = list;
		char *end = list + matcher_list_item_length(list);

		list = *end ? end + 1 : NULL;
		*end = '\0';
		if (set_values(options, spec, &value, 1, error))
			return -EINVAL;
	}
	return 0;
}

/* Either half may be a /regex/ that holds an equals sign. */
static int set_pair(struct options *options, const struct option_spec *spec, char *pair,
		    struct error *error)
{
	char *equals = pair[0] == '/' ? strrchr(pair, '=') : strchr(pair, '=');
	char form[64];

	if (!equals) {
		option_flag_describe(spec, form, sizeof(form));
		return error_set(error, "\"%.100s\" is not of the form %s", pair, form);
	}
	*equals = '\0';
	return set_values(options, spec, (const char *const[]){ pair, equals + 1 }, 2, error);
}

int option_flag_set(struct options *options, const struct option_spec *spec, const char *value,
		    struct error *error)
{
	char *copy;
	int status;

	if (spec->arity == 1) {
		status = set_values(options, spec, &value, value ? 1 : 0, error);
		if (status == 0 && options->naming != NAMING_RDMA) {
			options->naming = NAMING_RDMA;
			return error_set(error, "only collectd has the stock plugin's names");
		}
		return status;
	}
	/* Cutting up argv itself would show in ps. */
	copy = strdup(value);
	if (!copy)
		return error_set(error, "out of memory");
	status = (spec->arity ? set_pair : set_list)(options, spec, copy, error);
	free(copy);
	return status;
}
