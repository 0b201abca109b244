/* SPDX-License-Identifier: MIT */
#include "collector.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "../devices/device_table.h"
#include "host_groups.h"
#include "lock_worker.h"

#define MAX_DEADLINE_NS (2 * NS_PER_SECOND)
/* A host cannot shut down while a callback waits, and these readings often outlast any wait. */
#define APART_DEADLINE_NS (500 * NS_PER_MS)
#define CLOSING_NS (1300 * NS_PER_MS)
/* For undoing changes to the host. After 90 s, systemd kills a service that has not stopped. */
#define CLEANUP_NS (80 * NS_PER_SECOND)
#define CLOSING_STEP_NS (10 * NS_PER_MS)
#define THREAD_EXIT_NS (200 * NS_PER_MS)

/* Whatever the limit is: other plugins may use select(), which ends at descriptor 1023. */
#define MAX_KEPT_FILES 512
#define MAX_DIRECTORY_PASSES 64
/* libibumad finds no more. */
#define MAX_AGENTS 64

struct collector {
	struct options *options;
	struct context context;
	struct shared_devices shared_devices;
	struct directory_passes directory_passes;
	struct device_table devices;
	struct host_groups host;
	struct host_groups apart;
};

/* Together they leave half of the descriptor limit to the host. */
static void set_budgets(struct collector *collector)
{
	struct context *context = &collector->context;
	struct rlimit limit = { 0 };
	rlim_t to_keep;

	getrlimit(RLIMIT_NOFILE, &limit);
	/* A saved tree's files may be replaced, which a kept descriptor would not see. */
	to_keep = context->is_live ? limit.rlim_cur : 0;
	atomic_init(&context->file_budget.left, (int)MIN_OF(to_keep / 4, MAX_KEPT_FILES));
	atomic_init(&context->agent_budget.left, (int)MIN_OF(to_keep / 8, MAX_AGENTS));
	directory_passes_init(
		&collector->directory_passes,
		(unsigned int)MIN_OF(MAX_OF(limit.rlim_cur / 16, 1), MAX_DIRECTORY_PASSES));
	context->directory_passes = &collector->directory_passes;
}

static void select_families(struct context *context)
{
	const struct options *options = context->options;

	for (size_t i = 0; i < options->table.count; i++) {
		const struct group *group = options->table.groups[i];

		for (size_t n = 0; n < group->family_count; n++)
			if (options_select_metric(options,
						  (struct metric){ &group->families[n], NULL }))
				context->selected_families[i] |= UINT64_C(1) << n;
	}
}

static bool make_lock_workers(struct context *context)
{
	for (enum kernel_lock lock = 0; lock < LOCK_COUNT; lock++) {
		context->lock_workers[lock] = lock_worker_new(lock);
		if (!context->lock_workers[lock])
			return false;
	}
	return true;
}

static bool make_group_shared(struct context *context)
{
	const struct options *options = context->options;

	for (size_t i = 0; i < options->table.count; i++) {
		if (!(options->groups & GROUP_BIT(i)) || !options->table.groups[i]->new_shared)
			continue;
		context->group_shared[i] = options->table.groups[i]->new_shared();
		if (!context->group_shared[i])
			return false;
	}
	return true;
}

/* Frees nothing if a thread is left, since it will go on to use the options and its own state. */
static bool release(struct collector *collector)
{
	uint64_t deadline_ns = clock_monotonic_ns() + THREAD_EXIT_NS;
	bool ended = scheduler_release(&collector->devices.scheduler, deadline_ns);

	ended &= scheduler_release(&collector->apart.scheduler, deadline_ns);
	if (!scheduler_release(&collector->host.scheduler, deadline_ns) || !ended)
		return false;
	for (size_t i = 0; i < LOCK_COUNT; i++)
		ended &= lock_worker_free(collector->context.lock_workers[i], deadline_ns);
	if (!ended)
		return false;
	device_table_release(&collector->devices);
	host_groups_release(&collector->host);
	host_groups_release(&collector->apart);
	for (size_t i = 0; i < collector->options->table.count; i++)
		if (collector->context.group_shared[i])
			collector->options->table.groups[i]->free_shared(
				collector->context.group_shared[i]);
	shared_devices_release(&collector->shared_devices);
	directory_passes_release(&collector->directory_passes);
	options_free(collector->options);
	free(collector);
	return true;
}

struct collector *collector_new(struct options *options, uint64_t interval_ns, uint64_t deadline_ns)
{
	struct collector *collector = allocate(sizeof(*collector));
	struct context *context;

	if (!collector) {
		options_free(options);
		return NULL;
	}
	collector->options = options;
	context = &collector->context;
	context->options = options;
	context->interval_ns = MAX_OF(interval_ns, 1);
	context->is_live = sysfs_is_mounted_at(options->sysfs_root);
	context->silence_limit_is_fixed = deadline_ns != 0;
	if (deadline_ns == 0)
		deadline_ns = MIN_OF(interval_ns / 2, MAX_DEADLINE_NS);
	/* At short intervals, a busy host misses deadlines with nothing wrong. */
	context->silence_limit_ns = MAX_OF(deadline_ns, NS_PER_SECOND);
	context->shared_devices = &collector->shared_devices;
	shared_devices_init(&collector->shared_devices, options);
	set_budgets(collector);
	select_families(context);
	if (make_lock_workers(context) && make_group_shared(context) &&
	    device_table_init(&collector->devices, context, deadline_ns) == 0 &&
	    host_groups_init(&collector->host, context, false, deadline_ns) == 0 &&
	    host_groups_init(&collector->apart, context, true,
			     MIN_OF(deadline_ns, APART_DEADLINE_NS)) == 0)
		return collector;
	release(collector);
	return NULL;
}

static void deliver_health(struct collector *collector, uint64_t took_ns, const struct sink *sink)
{
	struct sample_time time = { clock_wall_ns(), collector->context.interval_ns };
	struct device_count count = device_table_count(&collector->devices);
	const uint64_t values[] = {
		[SELF_CYCLE_MICROSECONDS] = took_ns / 1000,
		[SELF_READ_ERRORS] = atomic_load(&collector->context.read_errors),
		[SELF_STUCK_DEVICES] = count.stuck,
		[SELF_SLOW_DEVICES] = count.slow,
		[SELF_DEVICES] = count.watched,
	};
	/* Until the devices have been listed, their number is not known to be 0. */
	size_t known = collector->devices.listed ? ARRAY_SIZE(values) : SELF_STUCK_DEVICES;

	for (size_t i = 0; sink->sample && i < known; i++)
		sink->sample(sink->host,
			     &(struct sample){ &self_group,
					       &self_subject,
					       { &self_families[i], NULL },
					       { values[i] } },
			     &time);
}

bool collector_read_devices(struct collector *collector, const struct sink *sink)
{
	uint64_t start_ns = clock_monotonic_ns();
	bool whole = device_table_read(&collector->devices, sink);

	deliver_health(collector, clock_monotonic_ns() - start_ns, sink);
	return whole;
}

bool collector_has_host_work(const struct collector *collector)
{
	return host_groups_are_awake(&collector->host);
}

bool collector_read_host(struct collector *collector, const struct sink *sink)
{
	return host_groups_read(&collector->host, sink);
}

bool collector_has_work_apart(const struct collector *collector)
{
	return collector->apart.count;
}

static bool collects_only_apart(const struct options *options)
{
	for (size_t i = 0; i < options->table.count; i++)
		if (options->groups & GROUP_BIT(i) && !options->table.groups[i]->runs_apart)
			return false;
	return true;
}

bool collector_read_apart(struct collector *collector, const struct sink *sink)
{
	struct sink hurried = *sink;

	if (!collector_has_work_apart(collector))
		return true;
	if (sink->awaits_deferred_work || collects_only_apart(collector->options))
		return host_groups_read(&collector->apart, sink);
	hurried.keeps_waiting = NULL;
	host_groups_read(&collector->apart, &hurried);
	return true;
}

bool collector_has_listed(const struct collector *collector)
{
	return collector->devices.listed;
}

bool collector_failed_to_open(const struct collector *collector, const struct device_name *device)
{
	const struct watched_device *watched;

	TAILQ_FOREACH(watched, &collector->devices.devices, link)
		if (watched->view.name.registration == device->registration)
			return watched->failed_to_open;
	return false;
}

const char *collector_missing(const struct collector *collector, unsigned int group)
{
	return atomic_load(&collector->context.missing[group]);
}

static bool may_go_on_closing(struct collector *collector, uint64_t for_ns)
{
	return for_ns < CLOSING_NS ||
	       (for_ns < CLEANUP_NS &&
		(scheduler_awaits_cleanup(&collector->devices.scheduler, CLOSING_NS) ||
		 scheduler_awaits_cleanup(&collector->host.scheduler, CLOSING_NS)));
}

void collector_free(struct collector *collector, const struct sink *sink)
{
	const struct sink log_only = { .log = sink->log, .host = sink->host };
	uint64_t start_ns = clock_monotonic_ns();

	if (!collector)
		return;
	atomic_store(&collector->context.is_closing, true);
	/* In short turns, so that a stuck reader of one scheduler cannot use up the other's time.
	 */
	for (;;) {
		/* What has no thread at all has read nothing, and so holds nothing. */
		bool devices_closed = device_table_stop(&collector->devices) ||
				      pool_is_starved(collector->devices.scheduler.pool, 0);
		bool host_closed = host_groups_stop(&collector->host) ||
				   pool_is_starved(collector->host.scheduler.pool, 0);
		bool apart_closed = host_groups_stop(&collector->apart) ||
				    pool_is_starved(collector->apart.scheduler.pool, 0);
		uint64_t now_ns = clock_monotonic_ns();

		if ((devices_closed && host_closed && apart_closed) ||
		    !may_go_on_closing(collector, now_ns - start_ns))
			break;
		scheduler_finish(&collector->devices.scheduler, now_ns + CLOSING_STEP_NS,
				 &log_only);
		scheduler_finish(&collector->host.scheduler, now_ns + CLOSING_STEP_NS, &log_only);
		scheduler_finish(&collector->apart.scheduler, now_ns + CLOSING_STEP_NS, &log_only);
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	}
	if (!release(collector))
		sink_log(
			sink, SEVERITY_WARNING,
			"leaving behind threads that are stuck in the kernel; the process cannot end before they return");
}
