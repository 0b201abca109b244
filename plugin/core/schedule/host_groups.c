/* SPDX-License-Identifier: MIT */
#include "host_groups.h"

#include <errno.h>
#include <stdlib.h>

#include "nldev.h"
#include "source_states.h"

#define THREADS 1

struct host_reader {
	struct reader reader;
	const struct group *group;
	struct source_states states;
	bool is_open;
	bool closing;
	bool closed;
};

static void run(struct reader *reader, struct visit *visit)
{
	struct host_reader *self = container_of(reader, struct host_reader, reader);

	if (!self->is_open && !self->closing)
		self->is_open = source_states_open(&self->states, visit->context->options,
						   reader->groups, NULL) == 0;
	if (self->closing || !self->is_open) {
		source_states_close(&self->states, visit);
	} else {
		reader_exchange(visit, source_states_request(&self->states, visit, SCOPE_HOST));
		source_states_read(&self->states, visit, SCOPE_HOST);
	}
	netlink_socket_rest(reader->netlink);
}

static void check_stuck(struct host_reader *self, uint64_t now_ns, const struct sink *sink)
{
	struct reader *reader = &self->reader;

	if (!reader_check_stuck(reader, now_ns))
		return;
	atomic_fetch_add(&reader->context->read_errors, reader->stuck);
	sink_log(sink, reader->stuck ? SEVERITY_WARNING : SEVERITY_OKAY, "%s: %s",
		 self->group->name,
		 reader->stuck ? "the kernel does not answer in time"
			       : "the kernel answers in time again");
}

static void finish(struct reader *reader, const struct sink *sink)
{
	struct host_reader *self = container_of(reader, struct host_reader, reader);

	self->closed = self->closing;
	if (self->closed) {
		messages_deliver(&reader->reading.messages, NULL, sink);
		return;
	}
	reader_deliver(reader, self->group->name, NULL, sink);
	check_stuck(self, 0, sink);
}

int host_groups_init(struct host_groups *groups, struct context *context, bool apart,
		     uint64_t deadline_ns)
{
	const struct group_table *table = &context->options->table;
	uint32_t wanted = groups_with_sources(context->options, true);

	groups->readers =
		allocate(MAX_OF((size_t)__builtin_popcount(wanted), 1) * sizeof(*groups->readers));
	if (!groups->readers)
		return -ENOMEM;
	for (size_t i = 0; i < table->count; i++) {
		struct host_reader *self = &groups->readers[groups->count];

		if (!(wanted & GROUP_BIT(i)) || table->groups[i]->runs_apart != apart)
			continue;
		self->group = table->groups[i];
		self->reader.work = run;
		self->reader.finish = finish;
		self->reader.context = context;
		self->reader.groups = GROUP_BIT(i);
		self->reader.netlink = nldev_socket_new();
		if (!self->reader.netlink)
			return -ENOMEM;
		groups->count++;
	}
	return scheduler_init(&groups->scheduler, THREADS, deadline_ns);
}

bool host_groups_are_awake(const struct host_groups *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		const struct host_reader *self = &groups->readers[i];
		const struct options *options = self->reader.context->options;
		struct sysfs_dir root = sysfs_dir_under(options->sysfs_root, "");

		if (!self->group->wakes_with || self->reader.busy ||
		    options->groups_named & self->reader.groups ||
		    sysfs_exists(&root, self->group->wakes_with))
			return true;
	}
	return false;
}

bool host_groups_read(struct host_groups *groups, const struct sink *sink)
{
	struct scheduler *scheduler = &groups->scheduler;
	uint64_t now_ns = clock_monotonic_ns();
	bool whole;

	/* What came too late for the last cycle. */
	if (!LIST_EMPTY(&scheduler->busy_readers))
		scheduler_finish(scheduler, now_ns, sink);
	for (struct host_reader *self = groups->readers; self < groups->readers + groups->count;
	     self++) {
		if (self->reader.busy && self->group->runs_apart)
			reader_miss_cycle(&self->reader);
		scheduler_start(scheduler, &self->reader);
	}
	whole = scheduler_finish(scheduler, now_ns + scheduler->deadline_ns, sink);

	for (size_t i = 0; i < groups->count; i++)
		if (groups->readers[i].reader.busy)
			check_stuck(&groups->readers[i], clock_monotonic_ns(), sink);
	return whole;
}

bool host_groups_stop(struct host_groups *groups)
{
	bool all_closed = true;

	for (size_t i = 0; i < groups->count; i++) {
		struct host_reader *self = &groups->readers[i];

		if (!self->closed && !self->reader.busy) {
			self->closing = true;
			scheduler_start(&groups->scheduler, &self->reader);
		}
		all_closed &= self->closed;
	}
	return all_closed;
}

void host_groups_release(struct host_groups *groups)
{
	for (size_t i = 0; i < groups->count; i++) {
		reading_release(&groups->readers[i].reader.reading);
		netlink_socket_free(groups->readers[i].reader.netlink);
	}
	free(groups->readers);
}
