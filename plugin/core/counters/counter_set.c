/* SPDX-License-Identifier: MIT */
#include "counter_kind.h"

#include <stdlib.h>
#include <string.h>

#include "names.h"

static bool refuse(struct counter_set *set, struct visit *visit, const char *name,
		   const char *cause, int limit)
{
	if (!set->refusal_logged)
		visit_log(visit, SEVERITY_WARNING,
			  "counter \"%.64s\" and any like it are left out: the limit is %d %s",
			  name, limit, cause);
	set->refusal_logged = true;
	return false;
}

static struct counter *find(struct counter_set *set, const char *key)
{
	for (size_t tried = 0; tried < set->count; tried++) {
		struct counter *counter;

		if (set->cursor >= set->count)
			set->cursor = 0;
		counter = set->counters[set->cursor++];
		if (strcmp(counter->key, key) == 0)
			return counter;
	}
	return NULL;
}

static bool make_room(struct counter_set *set, struct visit *visit, const char *key)
{
	struct counter **counters;

	if (strlen(key) >= COUNTER_NAME_SIZE)
		return refuse(set, visit, key, "characters in a name", COUNTER_NAME_SIZE - 1);
	if (set->count == MAX_COUNTERS_PER_SET)
		return refuse(set, visit, key, "counters in a set", MAX_COUNTERS_PER_SET);
	counters = array_reserve(set->counters, &set->capacity, set->count + 1,
				 sizeof(struct counter *));
	if (counters)
		set->counters = counters;
	return counters;
}

static struct counter *append(struct counter_set *set, struct counter *counter)
{
	if (counter)
		set->counters[set->count++] = counter;
	return counter;
}

struct counter *counter_set_get(struct counter_set *set, struct visit *visit,
				const struct counter_kind *kind, const char *name)
{
	struct counter *counter = find(set, name);

	if (counter || !make_room(set, visit, name))
		return counter;
	return append(set, counter_new(visit->context->options->catalog, kind, name));
}

struct counter *counter_set_get_member(struct counter_set *set, struct visit *visit,
				       const struct family *family, const char *const values[])
{
	char key[COUNTER_NAME_SIZE];
	struct counter *counter;

	template_fill(key, sizeof(key), family_flat(family), family->labels, values);
	counter = find(set, key);
	if (counter || !make_room(set, visit, key))
		return counter;
	return append(set, counter_new_member(family, values, key));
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
	counter->has_been_filled |= raw != 0;
	if (counter->info.unfilled == UNFILLED_EVERYWHERE && !counter->has_been_filled)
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

/* What its flat name is reduced from. */
static const char *unsafe_name(const struct counter *counter)
{
	return counter->family.name ? counter->family.name : counter->key;
}

static void keep_apart(const struct counter_set *set, struct counter *counter)
{
	const char *name = unsafe_name(counter);
	/* A group's own family without labels has a flat name that is constant, and goes first. */
	bool is_constant = !counter->family.name && !counter->metric.labels;

	for (size_t i = 0; !is_constant && i < set->count; i++) {
		const struct counter *other = set->counters[i];

		if (other != counter &&
		    name_gives_way(name, counter->is_renamed, unsafe_name(other),
				   i < set->settled ? metric_flat(other->metric) : NULL)) {
			name_reduce((char *)metric_flat(counter->metric), name_safe_size(name),
				    name, true);
			return;
		}
	}
}

void counter_set_settle(struct counter_set *set, const struct visit *visit)
{
	for (size_t i = set->settled; i < set->count; i++) {
		struct counter *counter = set->counters[i];

		keep_apart(set, counter);
		counter->selected = options_select_metric(visit->context->options, counter->metric);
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
			visit_sample(visit, subject, counter->metric,
				     (union value){ counter->value });
		counter->seen = counter->fresh = false;
	}
}

void counter_set_restart(struct counter_set *set, const char *prefix)
{
	for (size_t i = 0; i < set->count; i++)
		if (strncmp(set->counters[i]->key, prefix, strlen(prefix)) == 0)
			ledger_narrow_cleared(&set->counters[i]->ledger);
}

void counter_set_release(struct counter_set *set, struct visit *visit)
{
	for (size_t i = 0; i < set->count; i++) {
		sysfs_file_close(&set->counters[i]->file.file, &visit->context->file_budget);
		counter_free(set->counters[i]);
	}
	free(set->counters);
	*set = (struct counter_set){ 0 };
}
