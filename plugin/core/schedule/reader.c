/* SPDX-License-Identifier: MIT */
#include "reader.h"

#include <string.h>

#include "netlink.h"

static uint64_t group_period(const struct context *context, unsigned int group)
{
	uint64_t wanted_ns = context->options->group_interval_ns[group];

	if (wanted_ns <= context->interval_ns)
		return 1;
	return (wanted_ns + context->interval_ns / 2) / context->interval_ns;
}

uint64_t group_interval_ns(const struct context *context, unsigned int group)
{
	return group_period(context, group) * context->interval_ns;
}

bool doubt_is_too_long(const struct context *context, unsigned int group, uint64_t doubt_ns)
{
	return doubt_ns > context->silence_limit_ns &&
	       doubt_ns > group_interval_ns(context, group) / 2;
}

static uint64_t group_budget_ns(const struct context *context, unsigned int group)
{
	uint64_t budget_ns = MIN_OF(context->options->table.groups[group]->budget_ns,
				    group_interval_ns(context, group) / 2);

	return MAX_OF(budget_ns, context->silence_limit_ns);
}

static void find_turns(struct reader *reader)
{
	const struct context *context = reader->context;

	for (unsigned int group = 0; group < context->options->table.count; group++) {
		uint64_t period = group_period(context, group);

		if (!(reader->groups & GROUP_BIT(group)) ||
		    (reader->runs % period && !(reader->due_next & GROUP_BIT(group))))
			continue;
		reader->turns |= GROUP_BIT(group);
		/* A group is read rarely because it is dear, and one query may take all its budget.
		 */
		if (period > 1 && !context->silence_limit_is_fixed)
			reader->silence_limit_ns =
				MAX_OF(reader->silence_limit_ns, group_budget_ns(context, group));
	}
	reader->runs++;
	reader->due_next = 0;
}

void reader_miss_cycle(struct reader *reader)
{
	if (reader->runs %
	    group_period(reader->context, (unsigned int)__builtin_ctz(reader->groups)))
		reader->runs++;
}

void reader_prepare(struct reader *reader, bool is_follow_up)
{
	reader->is_follow_up = is_follow_up;
	reader->turns = 0;
	reader->silence_limit_ns = reader->context->silence_limit_ns;
	if (!is_follow_up)
		find_turns(reader);
	reader->due = reader->turns | reader->deferring;
	reader->deferring = 0;
	atomic_store(&reader->silent_from_ns, 0);
	atomic_store(&reader->longest_silence_ns, 0);
	atomic_store_explicit(&reader->progress_what, NULL, memory_order_relaxed);
}

uint64_t reader_silence_ns(const struct reader *reader, uint64_t now_ns)
{
	uint64_t from_ns = atomic_load(&reader->silent_from_ns);

	return from_ns && from_ns < now_ns ? now_ns - from_ns : 0;
}

uint64_t visit_heard(const struct visit *visit)
{
	struct reader *reader = visit->reader;
	uint64_t now_ns = clock_monotonic_ns(), silence_ns = reader_silence_ns(reader, now_ns);

	if (silence_ns > atomic_load(&reader->longest_silence_ns))
		atomic_store(&reader->longest_silence_ns, silence_ns);
	atomic_store_explicit(&reader->silent_from_ns, now_ns, memory_order_release);
	reader->answered_ns = now_ns;
	if (reader->shared_heard_ns)
		atomic_store_explicit(reader->shared_heard_ns, now_ns, memory_order_relaxed);
	return now_ns;
}

uint64_t visit_allow_wait(const struct visit *visit, uint64_t wait_ns)
{
	uint64_t now_ns = visit_heard(visit);

	atomic_store(&visit->reader->silent_from_ns, now_ns + wait_ns);
	return now_ns;
}

bool visit_is_closing(const struct visit *visit)
{
	return atomic_load(&visit->context->is_closing);
}

void visit_progress(const struct visit *visit, struct progress progress)
{
	struct reader *reader = visit->reader;

	atomic_store_explicit(&reader->progress_what, progress.what, memory_order_relaxed);
	atomic_store_explicit(&reader->progress_done, progress.done, memory_order_relaxed);
	atomic_store_explicit(&reader->progress_total, progress.total, memory_order_relaxed);
}

void visit_owe_cleanup(const struct visit *visit)
{
	atomic_store(&visit->reader->owes_cleanup, true);
}

struct visit visit_as(const struct visit *visit, const struct group *group)
{
	struct visit other = *visit;

	other.group = options_group_position(visit->context->options, group);
	return other;
}

bool visit_is_due(const struct visit *visit)
{
	return visit->reader->turns & GROUP_BIT(visit->group);
}

void reader_run(struct reader *reader)
{
	struct netlink_batch batch;
	struct visit visit = { .context = reader->context, .netlink = &batch, .reader = reader };

	netlink_batch_init(&batch, reader->netlink);
	memset(reader->spent_ns, 0, sizeof(reader->spent_ns));
	visit.now_ns = visit_heard(&visit);
	reader->reading.wall_offset_ns = clock_wall_ns() - visit.now_ns;
	reader->work(reader, &visit);
	visit_heard(&visit);
	atomic_store(&reader->silent_from_ns, 0);
}

void reader_call(struct visit *visit, unsigned int payer,
		 void (*step)(void *state, struct visit *visit), void *state)
{
	struct reader *reader = visit->reader;
	struct time_span call = { reader->answered_ns, 0 };

	step(state, visit);
	call.ended_ns = visit_heard(visit);
	reader->spent_ns[payer] += call.ended_ns - call.began_ns;
	reading_end_call(&reader->reading, call);
}

void reader_exchange(struct visit *visit, uint32_t groups)
{
	const struct context *context = visit->context;
	unsigned int dearest = MAX_GROUPS;

	visit->exchange.began_ns = visit->reader->answered_ns;
	netlink_flush(visit->netlink);
	visit->exchange.ended_ns = visit_heard(visit);
	/* There is no telling which request took the time, so the group that expects to pays. */
	for (unsigned int group = 0; group < context->options->table.count; group++)
		if (groups & GROUP_BIT(group) &&
		    (dearest == MAX_GROUPS ||
		     group_budget_ns(context, group) > group_budget_ns(context, dearest)))
			dearest = group;
	if (groups)
		visit->reader->spent_ns[dearest] +=
			visit->exchange.ended_ns - visit->exchange.began_ns;
}

bool reader_fell_silent(const struct reader *reader, uint64_t now_ns)
{
	/* In this order: a silence that ends between the two is recorded before it is left. */
	return reader_silence_ns(reader, now_ns) >= reader->silence_limit_ns ||
	       atomic_load(&reader->longest_silence_ns) >= reader->silence_limit_ns;
}

bool reader_check_stuck(struct reader *reader, uint64_t now_ns)
{
	bool was_stuck = reader->stuck;

	if (reader->runs)
		reader->stuck = reader_fell_silent(reader, now_ns) || (reader->busy && was_stuck);
	return reader->stuck != was_stuck;
}

/*
 * Counters that were read over much of their interval have no one time that makes their rates true.
 * Neither have those around a hang, which is no ordinary interval. Returns their groups.
 */
static uint32_t mark_mistimed(struct reader *reader, bool fell_silent)
{
	const struct context *context = reader->context;
	uint64_t hang_ns = fell_silent ? atomic_load(&reader->longest_silence_ns) : 0;
	uint32_t groups = 0;

	for (size_t i = 0; i < reader->reading.timing_count; i++) {
		struct timing *timing = &reader->reading.timings[i];
		uint64_t doubt_ns =
			MAX_OF(timing->counted.ended_ns - timing->counted.began_ns, hang_ns);

		timing->is_mistimed =
			!timing->counted_by && doubt_is_too_long(context, timing->group, doubt_ns);
		if (timing->is_mistimed && !timing->is_deferred)
			groups |= GROUP_BIT(timing->group);
	}
	return groups;
}

static void check_slow(struct reader *reader, uint32_t mistimed, const char *name,
		       const struct sink *sink)
{
	const struct group_table *table = &reader->context->options->table;
	uint32_t slow = mistimed, was_slow = reader->slow_groups;
	uint64_t longest_ns = 0;
	char names[256] = "";

	for (unsigned int group = 0; group < table->count; group++) {
		uint64_t spent_ns = reader->spent_ns[group];

		if (spent_ns && spent_ns > group_budget_ns(reader->context, group))
			slow |= GROUP_BIT(group);
		if (slow & GROUP_BIT(group))
			text_list_add(names, sizeof(names), table->groups[group]->name);
		longest_ns = MAX_OF(longest_ns, spent_ns);
	}
	reader->slow_groups = (was_slow & ~reader->due) | slow;
	if (mistimed && !reader->mistimed_groups)
		sink_log(
			sink, SEVERITY_WARNING,
			"%s: too slow: reading %s took %.1f s, so counters are withheld; lengthen the interval, or CollectInterval",
			name, names, (double)longest_ns / 1e9);
	else if (slow && !was_slow)
		sink_log(sink, SEVERITY_OKAY, "%s: slow: reading %s took %.1f s", name, names,
			 (double)longest_ns / 1e9);
	else if (was_slow && !reader->slow_groups)
		sink_log(sink, SEVERITY_OKAY, "%s: readings take their usual time again", name);
	reader->mistimed_groups = (reader->mistimed_groups | mistimed) & reader->slow_groups;
}

void reader_deliver(struct reader *reader, const char *name, struct alarms *alarms,
		    const struct sink *sink)
{
	bool fell_silent = reader_fell_silent(reader, 0);
	uint32_t mistimed = mark_mistimed(reader, fell_silent);

	if (reader->reading.errors)
		atomic_fetch_add(&reader->context->read_errors, reader->reading.errors);
	reading_deliver(&reader->reading, reader->context, alarms, sink);
	if (!fell_silent)
		check_slow(reader, mistimed, name, sink);
}
