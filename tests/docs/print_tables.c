/* SPDX-License-Identifier: MIT */
/* Prints a line for each option and each group, with tabs between its fields. */
#include <stdio.h>
#include <stdlib.h>

#include "groups.h"
#include "options.h"

static void print_option(const struct option_spec *spec)
{
	printf("option\t%s\t%s\t%s\t%s\t%s\n", spec->key, spec->flag, spec->arguments,
	       spec->preset ? spec->preset : "", spec->help);
}

static void print_group(const struct group *group)
{
	printf("group\t%s\t%s\t%g\t%g\t%s\n", group->name, group->by_default ? "on" : "off",
	       (double)group->default_interval_ns / (double)NS_PER_SECOND,
	       (double)group->budget_ns / (double)NS_PER_SECOND, group->help);
}

int main(void)
{
	struct error error;
	struct options *options = options_new(&builtin_groups, &error);

	if (!options) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < options->count; i++)
		print_option(options->all[i].spec);
	for (size_t i = 0; i < options->table.count; i++)
		print_group(options->table.groups[i]);
	options_free(options);
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
