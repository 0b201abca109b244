/* SPDX-License-Identifier: MIT */
#include "core_options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "saved_tree.h"

#define MAX_JOB_KIND_LENGTH 31

static int set_port(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;

	return selection_add(&options->ports, values[0], error);
}

static int set_ignore_ports(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;

	return option_parse_switch(values[0], &options->ports.inverted, error);
}

static int set_counter(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;

	return selection_add(&options->counters, values[0], error);
}

static int set_ignore_counters(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;

	return option_parse_switch(values[0], &options->counters.inverted, error);
}

static int set_virtual_functions(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;
	static const char *const words[] = { "traffic", "all", "none" };
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	options->virtual_functions = (enum virtual_functions)word;
	return 0;
}

static int set_device_name(void *settings, const char *const values[], struct error *error)
{
	static const char *const words[] = { "kernel", "pci", "guid", "netdev" };
	struct options *options = settings;
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	options->device_naming = (enum device_naming)word;
	return 0;
}

uint32_t default_groups(const struct group_table *table)
{
	uint32_t groups = 0;

	for (size_t i = 0; i < table->count; i++)
		groups |= table->groups[i]->by_default ? GROUP_BIT(i) : 0;
	return groups;
}

static int parse_group(const struct group_table *table, const char *name, struct error *error)
{
	const char *names[MAX_GROUPS];

	for (size_t i = 0; i < table->count; i++)
		names[i] = table->groups[i]->name;
	return keyword_parse(name, names, table->count, error);
}

static int set_collect(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;
	bool adds = values[0][0] == '+';
	int group = parse_group(&options->table, values[0] + adds, error);

	if (group < 0)
		return group;
	options->groups_named |= GROUP_BIT(group);
	options->default_groups_replaced |= !adds;
	options->groups = options->groups_named |
			  (options->default_groups_replaced ? 0 : default_groups(&options->table));
	return 0;
}

static int set_collect_interval(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;
	int group = parse_group(&options->table, values[0], error);

	if (group < 0)
		return group;
	return option_parse_number(values[1], SECONDS_FROM(0.001),
				   &options->group_interval_ns[group], error);
}

static int set_job_pattern(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;
	const char *kind = values[0];
	struct job_pattern *patterns, *pattern;

	if (!kind[0] || strlen(kind) > MAX_JOB_KIND_LENGTH || !name_is_plain(kind))
		return error_set(
			error, "the kind \"%.100s\" must be 1 to %d letters, digits or underscores",
			kind, MAX_JOB_KIND_LENGTH);
	patterns = reallocarray(options->job_patterns, options->job_pattern_count + 1,
				sizeof(*patterns));
	if (!patterns)
		return error_set(error, "out of memory");
	options->job_patterns = patterns;
	pattern = &patterns[options->job_pattern_count];
	if (regex_option_compile(&pattern->regex, values[1], 0, error))
		return -EINVAL;
	pattern->kind = strdup(kind);
	if (!pattern->kind) {
		regfree(&pattern->regex);
		return error_set(error, "out of memory");
	}
	options->job_pattern_count++;
	return 0;
}

static int set_notify(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;

	return option_parse_switch(values[0], &options->notify, error);
}

static int set_naming(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;
	static const char *const words[] = { "rdma", "infiniband", "both" };
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	options->naming = (enum naming)word;
	return 0;
}

static int set_catalog(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;

	return catalog_add_file(options->catalog, values[0], error);
}

/* Made absolute now, because collectd changes its directory after reading the options. */
static int set_sysfs_root(void *settings, const char *const values[], struct error *error)
{
	struct options *options = settings;
	char found[PATH_MAX], *root;

	if (saved_tree_find_root(values[0], found, error))
		return -EINVAL;
	root = text_duplicate(found);
	if (!root)
		return error_set(error, "out of memory");
	free(options->sysfs_root);
	options->sysfs_root = root;
	return 0;
}

const struct option_spec core_options[] = {
	{
		.key = "Port",
		.flag = "port",
		.arguments = "PORT...",
		.help = "Reads only these ports. Each is device:port, a device, or a /regex/ that is tried on device:port.",
		.set = set_port,
	},
	{
		.key = "IgnoreSelected",
		.flag = "ignore-selected",
		.arguments = "true|false",
		.help = "Reads all ports except the selected ones.",
		.preset = "false",
		.arity = 1,
		.is_switch = true,
		.set = set_ignore_ports,
	},
	{
		.key = "Counter",
		.flag = "counter",
		.arguments = "NAME...",
		.help = "Reports only these series, each given by name or by /regex/.",
		.set = set_counter,
	},
	{
		.key = "IgnoreSelectedCounters",
		.flag = "ignore-selected-counters",
		.arguments = "true|false",
		.help = "Reports all series except the selected ones.",
		.preset = "false",
		.arity = 1,
		.is_switch = true,
		.set = set_ignore_counters,
	},
	{
		.key = "VirtualFunctions",
		.flag = "virtual-functions",
		.arguments = "traffic|all|none",
		.help = "Says how much to report for a virtual function whose physical function is on this host. With traffic, that is its state and the four traffic series.",
		.preset = "traffic",
		.arity = 1,
		.set = set_virtual_functions,
	},
	{
		.key = "DeviceName",
		.flag = "device-name",
		.arguments = "kernel|pci|guid|netdev",
		.help = "Says what names a device in series and messages. The kernel's name is used where the chosen one is missing or shared, and ports can be selected by either.",
		.preset = "kernel",
		.arity = 1,
		.set = set_device_name,
	},
	{
		.key = "Collect",
		.flag = "collect",
		.arguments = "GROUP...",
		.help = "Collects these groups instead of the default ones. A group written as +GROUP is added to them.",
		.set = set_collect,
	},
	{
		.key = "CollectInterval",
		.flag = "collect-interval",
		.arguments = "GROUP SECONDS",
		.help = "Reads a group this often, rounded to a multiple of the interval, and at most once in each.",
		.arity = 2,
		.set = set_collect_interval,
	},
	{
		.key = "JobPattern",
		.flag = "job-pattern",
		.arguments = "KIND /REGEX/",
		.help = "Finds jobs of this kind in cgroup paths, before the built-in rules. The first group of the expression, or else its whole match, is the job's id. Begin it with ^, so that it matches only where the scheduler makes its cgroups.",
		.arity = 2,
		.set = set_job_pattern,
	},
	{
		.key = "Notify",
		.flag = "notify",
		.arguments = "true|false",
		.help = "Sends a notification when a link, counter or device changes for better or worse.",
		.preset = "true",
		.arity = 1,
		.is_switch = true,
		.set = set_notify,
	},
	{
		.key = "Naming",
		.flag = "naming",
		.arguments = "rdma|infiniband|both",
		.help = "Publishes the group port under our names, under those of collectd's own infiniband plugin, or under both.",
		.preset = "rdma",
		.arity = 1,
		.set = set_naming,
	},
	{
		.key = "Catalog",
		.flag = "catalog",
		.arguments = "FILE",
		.help = "Lays a site's counter descriptions over the built-in ones, and over any earlier file.",
		.arity = 1,
		.set = set_catalog,
	},
	{
		.key = "SysfsRoot",
		.flag = "sysfs-root",
		.arguments = "DIRECTORY",
		.help = "Reads sysfs here instead of in /sys. A directory that is not a sysfs mount is a saved tree, of which only the files are read.",
		.arity = 1,
		.set = set_sysfs_root,
	},
};
const size_t core_option_count = ARRAY_SIZE(core_options);
