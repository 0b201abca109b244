/* SPDX-License-Identifier: MIT */
#include "sets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A dump may pass over a set, which must not then be counted again from zero. */
#define DUMPS_TO_FORGET 3

struct tally {
	const struct counter *counter;
	struct ledger_track track;
	/* Not yet credited: what happened while we watched, and what had before. */
	uint64_t recent;
	uint64_t earlier;
};

struct bound_set {
	uint32_t id;
	uint32_t port;
	/* As last given; the kernel stops giving it when the thread ends. */
	uint32_t pid;
	/* One of its QPs: while that is bound, the id has not passed to another set. */
	uint32_t witness;
	bool is_known;
	bool has_pid;
	bool is_private;
	/* It is new, and so may its thread be, which is then identified by the next reading. */
	bool may_wait;
	uint8_t dumps_missed;
	struct job *job;

	struct tally *tallies;
	size_t count;
	size_t capacity;
};

struct set_dump {
	struct bound_sets *sets;
	struct visit *visit;
	const struct device_view *device;

	/* The set being parsed. */
	struct bound_set *set;
	size_t position;
	bool began_at_zero;
	bool may_have_restarted;
	int status;
};

static struct counter_kind kind_for(const char *driver, const struct counter_info *info)
{
	return (struct counter_kind){ GROUP_JOBS, driver, "job_", info };
}

/* Counters come in the same order each time, unless optional ones are switched. */
static struct tally *tally_of(struct set_dump *dump, const struct counter *counter)
{
	struct bound_set *set = dump->set;
	struct tally *tallies;

	for (size_t tried = 0; tried < set->count; tried++) {
		struct tally *tally = &set->tallies[dump->position++ % set->count];

		if (tally->counter == counter)
			return tally;
	}
	tallies = array_reserve(set->tallies, &set->capacity, set->count + 1, sizeof(*tallies));
	if (!tallies)
		return NULL;
	set->tallies = tallies;
	tallies[set->count] = (struct tally){ .counter = counter };
	return &tallies[set->count++];
}

static void on_counter(void *arg, const char *name, uint64_t raw)
{
	struct set_dump *dump = arg;
	struct counter_kind kind = kind_for(dump->device->driver, NULL);
	struct counter *counter = counter_set_get(&dump->sets->names, dump->visit, &kind, name);
	struct ledger_rule rule = { 0 };
	struct tally *tally;

	/* All ones is what a device that has dropped off its bus reads as. */
	if (!counter || !metric_type_is_counter(counter->info.type) || raw == UINT64_MAX)
		return;
	tally = tally_of(dump, counter);
	if (!tally) {
		dump->status = -ENOMEM;
		return;
	}
	if (!tally->track.known)
		*(dump->began_at_zero ? &tally->recent : &tally->earlier) += raw;
	/* A restart taken for a wrap would add billions; a wrap taken for a restart loses a few. */
	if (!dump->may_have_restarted)
		rule.wrap_bits = counter->info.wrap_bits;
	tally->recent += ledger_track_step(&tally->track, rule, raw);
}

/* Dumps are in order of id too, so a new set usually goes at the end. */
static struct bound_set *find_or_add(struct bound_sets *sets, uint32_t id)
{
	size_t low = 0, high = sets->count;
	struct bound_set *items;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sets->items[middle].id == id)
			return &sets->items[middle];
		if (sets->items[middle].id < id)
			low = middle + 1;
		else
			high = middle;
	}
	items = array_reserve(sets->items, &sets->capacity, sets->count + 1, sizeof(*items));
	if (!items)
		return NULL;
	sets->items = items;
	memmove(&items[low + 1], &items[low], (sets->count++ - low) * sizeof(*items));
	items[low] = (struct bound_set){ .id = id };
	return &items[low];
}

static int on_set(void *arg, const struct nldev_object *object)
{
	struct set_dump *dump = arg;
	struct bound_set *set;
	bool is_new;
	int status;

	if (!dump->device->port_selected[object->port])
		return 0;
	set = find_or_add(dump->sets, object->id);
	if (!set)
		return -ENOMEM;
	is_new = !set->is_known || set->port != object->port ||
		 (object->pid && object->pid != set->pid);
	dump->set = set;
	dump->position = 0;
	dump->began_at_zero = is_new && dump->sets->knows_all;
	dump->may_have_restarted = !nldev_set_has_qp(object, set->witness);
	if (is_new) {
		set->is_known = true;
		set->count = 0;
		set->port = object->port;
		set->pid = object->pid;
	}
	if (is_new || (dump->may_have_restarted && !object->pid))
		set->job = NULL;
	set->has_pid = object->pid != 0;
	set->may_wait = dump->began_at_zero && object->pid;
	set->is_private = object->is_private;
	set->witness = nldev_set_first_qp(object);
	set->dumps_missed = 0;
	status = nldev_parse_counter_table(object->counters, on_counter, dump);
	return status ? status : dump->status;
}

static void find_job(struct bound_set *set, struct owners *owners, const struct holdings *qps)
{
	const struct holding *qp = holdings_find(qps, set->witness);
	struct job *job = set->has_pid ? owners_find(owners, set->pid) : NULL;

	if (job)
		set->job = job;
	else if (!set->job && set->is_private && qp && qp->pid == (set->has_pid ? set->pid : 0))
		set->job = qp->job;
}

static void forget_missing(struct bound_sets *sets)
{
	size_t kept = 0;

	for (size_t i = 0; i < sets->count; i++) {
		struct bound_set *set = &sets->items[i];

		if (set->dumps_missed)
			set->job = NULL;
		if (set->dumps_missed < DUMPS_TO_FORGET)
			sets->items[kept++] = *set;
		else
			free(set->tallies);
	}
	sets->count = kept;
}

int bound_sets_read(struct bound_sets *sets, struct owners *owners,
		    const struct device_view *device, const struct holdings *qps)
{
	struct set_dump dump = { .sets = sets, .visit = owners->visit, .device = device };
	int messages = 0;

	for (size_t i = 0; i < sets->count; i++)
		sets->items[i].dumps_missed++;
	if (!sets->names.count || sets->names.selected_count)
		messages = nldev_dump_objects(visit_netlink(owners->visit), device->index,
					      OBJECT_COUNTER_SET, on_set, &dump);
	counter_set_settle(&sets->names, owners->visit);
	for (size_t i = 0; i < sets->count; i++) {
		struct bound_set *set = &sets->items[i];

		if (!set->dumps_missed)
			find_job(set, owners, qps);
		else if (messages < 0)
			set->dumps_missed--;
	}
	if (messages < 0)
		return messages;
	forget_missing(sets);
	/* It is between messages that a dump passes over sets. */
	sets->knows_all = sets->was_dumped || messages <= 1;
	sets->was_dumped = true;
	return 0;
}

void bound_sets_hold_jobs(const struct bound_sets *sets)
{
	for (size_t i = 0; i < sets->count; i++)
		job_hold(sets->items[i].job);
}

static void credit(struct job *job, const struct tally *tally, struct visit *visit)
{
	const struct counter *counter = tally->counter;
	struct counter_kind kind = kind_for("", &counter->info);
	struct counter *total = counter_set_get(&job->totals, visit, &kind, counter->key);

	/* A series may start at any value, but later the past would be a jump. */
	if (total)
		total->value += (tally->recent + (job->totals_published ? 0 : tally->earlier)) *
				counter->info.scale;
}

void bound_sets_credit(struct bound_sets *sets, struct job_table *table, struct visit *visit)
{
	for (size_t i = 0; i < sets->count; i++) {
		struct bound_set *set = &sets->items[i];
		struct job *reported = job_or_other(table, set->job);

		if (set->dumps_missed || (!set->job && set->may_wait))
			continue;
		for (size_t j = 0; j < set->count; j++) {
			struct tally *tally = &set->tallies[j];

			if (!tally->counter->selected)
				continue;
			credit(reported, tally, visit);
			if (set->job && set->job != reported)
				credit(set->job, tally, visit);
			tally->recent = tally->earlier = 0;
		}
	}
}

void bound_sets_release(struct bound_sets *sets, struct visit *visit)
{
	for (size_t i = 0; i < sets->count; i++)
		free(sets->items[i].tallies);
	free(sets->items);
	counter_set_release(&sets->names, visit);
}
