/* SPDX-License-Identifier: MIT */
#include "collector.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "roster.h"

#define DEVICE_THREADS 2
#define HOST_THREADS 1
#define MAX_DEADLINE_NS (2 * NS_PER_SECOND)
#define CLOSING_NS (1300 * NS_PER_MS)
#define CLOSING_STEP_NS (10 * NS_PER_MS)
#define THREAD_EXIT_NS (200 * NS_PER_MS)

/* Whatever the limit is: other plugins may use select(), which ends at descriptor 1023. */
#define MAX_KEPT_FILES 512
/* libibumad finds no more. */
#define MAX_AGENTS 64

struct host_reader {
	struct reader reader;
	const struct source *source;
	void *state;
	bool closing;
	bool closed;
};

struct collector {
	struct options *options;
	struct context context;
	struct directory directory;
	struct lane device_lane;
	struct lane host_lane;
	struct roster roster;
	size_t host_reader_count;
	struct host_reader host_readers[];
};

static void init_context(struct context *context, const struct options *options,
			 uint64_t interval_ns)
{
	struct rlimit limit = { 0 };

	context->options = options;
	context->interval_ns = MAX_OF(interval_ns, 1);
	context->is_live = sysfs_is_mounted_at(options->sysfs_root);
	/* A saved tree's files may be replaced, which a kept descriptor would not see. */
	if (context->is_live)
		getrlimit(RLIMIT_NOFILE, &limit);
	atomic_init(&context->file_budget.left, (int)MIN_OF(limit.rlim_cur / 4, MAX_KEPT_FILES));
	atomic_init(&context->agent_budget.left, (int)MIN_OF(limit.rlim_cur / 8, MAX_AGENTS));
	for (size_t i = 0; i < FIXED_METRIC_COUNT; i++)
		context->fixed_selected[i] =
			options->naming != NAMING_INFINIBAND &&
			options_select_metric(options, &fixed_metrics[i],
					      pma_feeds_common_series(i) ? pma_fields[i].name
									 : NULL);
}

static void run_host_source(struct reader *reader, struct visit *visit)
{
	struct host_reader *self = (struct host_reader *)reader;
	const struct source *source = self->source;

	if (self->closing && source->close)
		source->close(self->state, visit);
	else if (!self->closing && visit->due)
		source->read(self->state, visit);
}

static void check_host_source(struct host_reader *self, uint64_t now_ns, const struct sink *sink)
{
	struct reader *reader = &self->reader;

	if (!reader_check_stuck(reader, now_ns))
		return;
	atomic_fetch_add(&reader->lane->read_errors, reader->stuck);
	sink_log(sink, reader->stuck ? SEVERITY_WARNING : SEVERITY_OKAY, "%s: %s",
		 self->source->name,
		 reader->stuck ? "the kernel does not answer in time"
			       : "the kernel answers in time again");
}

static void finish_host_source(struct reader *reader, const struct sink *sink)
{
	struct host_reader *self = (struct host_reader *)reader;

	reader_deliver(reader, sink);
	self->closed = self->closing;
	if (!self->closed)
		check_host_source(self, 0, sink);
}

static bool add_host_readers(struct collector *collector)
{
	for (size_t i = 0; i < source_count; i++) {
		struct host_reader *self = &collector->host_readers[collector->host_reader_count];

		if (sources[i]->scope != PER_HOST ||
		    !(sources[i]->groups & collector->options->groups))
			continue;
		self->source = sources[i];
		self->reader.groups = sources[i]->groups;
		self->reader.work = run_host_source;
		self->reader.finish = finish_host_source;
		self->state = calloc(1, sources[i]->state_size);
		if (!self->state)
			return false;
		collector->host_reader_count++;
	}
	return true;
}

/* Frees nothing if a thread is left, since it will go on to use the options and its own state. */
static bool release(struct collector *collector)
{
	uint64_t deadline_ns = clock_monotonic_ns() + THREAD_EXIT_NS;
	bool devices_ended = lane_release(&collector->device_lane, deadline_ns);

	if (!lane_release(&collector->host_lane, deadline_ns) || !devices_ended)
		return false;
	roster_release(&collector->roster);
	for (size_t i = 0; i < collector->host_reader_count; i++) {
		report_release(&collector->host_readers[i].reader.report);
		free(collector->host_readers[i].state);
	}
	free(collector->directory.views.items);
	pthread_mutex_destroy(&collector->directory.lock);
	options_free(collector->options);
	free(collector);
	return true;
}

struct collector *collector_new(struct options *options, uint64_t interval_ns, uint64_t deadline_ns)
{
	struct collector *collector =
		calloc(1, sizeof(*collector) + source_count * sizeof(collector->host_readers[0]));
	int device_status, host_status;

	if (!collector) {
		options_free(options);
		return NULL;
	}
	if (deadline_ns == 0)
		deadline_ns = MIN_OF(interval_ns / 2, MAX_DEADLINE_NS);
	collector->options = options;
	init_context(&collector->context, options, interval_ns);
	pthread_mutex_init(&collector->directory.lock, NULL);
	device_status = lane_init(&collector->device_lane, &collector->context,
				  &collector->directory, DEVICE_THREADS, deadline_ns);
	host_status = lane_init(&collector->host_lane, &collector->context, &collector->directory,
				HOST_THREADS, deadline_ns);
	roster_init(&collector->roster, &collector->device_lane);
	if (device_status == 0 && host_status == 0 && add_host_readers(collector))
		return collector;
	release(collector);
	return NULL;
}

static void deliver_health(struct collector *collector, uint64_t took_ns, const struct sink *sink)
{
	static const struct subject self = { .kind = SUBJECT_HOST, .instance = "host-self" };
	struct sample_time time = { clock_wall_ns(), collector->context.interval_ns };
	struct sample samples[] = {
		{ &self, &fixed_metrics[METRIC_CYCLE_MICROSECONDS], took_ns / 1000 },
		{ &self, &fixed_metrics[METRIC_READ_ERRORS],
		  atomic_load(&collector->device_lane.read_errors) +
			  atomic_load(&collector->host_lane.read_errors) },
		{ &self, &fixed_metrics[METRIC_STUCK_DEVICES], 0 },
		{ &self, &fixed_metrics[METRIC_DEVICES], 0 },
	};
	/* Until the devices have been listed, their number is not known to be 0. */
	size_t known = collector->roster.listed ? ARRAY_SIZE(samples) : 2;

	roster_count(&collector->roster, &samples[3].value, &samples[2].value);
	for (size_t i = 0; sink->sample && i < known; i++)
		sink->sample(sink->host, &samples[i], &time);
}

void collector_read_devices(struct collector *collector, const struct sink *sink)
{
	uint64_t start_ns = clock_monotonic_ns();

	roster_read(&collector->roster, sink);
	deliver_health(collector, clock_monotonic_ns() - start_ns, sink);
}

bool collector_has_host_sources(const struct collector *collector)
{
	return collector->host_reader_count > 0;
}

void collector_read_host(struct collector *collector, const struct sink *sink)
{
	struct lane *lane = &collector->host_lane;
	uint64_t now_ns = clock_monotonic_ns();

	/* What came too late for the last cycle. */
	lane_finish(lane, now_ns, sink);
	for (size_t i = 0; i < collector->host_reader_count; i++)
		lane_start(lane, &collector->host_readers[i].reader);
	lane_finish(lane, now_ns + lane->deadline_ns, sink);

	now_ns = clock_monotonic_ns();
	for (size_t i = 0; i < collector->host_reader_count; i++)
		if (collector->host_readers[i].reader.busy)
			check_host_source(&collector->host_readers[i], now_ns, sink);
}

static bool stop_host_sources(struct collector *collector)
{
	bool all_closed = true;

	for (size_t i = 0; i < collector->host_reader_count; i++) {
		struct host_reader *self = &collector->host_readers[i];

		if (!self->closed && !self->reader.busy) {
			self->closing = true;
			lane_start(&collector->host_lane, &self->reader);
		}
		all_closed &= self->closed;
	}
	return all_closed;
}

void collector_free(struct collector *collector, const struct sink *sink)
{
	const struct sink log_only = { .log = sink->log, .host = sink->host };
	uint64_t deadline_ns = clock_monotonic_ns() + CLOSING_NS;

	if (!collector)
		return;
	/* In short turns, so that a stuck reader in one lane cannot use up the other's time. */
	for (uint64_t now_ns = 0; now_ns < deadline_ns; now_ns = clock_monotonic_ns()) {
		bool devices_closed = roster_stop(&collector->roster);

		if (stop_host_sources(collector) && devices_closed)
			break;
		lane_finish(&collector->device_lane, now_ns + CLOSING_STEP_NS, &log_only);
		lane_finish(&collector->host_lane, now_ns + CLOSING_STEP_NS, &log_only);
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	}
	if (!release(collector))
		sink_log(
			sink, SEVERITY_WARNING,
			"leaving behind threads that are stuck in the kernel; the process cannot end before they return");
}
