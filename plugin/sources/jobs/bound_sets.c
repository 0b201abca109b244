/* SPDX-License-Identifier: MIT */
#include "bound_sets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A dump may pass over a set, which must not then be counted again from zero. */
#define DUMPS_TO_FORGET 3

struct set_counter {
	const struct counter *counter;
	struct ledger_track track;
	bool began_at_zero;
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

	struct set_counter *counters;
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
	/* Holds for any counter that is new in it. */
	bool began_at_zero;
	bool may_have_restarted;
	int status;
};

static struct counter_kind kind_for(const char *driver, const struct counter_info *info)
{
	return (struct counter_kind){
		.scope = SCOPE_JOB, .driver = driver, .prefix = "job_", .info = info
	};
}

/* Counters come in the same order each time, unless optional ones are switched. */
static struct set_counter *set_counter_of(struct set_dump *dump, const struct counter *counter)
{
	struct bound_set *set = dump->set;
	struct set_counter *counters;

	for (size_t tried = 0; tried < set->count; tried++) {
		struct set_counter *held = &set->counters[dump->position++ % set->count];

		if (held->counter == counter)
			return held;
	}
	counters = array_reserve(set->counters, &set->capacity, set->count + 1, sizeof(*counters));
	if (!counters)
		return NULL;
	set->counters = counters;
	counters[set->count] =
		(struct set_counter){ .counter = counter, .began_at_zero = dump->began_at_zero };
	return &counters[set->count++];
}

static void on_counter(void *arg, const char *name, uint64_t raw)
{
	struct set_dump *dump = arg;
	struct counter_kind kind = kind_for(dump->device->driver, NULL);
	struct counter *counter = counter_set_get(&dump->sets->names, dump->visit, &kind, name);
	struct ledger_rule rule = { 0 };
	struct set_counter *held;

	if (!counter || !metric_type_is_counter(counter->info.type))
		return;
	held = set_counter_of(dump, counter);
	if (!held) {
		dump->status = -ENOMEM;
		return;
	}
	/* All ones is what a device that has dropped off its bus reads as. */
	if (raw == UINT64_MAX)
		return;
	if (!held->track.known)
		*(held->began_at_zero ? &held->recent : &held->earlier) += raw;
	/* A restart taken for a wrap would add billions; a wrap taken for a restart loses a few. */
	if (!dump->may_have_restarted)
		rule.wrap_bits = counter->info.wrap_bits;
	held->recent += ledger_track_step(&held->track, rule, raw);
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

	visit_heard(dump->visit);
	if (!device_view_selects(dump->device, object->port))
		return 0;
	set = find_or_add(dump->sets, object->id);
	if (!set)
		return -ENOMEM;
	is_new = !set->is_known || set->port != object->port ||
		 (object->pid && object->pid != set->pid);
	dump->set = set;
	dump->position = 0;
	/* An optional counter joins a set with the first QP to be bound while it is on. */
	dump->began_at_zero = !is_new || dump->sets->knows_all;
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
	set->may_wait = is_new && dump->began_at_zero && object->pid;
	set->is_private = object->is_private;
	set->witness = nldev_set_first_qp(object);
	set->dumps_missed = 0;
	status = nldev_parse_counter_table(object->counters, on_counter, dump);
	return status ? status : dump->status;
}

static void find_job(struct bound_set *set, struct thread_jobs *threads,
		     const struct object_list *qps)
{
	const struct held_object *qp = object_list_find(qps, set->witness);
	struct job *job = set->has_pid ? thread_jobs_find(threads, set->pid) : NULL;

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
			free(set->counters);
	}
	sets->count = kept;
}

int bound_sets_read(struct bound_sets *sets, struct thread_jobs *threads,
		    const struct device_view *device, const struct object_list *qps)
{
	struct set_dump dump = { .sets = sets, .visit = threads->visit, .device = device };
	int messages = 0;
	bool is_asked;

	for (size_t i = 0; i < sets->count; i++)
		sets->items[i].dumps_missed++;
	/* If no counter was of use last time, look once a minute: optional ones come and go. */
	is_asked = !sets->names.count || sets->names.selected_count ||
		   visit_minute_passed(threads->visit, sets->dumped_ns);
	if (is_asked) {
		messages = nldev_dump_objects(threads->visit->netlink, device->index,
					      OBJECT_COUNTER_SET, on_set, &dump);
		sets->dumped_ns = threads->visit->now_ns;
	}
	counter_set_settle(&sets->names, threads->visit);
	for (size_t i = 0; i < sets->count; i++) {
		struct bound_set *set = &sets->items[i];

		if (!set->dumps_missed)
			find_job(set, threads, qps);
		else if (messages < 0)
			set->dumps_missed--;
	}
	if (messages < 0)
		return messages;
	forget_missing(sets);
	/* It is between messages that a dump passes over sets. */
	sets->knows_all = is_asked && (sets->was_dumped || messages <= 1);
	sets->was_dumped = is_asked;
	return 0;
}

void bound_sets_hold_jobs(const struct bound_sets *sets)
{
	for (size_t i = 0; i < sets->count; i++)
		job_hold(sets->items[i].job);
}

static void credit(struct job *job, const struct set_counter *held, struct visit *visit)
{
	const struct counter *counter = held->counter;
	struct counter_kind kind = kind_for("", &counter->info);
	struct counter *total = counter_set_get(&job->totals, visit, &kind, counter->key);

	/* A series may start at any value, but later the past would be a jump. */
	if (total)
		total->value += (held->recent + (job->totals_published ? 0 : held->earlier)) *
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
			struct set_counter *held = &set->counters[j];

			if (!held->counter->selected)
				continue;
			credit(reported, held, visit);
			if (set->job && set->job != reported)
				credit(set->job, held, visit);
			held->recent = held->earlier = 0;
		}
	}
}

void bound_sets_list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	struct counter_kind kind = kind_for(NULL, NULL);

	counter_kind_list(catalog, &kind, "It is one job's share, summed over the node's devices.",
			  visit, arg);
}

void bound_sets_release(struct bound_sets *sets, struct visit *visit)
{
	for (size_t i = 0; i < sets->count; i++)
		free(sets->items[i].counters);
	free(sets->items);
	counter_set_release(&sets->names, visit);
}
