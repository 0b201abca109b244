/* SPDX-License-Identifier: MIT */
#include "device_table.h"

#include <errno.h>

#include "../schedule/lock_worker.h"
#include "collector.h"
#include "device_names.h"
#include "nldev.h"
#include "option_review.h"

#define THREADS 2
/* How often a host that has no deadline is asked whether it still wants to wait. */
#define WAITING_STEP_NS (50 * NS_PER_MS)

static void start_device(struct device_table *table, struct watched_device *device)
{
	watched_device_brief(device, table->list_version);
	scheduler_start(&table->scheduler, &device->work.reader);
}

static void depart(struct device_table *table, struct watched_device *device,
		   const struct sink *sink)
{
	device->gone = device->closing = true;
	watched_device_notify(device, SEVERITY_OKAY, &self_families[SELF_STUCK_DEVICES],
			      "device is no longer stuck, as it has been removed", sink);
	/* Virtual functions are handed to guests and containers as a matter of course, and a
	 * sub-device has no link of its own. */
	if (!device->ignored)
		watched_device_notify(
			device,
			device->is_virtual_function || device->listed.is_sub_device
				? SEVERITY_WARNING
				: SEVERITY_FAILURE,
			&self_families[SELF_DEVICES],
			table->discovery.netns_exclusive
				? "device is gone, or has moved to another network namespace"
				: "device is gone",
			sink);
	if (!device->ignored || device->returns)
		departures_add(&table->departures, device);
}

static struct watched_device *find_or_add(struct device_table *table,
					  const struct listed_device *listed)
{
	struct watched_device *device;

	TAILQ_FOREACH(device, &table->devices, link)
		if (!device->gone && listed_same_device(&device->listed, listed))
			return device;
	return watched_device_add(&table->devices, table->context, table->discovery.device_netlink,
				  ++table->registrations);
}

static void reconcile(struct device_table *table, const struct device_list *list,
		      const struct sink *sink)
{
	struct watched_device *device;

	table->list_version++;
	TAILQ_FOREACH(device, &table->devices, link)
		if (!device->gone && !device_list_find(list, &device->listed, 0))
			depart(table, device, sink);
	for (size_t i = 0; i < list->count; i++) {
		const struct listed_device *listed = &list->devices[i];

		device = find_or_add(table, listed);
		if (!device) {
			sink_log(sink, SEVERITY_FAILURE, "%s: left out: out of memory",
				 listed->name);
			continue;
		}
		device->listed = *listed;
		device->view.index = (uint32_t)listed->id;
	}
	device_names_update(&table->devices);
	departures_recognise(&table->departures, &table->devices, sink);
}

static void check_discovery_stuck(struct device_table *table, uint64_t now_ns,
				  const struct sink *sink)
{
	struct reader *reader = &table->discovery.reader;

	if (!reader_check_stuck(reader, now_ns))
		return;
	atomic_fetch_add(&table->context->read_errors, reader->stuck);
	if (reader->stuck)
		sink_log(sink, SEVERITY_FAILURE,
			 "listing the RDMA devices is stuck, probably on a kernel-wide lock");
	else
		sink_log(sink, SEVERITY_OKAY, "listing the RDMA devices works again");
}

static void finish_discovery(struct reader *reader, const struct sink *sink)
{
	struct device_table *table = container_of(reader, struct device_table, discovery.reader);

	reader_deliver(reader, "discovery", NULL, sink);
	if (table->stopping)
		return;
	check_discovery_stuck(table, 0, sink);
	table->listed |= table->discovery.succeeded;
	if (table->discovery.changed)
		reconcile(table, &table->discovery.list, sink);
}

int device_table_init(struct device_table *table, struct context *context, uint64_t deadline_ns)
{
	struct discovery *discovery = &table->discovery;

	table->context = context;
	TAILQ_INIT(&table->devices);
	discovery->reader.work = discovery_run;
	discovery->reader.finish = finish_discovery;
	discovery->reader.context = context;
	discovery->reader.netlink = nldev_socket_new();
	discovery->device_netlink = nldev_socket_new();
	if (!discovery->reader.netlink || !discovery->device_netlink)
		return -ENOMEM;
	return scheduler_init(&table->scheduler, THREADS, deadline_ns);
}

static void share_devices(const struct device_table *table)
{
	struct shared_devices *shared = table->context->shared_devices;
	const struct watched_device *device;
	bool is_complete = table->listed;

	shared_devices_begin(shared);
	TAILQ_FOREACH(device, &table->devices, link) {
		struct device_view view;

		if (!watched_device_counts(device) || !device->listed.has_index)
			continue;
		view = device->view;
		view.stuck |= device->failed_to_open;
		is_complete &= device->was_read || view.stuck;
		shared_devices_add(shared, &view);
	}
	shared_devices_end(shared, is_complete);
}

static void deliver_presence(const struct watched_device *device, const struct context *context,
			     const struct sink *sink)
{
	struct subject subject = subject_of_device(&device->view.name);
	struct sample stuck = {
		&self_group, &subject, { &self_families[SELF_STUCK], NULL }, { 1 }
	};

	if (sink->device)
		sink->device(sink->host, &subject, device->view.stuck);
	if (sink->sample && device->view.stuck)
		sink->sample(sink->host, &stuck,
			     &(struct sample_time){ clock_wall_ns(), context->interval_ns });
}

/* Those that a late discovery has found. Returns whether there are any. */
static bool start_latecomers(struct device_table *table)
{
	struct watched_device *device;
	bool any = false;

	TAILQ_FOREACH(device, &table->devices, link) {
		if (device->work.reader.runs == 0) {
			start_device(table, device);
			any = true;
		}
	}
	return any;
}

static void hold_deferred_work(const struct context *context, bool is_held)
{
	for (size_t i = 0; i < LOCK_COUNT; i++)
		lock_worker_hold(context->lock_workers[i], is_held);
}

static void await_deferred_work(const struct context *context, uint64_t until_ns,
				const struct sink *sink)
{
	for (size_t i = 0; i < LOCK_COUNT; i++) {
		bool is_over = false;

		while (!is_over && clock_monotonic_ns() < until_ns &&
		       (!sink->keeps_waiting || sink->keeps_waiting(sink->host)))
			is_over = lock_worker_drain(
				context->lock_workers[i],
				MIN_OF(clock_monotonic_ns() + WAITING_STEP_NS, until_ns),
				context->silence_limit_ns);
	}
}

/* A stuck device's second run would be quick, and so pass for a recovery. */
static bool needs_follow_up(const struct watched_device *device)
{
	const struct reader *reader = &device->work.reader;

	return !reader->busy && reader->deferring && !reader->stuck && !device->closing;
}

/* The counters have been delivered by now. Returns false if the cycle is not whole after all. */
static bool follow_up(struct device_table *table, uint64_t began_ns, const struct sink *sink)
{
	struct scheduler *scheduler = &table->scheduler;
	uint64_t until_ns =
		began_ns + MIN_OF(scheduler->deadline_ns, table->context->interval_ns / 2);
	struct watched_device *device;
	bool is_needed = false;

	hold_deferred_work(table->context, false);
	TAILQ_FOREACH(device, &table->devices, link)
		is_needed |= needs_follow_up(device);
	if (!is_needed)
		return true;
	await_deferred_work(table->context, sink->awaits_deferred_work ? UINT64_MAX : until_ns,
			    sink);
	TAILQ_FOREACH(device, &table->devices, link)
		if (needs_follow_up(device))
			scheduler_follow_up(scheduler, &device->work.reader);
	return scheduler_finish(scheduler, began_ns + scheduler->deadline_ns, sink);
}

bool device_table_read(struct device_table *table, const struct sink *sink)
{
	struct scheduler *scheduler = &table->scheduler;
	uint64_t now_ns = clock_monotonic_ns();
	struct watched_device *device;
	bool whole;

	hold_deferred_work(table->context, true);
	/* This also takes in what came too late for the last cycle. */
	scheduler_start(scheduler, &table->discovery.reader);
	scheduler_finish(scheduler, now_ns + scheduler->deadline_ns / 2, sink);

	TAILQ_FOREACH(device, &table->devices, link)
		if (!device->work.reader.busy &&
		    (!device->ignored || device->renamed || device->gone))
			start_device(table, device);
	whole = scheduler_finish(scheduler, now_ns + scheduler->deadline_ns, sink);
	if (sink->keeps_waiting && start_latecomers(table))
		whole = scheduler_finish(scheduler, now_ns, sink);
	whole &= follow_up(table, now_ns, sink);

	now_ns = clock_monotonic_ns();
	check_discovery_stuck(table, now_ns, sink);
	TAILQ_FOREACH(device, &table->devices, link) {
		watched_device_check_stuck(device, now_ns, sink);
		watched_device_end_unselected_alarms(device, now_ns, sink);
		if (watched_device_counts(device))
			deliver_presence(device, table->context, sink);
		whole &= device->work.reader.runs > 0 &&
			 (device->view.stuck || !device->was_cut_short);
	}
	if (!table->options_reviewed)
		table->options_reviewed =
			option_review(table->context->options, &table->devices, sink);
	if (table->context->shared_devices->are_needed)
		share_devices(table);
	return whole;
}

struct device_count device_table_count(const struct device_table *table)
{
	const struct watched_device *device;
	struct device_count count = { 0 };

	TAILQ_FOREACH(device, &table->devices, link) {
		if (!watched_device_counts(device))
			continue;
		count.watched++;
		count.stuck += device->view.stuck;
		count.slow += !device->view.stuck && device->work.reader.slow_groups;
	}
	return count;
}

bool device_table_stop(struct device_table *table)
{
	struct watched_device *device;

	table->stopping = true;
	TAILQ_FOREACH(device, &table->devices, link) {
		device->closing = true;
		if (!device->work.reader.busy)
			start_device(table, device);
	}
	return TAILQ_EMPTY(&table->devices) && !table->discovery.reader.busy;
}

void device_table_release(struct device_table *table)
{
	discovery_release(&table->discovery);
	departures_release(&table->departures);
}
