/* SPDX-License-Identifier: MIT */
#include "explain.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "naming.h"
#include "text.h"

#define INDENT 14
#define MAX_DRIVERS 64
#define MAX_SUGGESTIONS 5
#define FAR_AWAY 1000
#define DROPPED_HELP "Traced events that found no room in the kernel's table."

/* The catalog's names for what is no driver. */
static const struct {
	const char *driver;
	enum group group;
} pseudo_drivers[] = {
	{ "resources", GROUP_RESOURCES },
	{ "rds", GROUP_RDS },
	{ "cm", GROUP_CM },
};

struct search {
	const struct catalog *catalog;
	const char *wanted;
	/* The catalog's own spelling of it. */
	const char *found;
	bool found_for_all;
	/* The first is "", for every driver. */
	const char *drivers[MAX_DRIVERS];
	size_t driver_count;
	struct {
		const char *name;
		size_t distance;
	} near[MAX_SUGGESTIONS];
};

static enum group group_of(const char *driver, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(pseudo_drivers); i++)
		if (strcmp(driver, pseudo_drivers[i].driver) == 0)
			return pseudo_drivers[i].group;
	return pma_is_field_name(name) ? GROUP_PORT : GROUP_DRIVER;
}

static bool has_family(const struct series *series, const char *wanted)
{
	struct family family;

	family_fill(&family, SUBJECT_PORT, series);
	return strcmp(family.name, wanted) == 0;
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[COUNTER_NAME_SIZE], length = strlen(b);

	if (length >= ARRAY_SIZE(row))
		return FAR_AWAY;
	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced =
				diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[i - 1]));

			diagonal = row[i];
			row[i] = MIN_OF(replaced, MIN_OF(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

/* Keeps the nearest: slips of the finger first, then names that contain the word. */
static void consider(struct search *search, const char *name)
{
	size_t distance = edit_distance(name, search->wanted), length = strlen(search->wanted);
	size_t place = 0;

	if (distance > MIN_OF(length / 3, 3) && (length < 3 || !strcasestr(name, search->wanted)))
		return;
	for (; place < MAX_SUGGESTIONS && search->near[place].name &&
	       search->near[place].distance <= distance;
	     place++)
		if (strcmp(search->near[place].name, name) == 0)
			return;
	if (place == MAX_SUGGESTIONS)
		return;
	memmove(&search->near[place + 1], &search->near[place],
		(MAX_SUGGESTIONS - place - 1) * sizeof(search->near[0]));
	search->near[place].name = name;
	search->near[place].distance = distance;
}

static void visit_entry(void *arg, const char *driver, const char *name)
{
	struct search *search = arg;
	struct series series = { .fixed = NOT_FIXED };
	char reduced[SERIES_NAME_SIZE];
	size_t known = 0;

	while (known < search->driver_count && strcasecmp(search->drivers[known], driver) != 0)
		known++;
	if (known == search->driver_count && known < MAX_DRIVERS)
		search->drivers[search->driver_count++] = driver;

	series.metric = (struct metric){ name, name, "",
					 catalog_describe(search->catalog, driver, name).type,
					 group_of(driver, name) };
	name_reduce(reduced, sizeof(reduced), name, false);
	if (strcasecmp(name, search->wanted) == 0 || strcasecmp(reduced, search->wanted) == 0 ||
	    has_family(&series, search->wanted)) {
		search->found = name;
		search->found_for_all |= !driver[0];
	}
	consider(search, name);
}

#define print_fact(out, label, ...) \
	(fprintf(out, "  %-*s", INDENT - 2, label), print_wrapped(out, INDENT, __VA_ARGS__))

static void print_series(FILE *out, const struct series *series, const char *title)
{
	const struct metric *metric = &series->metric;
	const char *unit = unit_of(series);
	struct family family;

	family_fill(&family, SUBJECT_PORT, series);
	print_wrapped(out, 0, "%s", title);
	print_fact(out, "meaning", "%s", metric->help[0] ? metric->help : "not described");
	print_fact(out, "kind", "%s%s%s%s",
		   metric_type_is_counter(metric->type) ? "counter" : "gauge",
		   metric->type == TYPE_ERRORS ? " of faults" : "", unit[0] ? ", in " : "", unit);
	print_fact(out, "collectd", "%s-%s", metric_type_names[metric->type], metric->series);
	print_fact(out, "prometheus", "%s", family.name);
}

static void print_entry(FILE *out, const char *driver, const char *name, struct counter_info info,
			bool by_pattern)
{
	struct series series = { .fixed = NOT_FIXED };
	enum group group = group_of(driver, name);
	char reduced[SERIES_NAME_SIZE];

	name_reduce(reduced, sizeof(reduced), name, false);
	series.metric = (struct metric){ name, reduced, info.help, info.type, group };
	/* These are published only as the common series. */
	if (group == GROUP_PORT && info.feeds != FEEDS_NOTHING) {
		series.metric = fixed_metrics[info.feeds];
		series.metric.help = info.help;
	}
	print_series(out, &series, name);
	if (group == GROUP_DRIVER || driver[0])
		print_fact(out, group == GROUP_DRIVER || group == GROUP_PORT ? "driver" : "group",
			   "%s", driver[0] ? driver : "any that has it");
	if (by_pattern)
		print_fact(out, "catalog", "not listed by name; a pattern matches it");
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (strcmp(pma_fields[id].name, name) == 0 && pma_fields[id].narrow_bits &&
		    !info.wrap_bits)
			print_fact(out, "width",
				   "stops at the end of %u bits, unless a 64-bit field serves",
				   pma_fields[id].narrow_bits);
	if (info.wrap_bits)
		print_fact(out, "width", "wraps at %u bits; the total carries on", info.wrap_bits);
	if (info.scale != 1)
		print_fact(out, "scale", "the kernel's value times %u", info.scale);
	if (group != GROUP_PORT && info.feeds != FEEDS_NOTHING)
		print_fact(out, "feeds", "%s, on a port without standard counters",
			   fixed_metrics[info.feeds].name);
	fputc('\n', out);
}

static bool same_info(struct counter_info a, struct counter_info b)
{
	return a.type == b.type && a.scale == b.scale && a.wrap_bits == b.wrap_bits &&
	       a.feeds == b.feeds && strcmp(a.help, b.help) == 0;
}

/* Returns how many entries it printed. */
static size_t print_entries(FILE *out, const struct search *search)
{
	const char *name = search->found ? search->found : search->wanted;
	struct counter_info general = catalog_describe(search->catalog, "", name);
	size_t count = 0;

	for (size_t i = 0; i < search->driver_count; i++) {
		const char *driver = search->drivers[i];
		struct counter_info info = catalog_describe(search->catalog, driver, name);
		/* Some drivers have a pattern for any name at all, which says nothing of this one.
		 */
		struct counter_info any = catalog_describe(search->catalog, driver, "?");

		if (!info.listed || (i && same_info(info, general)) ||
		    (i && any.listed && strcmp(info.help, any.help) == 0))
			continue;
		if (i == 0 && search->found && !search->found_for_all)
			continue;
		print_entry(out, driver, name, info, !search->found);
		count++;
	}
	return count;
}

static void run_search(struct search *search, const struct catalog *catalog, const char *wanted)
{
	*search = (struct search){ catalog, wanted, .drivers = { "" }, .driver_count = 1 };
	catalog_list(catalog, visit_entry, search);
	for (size_t i = 0; i < FIXED_METRIC_COUNT; i++)
		consider(search, fixed_metrics[i].name);
}

/* From host/rdma-mlx5_0-port1/errors-symbol_error, leaves the last part. *type is -1 if not given.
 */
static const char *strip_collectd_name(const char *name, int *type)
{
	const char *last = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;

	for (*type = METRIC_TYPE_COUNT - 1; *type >= 0; --*type) {
		size_t length = strlen(metric_type_names[*type]);

		if (strncmp(last, metric_type_names[*type], length) == 0 && last[length] == '-')
			return last + length + 1;
	}
	return name;
}

static size_t print_fixed(FILE *out, const char *name, int type)
{
	size_t count = 0;

	for (int id = 0; id < FIXED_METRIC_COUNT; id++) {
		struct series series = { .metric = fixed_metrics[id], .fixed = id };
		bool is_series = strcasecmp(name, series.metric.series) == 0;
		bool is_name =
			strcasecmp(name, series.metric.name) == 0 || has_family(&series, name);

		if (type < 0 ? !is_series && !is_name
			     : !is_series || type != (int)series.metric.type)
			continue;
		print_series(out, &series, series.metric.name);
		fputc('\n', out);
		count++;
	}
	return count;
}

/* Names that sources put together as they go, and so are in no catalog. */
static bool print_composed(FILE *out, const char *name)
{
	static const struct {
		const char *glob;
		enum metric_type type;
		enum group group;
		const char *help;
	} forms[] = {
		{ "job_qp", TYPE_COUNT, GROUP_JOBS, "The job's queue pairs." },
		{ "job_qp_@(reset|init|rtr|rts|sqd|sqe|err)", TYPE_COUNT, GROUP_JOBS,
		  "The job's queue pairs in this state." },
		{ "job_cq", TYPE_COUNT, GROUP_JOBS, "The job's completion queues." },
		{ "job_mr", TYPE_COUNT, GROUP_JOBS, "The job's memory regions." },
		{ "job_mr_bytes", TYPE_BYTES, GROUP_JOBS,
		  "The lengths of the job's memory regions, added up." },
		{ "connections_*_*", TYPE_COUNT, GROUP_RDS,
		  "RDS connections with this transport and state." },
		{ "mad_@(tx|rx|tx_failed|rx_error)", TYPE_DERIVE, GROUP_MAD,
		  "The sum of the series whose names continue with a class and method, or a status." },
		{ "mad_dropped_events", TYPE_DERIVE, GROUP_MAD, DROPPED_HELP },
		{ "completions_dropped_events", TYPE_DERIVE, GROUP_COMPLETIONS, DROPPED_HELP },
		{ "mad_tx_failed_*", TYPE_ERRORS, GROUP_MAD,
		  "Management datagrams whose send ended with this status." },
		{ "mad_rx_error_*", TYPE_ERRORS, GROUP_MAD,
		  "Replies received with this error status." },
		{ "mad_[rt]x_*_*", TYPE_PACKETS, GROUP_MAD,
		  "Management datagrams with this direction, class and method." },
		{ "*_@(client|server)_failed", TYPE_DERIVE, GROUP_COMPLETIONS,
		  "This kernel user's error completions other than flushes." },
		{ "*_@(client|server)_flushed", TYPE_DERIVE, GROUP_COMPLETIONS,
		  "This kernel user's flushed work requests, as at every disconnect." },
		{ "*_vendor_0x*", TYPE_ERRORS, GROUP_COMPLETIONS,
		  "Failed work requests of a kernel user, by operation, status and the vendor's code." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct series series = { .metric = { name, name, forms[i].help, forms[i].type,
						     forms[i].group },
					 .fixed = NOT_FIXED };

		if (fnmatch(forms[i].glob, name, FNM_EXTMATCH) == 0) {
			print_series(out, &series, name);
			fputc('\n', out);
			return true;
		}
	}
	return false;
}

/* Names that the core makes from a counter's own. */
static bool print_derived(FILE *out, const struct catalog *catalog, const char *name)
{
	static const struct {
		const char *prefix;
		const char *meaning;
	} derived[] = {
		{ "saturated_", "is 1 while this counter is stuck at its ceiling:" },
		{ "job_", "is one job's share of this, summed over the node's devices:" },
	};
	struct search search;

	for (size_t i = 0; i < ARRAY_SIZE(derived); i++) {
		size_t length = strlen(derived[i].prefix);

		if (strncmp(name, derived[i].prefix, length) != 0)
			continue;
		run_search(&search, catalog, name + length);
		if (!search.found)
			return false;
		print_wrapped(out, 0, "%s %s", name, derived[i].meaning);
		fputc('\n', out);
		return print_entries(out, &search);
	}
	return false;
}

int explain(FILE *out, const struct catalog *catalog, const char *typed)
{
	int type;
	const char *name = strip_collectd_name(typed, &type);
	size_t printed = print_fixed(out, name, type);
	char near[MAX_SUGGESTIONS * 64] = "";
	struct search search;

	run_search(&search, catalog, name);
	/* Some drivers have an rx_bytes of their own. */
	if (search.found)
		printed += print_entries(out, &search);
	if (printed || print_composed(out, name) || print_derived(out, catalog, name))
		return 0;
	for (size_t i = 0; i < MAX_SUGGESTIONS && search.near[i].name; i++)
		text_list_add(near, sizeof(near), search.near[i].name);
	if (print_entries(out, &search)) {
		if (near[0])
			print_wrapped(out, 0, "Similar names: %s", near);
		return 0;
	}
	complain("the catalog does not know \"%.100s\"%s%s", typed,
		 near[0] ? "; similar names: " : "", near);
	return -ENOENT;
}
