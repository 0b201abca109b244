/* SPDX-License-Identifier: MIT */
#include "help.h"

#include <string.h>

#include "option_flags.h"
#include "terminal.h"

#define HELP_COLUMN 32

/* Options that mean something else here than in collectd. */
static const struct {
	const char *key;
	const char *help;
} own_meanings[] = {
	{ "Notify", "While repeating, tells of changes on standard error." },
	{ "Naming", "Takes only rdma, since the other names exist only in collectd." },
	{ "JobMinAge",
	  "Sums jobs that are younger than this as job-other. Unless it is given, the table and doctor show every job, and only the other formats use the default." },
};

static void print_entry(FILE *out, const char *heading, const char *help, const char *preset)
{
	if (strlen(heading) + 4 > HELP_COLUMN)
		fprintf(out, "  %s\n%*s", heading, HELP_COLUMN, "");
	else
		fprintf(out, "  %-*s", HELP_COLUMN - 2, heading);
	if (preset)
		print_wrapped(out, HELP_COLUMN, "%s The default is %s.", help, preset);
	else
		print_wrapped(out, HELP_COLUMN, "%s", help);
}

static void print_own_flag(FILE *out, const struct own_flag *flag)
{
	char heading[64], letter[8] = "";

	if (flag->code < FIRST_CODE_WITHOUT_LETTER)
		text_format(letter, sizeof(letter), "-%c, ", flag->code);
	text_format(heading, sizeof(heading), "%s--%s%s%s", letter, flag->name,
		    flag->value ? " " : "", flag->value ? flag->value : "");
	print_entry(out, heading, flag->help, NULL);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	char heading[128], value[64] = "[=false]";
	const char *help = spec->help;

	for (size_t i = 0; i < ARRAY_SIZE(own_meanings); i++)
		if (strcmp(own_meanings[i].key, spec->key) == 0)
			help = own_meanings[i].help;
	if (!spec->is_switch)
		option_flag_describe(spec, value, sizeof(value));
	text_format(heading, sizeof(heading), "--%s%s%s", spec->flag, spec->is_switch ? "" : " ",
		    value);
	print_entry(out, heading, help, spec->preset);
}

static void print_group(FILE *out, const struct group *group)
{
	char heading[64];

	text_format(heading, sizeof(heading), "%s%s", group->name,
		    group->by_default ? " (default)" : "");
	print_entry(out, heading, group->help, NULL);
}

void print_help(FILE *out, const struct options *options)
{
	fputs("Usage: rdmastat [FLAG...] [INTERVAL [COUNT]]   show what RDMA ports are doing\n"
	      "       rdmastat [FLAG...] --listen ADDRESS:PORT [INTERVAL]   serve Prometheus\n"
	      "       rdmastat [FLAG...] top [INTERVAL]       watch the ports on one screen\n"
	      "       rdmastat [FLAG...] doctor [SECONDS]     say what is wrong, and the fix\n"
	      "       rdmastat [FLAG...] fabric [SECONDS]     list the subnet's bad links\n"
	      "       rdmastat [FLAG...] profile              say what such a node should have\n"
	      "       rdmastat [FLAG...] explain COUNTER...   say what a counter means\n"
	      "       rdmastat [FLAG...] series               list all that can be published\n"
	      "       rdmastat [FLAG...] snapshot DIRECTORY   save a tree for a bug report\n\n"
	      "Flags:\n",
	      out);
	for (const struct own_flag *flag = own_flags; flag->name; flag++)
		print_own_flag(out, flag);
	fputs("\nThe options of the collectd plugin:\n", out);
	for (size_t i = 0; i < options->count; i++)
		print_option(out, options->all[i].spec);
	fputs("\nGroups:\n", out);
	for (size_t i = 0; i < options->table.count; i++)
		print_group(out, options->table.groups[i]);
	fputs("\nFormats: table", out);
	for (size_t i = 0; i < format_count; i++)
		fprintf(out, ", %s", formats[i]->name);
	fputs("\nExample: rdmastat --moved --collect +jobs --expect-rate mlx5_0:1=200 1\n", out);
}
