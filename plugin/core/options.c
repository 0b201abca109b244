/* SPDX-License-Identifier: MIT */
#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "bounds.h"
#include "names.h"

#define DEFAULT_GROUPS                                                                  \
	(GROUP_BIT(GROUP_PORT) | GROUP_BIT(GROUP_DRIVER) | GROUP_BIT(GROUP_RESOURCES) | \
	 GROUP_BIT(GROUP_RDS))
#define DEFAULT_MAX_JOBS 64
#define DEFAULT_JOB_MIN_AGE_NS (60 * NS_PER_SECOND)
#define MAX_ARITY 2
#define MAX_JOB_KIND_LENGTH 31
#define ONE_DAY 86400

struct number_range {
	double least;
	double most;
	/* The result is the number times this; with 1 it has to be whole. */
	uint64_t scale;
	const char *unit;
};

static int parse_number(const char *text, struct number_range range, uint64_t *result,
			struct error *error)
{
	char *end;
	double number = strtod(text, &end);
	bool in_range = number >= range.least && number <= range.most;

	if (end == text || *end || !in_range ||
	    (range.scale == 1 && number != (double)(uint64_t)number))
		return error_set(error, "\"%.100s\" is not a number of %s from %g to %g", text,
				 range.unit, range.least, range.most);
	*result = (uint64_t)(2 * number * (double)range.scale + 1) / 2;
	return 0;
}

static int parse_switch(const char *text, bool *result, struct error *error)
{
	static const char *const words[] = { "true", "false", "yes", "no", "on", "off" };
	int word = keyword_parse(text, words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	*result = word % 2 == 0;
	return 0;
}

static int set_port(struct options *options, const char *const values[], struct error *error)
{
	return selection_add(&options->ports, values[0], error);
}

static int set_ignore_ports(struct options *options, const char *const values[],
			    struct error *error)
{
	return parse_switch(values[0], &options->ports.inverted, error);
}

static int set_counter(struct options *options, const char *const values[], struct error *error)
{
	return selection_add(&options->counters, values[0], error);
}

static int set_ignore_counters(struct options *options, const char *const values[],
			       struct error *error)
{
	return parse_switch(values[0], &options->counters.inverted, error);
}

static int set_virtual_functions(struct options *options, const char *const values[],
				 struct error *error)
{
	static const char *const words[] = { "traffic", "all", "none" };
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	options->virtual_functions = (enum virtual_functions)word;
	return 0;
}

static int set_collect(struct options *options, const char *const values[], struct error *error)
{
	bool adds = values[0][0] == '+';
	int group = keyword_parse(values[0] + adds, group_names, GROUP_COUNT, error);

	if (group < 0)
		return group;
	options->groups_named |= GROUP_BIT(group);
	options->default_groups_replaced |= !adds;
	options->groups =
		options->groups_named | (options->default_groups_replaced ? 0 : DEFAULT_GROUPS);
	return 0;
}

static int set_collect_interval(struct options *options, const char *const values[],
				struct error *error)
{
	int group = keyword_parse(values[0], group_names, GROUP_COUNT, error);

	if (group < 0)
		return group;
	return parse_number(values[1],
			    (struct number_range){ 0.001, ONE_DAY, NS_PER_SECOND, "seconds" },
			    &options->group_interval_ns[group], error);
}

static int set_source(struct options *options, const char *const values[], struct error *error)
{
	static const char *const words[] = { "auto", "mad", "sysfs" };
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	options->source = (enum source_choice)word;
	return 0;
}

static int set_expected_rate(struct options *options, const char *const values[],
			     struct error *error)
{
	struct expected_rate *rates, *rate;

	rates = reallocarray(options->expected_rates, options->expected_rate_count + 1,
			     sizeof(*rates));
	if (!rates)
		return error_set(error, "out of memory");
	options->expected_rates = rates;
	rate = &rates[options->expected_rate_count];
	if (parse_number(values[1], (struct number_range){ 0.1, 100000, 1000000000, "Gb/s" },
			 &rate->bits_per_second, error) ||
	    matcher_init(&rate->port, values[0], error))
		return -EINVAL;
	options->expected_rate_count++;
	return 0;
}

static int set_optional_counter(struct options *options, const char *const values[],
				struct error *error)
{
	return selection_add(&options->optional_counters,
			     strcmp(values[0], "*") == 0 ? "/.*/" : values[0], error);
}

static int set_max_jobs(struct options *options, const char *const values[], struct error *error)
{
	uint64_t count = 0;

	if (parse_number(values[0], (struct number_range){ 0, 100000, 1, "whole jobs" }, &count,
			 error))
		return -EINVAL;
	options->max_jobs = (unsigned int)count;
	return 0;
}

static int set_job_min_age(struct options *options, const char *const values[], struct error *error)
{
	return parse_number(values[0],
			    (struct number_range){ 0, ONE_DAY, NS_PER_SECOND, "seconds" },
			    &options->job_min_age_ns, error);
}

static int set_job_pattern(struct options *options, const char *const values[], struct error *error)
{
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

static int set_clear_saturating(struct options *options, const char *const values[],
				struct error *error)
{
	return parse_switch(values[0], &options->clear_saturating, error);
}

static int set_notify(struct options *options, const char *const values[], struct error *error)
{
	return parse_switch(values[0], &options->notify, error);
}

static int set_naming(struct options *options, const char *const values[], struct error *error)
{
	static const char *const words[] = { "rdma", "infiniband", "both" };
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	options->naming = (enum naming)word;
	return 0;
}

static int set_catalog(struct options *options, const char *const values[], struct error *error)
{
	return catalog_add_file(options->catalog, values[0], error);
}

/* Made absolute now, because collectd changes its directory after reading the options. */
static int set_sysfs_root(struct options *options, const char *const values[], struct error *error)
{
	char *root = realpath(values[0], NULL);
	struct stat status;

	if (!root)
		return error_set(error, "\"%.300s\": %s", values[0], errno_text(-errno));
	if (stat(root, &status) || !S_ISDIR(status.st_mode)) {
		free(root);
		return error_set(error, "\"%.300s\" is not a directory", values[0]);
	}
	free(options->sysfs_root);
	options->sysfs_root = root;
	return 0;
}

const struct option_spec option_specs[] = {
	{ "Port", "port", "PORT...", "Select ports, each as device:port, device or /regex/.", 0,
	  false, set_port },
	{ "IgnoreSelected", "ignore-selected", "true|false",
	  "Read all ports except the selected ones.", 1, true, set_ignore_ports },
	{ "Counter", "counter", "NAME...", "Select series, each by name or /regex/.", 0, false,
	  set_counter },
	{ "IgnoreSelectedCounters", "ignore-selected-counters", "true|false",
	  "Report all series except the selected ones.", 1, true, set_ignore_counters },
	{ "VirtualFunctions", "virtual-functions", "traffic|all|none",
	  "How much to report for virtual functions.", 1, false, set_virtual_functions },
	{ "Collect", "collect", "GROUP...",
	  "Collect these groups instead of the defaults, or as well with +GROUP.", 0, false,
	  set_collect },
	{ "CollectInterval", "collect-interval", "GROUP SECONDS", "Read a group less often.", 2,
	  false, set_collect_interval },
	{ "PortCounterSource", "port-counter-source", "auto|mad|sysfs",
	  "Where to read port counters.", 1, false, set_source },
	{ "ExpectRate", "expect-rate", "PORT GBPS",
	  "Call a link degraded when it is slower than this.", 2, false, set_expected_rate },
	{ "OptionalCounter", "optional-counter", "NAME...",
	  "Switch optional counters on while running; * for all.", 0, false, set_optional_counter },
	{ "MaxJobs", "max-jobs", "COUNT", "Sum jobs beyond this many as one.", 1, false,
	  set_max_jobs },
	{ "JobMinAge", "job-min-age", "SECONDS", "Sum jobs younger than this as one.", 1, false,
	  set_job_min_age },
	{ "JobPattern", "job-pattern", "KIND /REGEX/",
	  "Take a job's id from its cgroup path by this rule.", 2, false, set_job_pattern },
	{ "ClearSaturating", "clear-saturating", "true|false",
	  "Clear narrow port counters that are past half their range.", 1, true,
	  set_clear_saturating },
	{ "Notify", "notify", "true|false", "Send notifications on changes.", 1, true, set_notify },
	{ "Naming", "naming", "rdma|infiniband|both",
	  "Publish port series under our names, the stock plugin's, or both.", 1, false,
	  set_naming },
	{ "Catalog", "catalog", "FILE", "Lay a site's counter descriptions over the built-in ones.",
	  1, false, set_catalog },
	{ "SysfsRoot", "sysfs-root", "DIRECTORY", "Read sysfs, or a saved copy of it, here.", 1,
	  false, set_sysfs_root },
};
const size_t option_spec_count = ARRAY_SIZE(option_specs);

struct options *options_new(struct error *error)
{
	struct options *options = calloc(1, sizeof(*options));

	if (options)
		options->sysfs_root = strdup("/sys");
	if (!options || !options->sysfs_root) {
		free(options);
		error_set(error, "out of memory");
		return NULL;
	}
	options->groups = DEFAULT_GROUPS;
	options->max_jobs = DEFAULT_MAX_JOBS;
	options->job_min_age_ns = DEFAULT_JOB_MIN_AGE_NS;
	options->notify = true;
	options->catalog = catalog_new(error);
	if (options->catalog)
		return options;
	options_free(options);
	return NULL;
}

void options_free(struct options *options)
{
	if (!options)
		return;
	selection_release(&options->ports);
	selection_release(&options->counters);
	selection_release(&options->optional_counters);
	for (size_t i = 0; i < options->expected_rate_count; i++)
		matcher_release(&options->expected_rates[i].port);
	free(options->expected_rates);
	for (size_t i = 0; i < options->job_pattern_count; i++) {
		free(options->job_patterns[i].kind);
		regfree(&options->job_patterns[i].regex);
	}
	free(options->job_patterns);
	catalog_free(options->catalog);
	free(options->sysfs_root);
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

static int set_trimmed(struct options *options, const struct option_spec *spec,
		       const char *const values[], size_t count, struct error *error)
{
	char *trimmed[MAX_ARITY] = { NULL };
	int status = 0;

	for (size_t i = 0; i < count; i++) {
		trimmed[i] = trimmed_copy(values[i]);
		if (!trimmed[i])
			status = error_set(error, "out of memory");
	}
	if (status == 0)
		status = spec->set(options, (const char *const *)trimmed, error);
	for (size_t i = 0; i < count; i++)
		free(trimmed[i]);
	return status;
}

static int set_by_spec(struct options *options, const struct option_spec *spec,
		       const char *const values[], size_t count, struct error *error)
{
	size_t step = MAX_OF(spec->arity, 1);

	if (spec->is_switch && count == 0)
		return spec->set(options, (const char *const[]){ "true" }, error);
	if (count == 0 || (spec->arity && count != spec->arity))
		return error_set(error, "takes %s, but has %zu value%s", spec->arguments, count,
				 count == 1 ? "" : "s");
	for (size_t i = 0; i < count; i += step)
		if (set_trimmed(options, spec, values + i, step, error))
			return -EINVAL;
	return 0;
}

int options_set(struct options *options, const char *key, const char *const values[], size_t count,
		struct error *error)
{
	char known[320] = "";
	struct error cause;

	for (const struct option_spec *spec = option_specs; spec < option_specs + option_spec_count;
	     spec++) {
		if (strcasecmp(key, spec->key) == 0)
			return set_by_spec(options, spec, values, count, &cause)
				       ? error_set(error, "option %s: %s", spec->key, cause.text)
				       : 0;
		text_list_add(known, sizeof(known), spec->key);
	}
	return error_set(error, "unknown option \"%.100s\"; the options are: %s", key, known);
}

static bool matches_port(const struct matcher *matcher, const char *device, unsigned int port)
{
	char name[DEVICE_NAME_SIZE + 16];

	text_format(name, sizeof(name), "%s:%u", device, port);
	/* As in the stock plugin, an expression sees only device:port. */
	return matcher_matches(matcher, name) ||
	       (!matcher->is_regex && matcher_matches(matcher, device));
}

bool options_select_port(const struct options *options, const char *device, unsigned int port)
{
	for (size_t i = 0; i < options->ports.count; i++)
		if (matches_port(&options->ports.matchers[i], device, port))
			return !options->ports.inverted;
	return options->ports.inverted || options->ports.count == 0;
}

bool options_select_metric(const struct options *options, const struct metric *metric,
			   const char *alias)
{
	char typed[SERIES_NAME_SIZE + 16];
	const char *const names[] = { metric->name, metric->series, typed, alias };

	if (options->counters.count == 0)
		return true;
	text_format(typed, sizeof(typed), "%s-%s", metric_type_names[metric->type], metric->series);
	return selection_admits(&options->counters, names, ARRAY_SIZE(names));
}

uint64_t options_expected_rate(const struct options *options, const char *device, unsigned int port)
{
	for (size_t i = options->expected_rate_count; i > 0; i--)
		if (matches_port(&options->expected_rates[i - 1].port, device, port))
			return options->expected_rates[i - 1].bits_per_second;
	return 0;
}
