/* SPDX-License-Identifier: MIT */
#include "counter_set.h"

#include <stdlib.h>
#include <string.h>

#define DRIVER_PREFIX "hw_"
/* The longest prefix in use, with room to spare. */
#define MAX_PREFIX_LENGTH 16
/* An underscore and a hash, should the name collide. */
#define SERIES_GROWTH 9

/* Whether a driver's name would make a series that the port or device has already. */
static bool is_taken(const char *name)
{
	static const char *const resources[] = { "pd", "cq", "qp", "cm_id", "mr", "ctx", "srq" };
	char reduced[SERIES_NAME_SIZE];

	name_reduce(reduced, sizeof(reduced), name, false);
	for (size_t i = 0; i < FIXED_METRIC_COUNT; i++)
		if (fixed_metrics[i].group == GROUP_PORT &&
		    strcmp(reduced, fixed_metrics[i].series) == 0)
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (strcmp(reduced, resources[i]) == 0)
			return true;
	return pma_is_field_name(reduced);
}

static size_t series_size(const char *name)
{
	return MIN_OF(strlen(name) + SERIES_GROWTH + 1, SERIES_NAME_SIZE);
}

/* One block holds the counter, then its key, name and series. */
static struct counter *counter_new(const struct catalog *catalog, const struct counter_kind *kind,
				   const char *key)
{
	bool renamed = kind->group == GROUP_DRIVER && is_taken(key);
	const char *prefix = renamed ? DRIVER_PREFIX : kind->prefix ? kind->prefix : "";
	char name[COUNTER_NAME_SIZE + MAX_PREFIX_LENGTH];
	size_t key_size = strlen(key) + 1, name_size;
	struct counter *counter;

	text_format(name, sizeof(name), "%s%s", prefix, key);
	name_size = strlen(name) + 1;
	counter = calloc(1, sizeof(*counter) + key_size + name_size + series_size(name));
	if (!counter)
		return NULL;
	memcpy(counter->key, key, key_size);
	memcpy(counter->key + key_size, name, name_size);
	counter->info = kind->info ? *kind->info
				   : catalog_describe(catalog, kind->driver, renamed ? name : key);
	counter->metric = (struct metric){
		.name = counter->key + key_size,
		.series = counter->key + key_size + name_size,
		.help = counter->info.help,
		.type = counter->info.type,
		.group = kind->group,
	};
	counter->yields_name = renamed || !name_is_plain(name);
	return counter;
}

static struct counter *refuse(struct counter_set *set, struct visit *visit, const char *name,
			      const char *cause, int limit)
{
	if (!set->refusal_logged)
		report_log(visit, SEVERITY_WARNING,
			   "counter \"%.64s\" and any like it are left out: the limit is %d %s",
			   name, limit, cause);
	set->refusal_logged = true;
	return NULL;
}

struct counter *counter_set_get(struct counter_set *set, struct visit *visit,
				const struct counter_kind *kind, const char *name)
{
	struct counter **counters;

	for (size_t tried = 0; tried < set->count; tried++) {
		struct counter *counter;

		if (set->cursor >= set->count)
			set->cursor = 0;
		counter = set->counters[set->cursor++];
		if (strcmp(counter->key, name) == 0)
			return counter;
	}
	if (strlen(name) >= COUNTER_NAME_SIZE)
		return refuse(set, visit, name, "characters in a name", COUNTER_NAME_SIZE - 1);
	if (set->count == MAX_COUNTERS_PER_SET)
		return refuse(set, visit, name, "counters in a set", MAX_COUNTERS_PER_SET);
	counters = array_reserve(set->counters, &set->capacity, set->count + 1,
				 sizeof(struct counter *));
	if (!counters)
		return NULL;
	set->counters = counters;
	counters[set->count] = counter_new(visit->context->options->catalog, kind, name);
	return counters[set->count] ? counters[set->count++] : NULL;
}

void counter_record(struct counter *counter, uint64_t raw)
{
	struct ledger_reading reading = { .narrow = raw,
					  .has_narrow = true,
					  .narrow_rule.wrap_bits = counter->info.wrap_bits };

	if (counter->seen)
		return;
	counter->seen = true;
	/* What a device that has dropped off its bus reads as, and some drivers' "unsupported". */
	if (raw == UINT64_MAX)
		return;
	if (metric_type_is_counter(counter->info.type)) {
		ledger_record(&counter->ledger, &reading);
		raw = counter->ledger.total;
	}
	counter->value = raw * counter->info.scale;
	counter->fresh = true;
}

void counter_set_record(struct counter_set *set, struct visit *visit,
			const struct counter_kind *kind, const char *name, uint64_t raw)
{
	struct counter *counter = counter_set_get(set, visit, kind, name);

	if (counter)
		counter_record(counter, raw);
}

/* A series in use keeps its name; among newcomers, a name that needs no change goes first. */
static bool collides(const struct counter_set *set, size_t index)
{
	const struct counter *counter = set->counters[index];

	for (size_t i = 0; i < (counter->yields_name ? set->count : set->settled); i++) {
		const struct metric *other = &set->counters[i]->metric;

		if (i != index && names_collide(counter->metric.name,
						counter->yields_name ? other->name : other->series))
			return true;
	}
	return false;
}

void counter_set_settle(struct counter_set *set, const struct visit *visit)
{
	for (size_t i = set->settled; i < set->count; i++) {
		struct counter *counter = set->counters[i];
		const char *name = counter->metric.name;

		name_reduce((char *)counter->metric.series, series_size(name), name,
			    collides(set, i));
		counter->selected =
			options_select_metric(visit->context->options, &counter->metric, NULL);
		set->selected_count += counter->selected;
	}
	set->settled = set->count;
}

void counter_set_publish(struct counter_set *set, struct visit *visit,
			 const struct subject *subject)
{
	counter_set_settle(set, visit);
	for (size_t i = 0; i < set->count; i++) {
		struct counter *counter = set->counters[i];

		if (subject && counter->fresh && counter->selected)
			report_sample(visit, subject, &counter->metric, counter->value);
		counter->seen = counter->fresh = false;
	}
}

void counter_set_release(struct counter_set *set, struct visit *visit)
{
	for (size_t i = 0; i < set->count; i++) {
		sysfs_file_close(&set->counters[i]->file.file, &visit->context->file_budget);
		free(set->counters[i]);
	}
	free(set->counters);
	*set = (struct counter_set){ 0 };
}
