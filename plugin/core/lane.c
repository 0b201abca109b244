/* SPDX-License-Identifier: MIT */
#include "lane.h"

#include <errno.h>
#include <string.h>

#include "nldev.h"

#define MIN_PATIENCE_NS (5 * NS_PER_MS)
#define MAX_PATIENCE_NS (100 * NS_PER_MS)

int lane_init(struct lane *lane, struct context *context, struct directory *directory,
	      unsigned int threads, uint64_t deadline_ns)
{
	lane->context = context;
	lane->directory = directory;
	lane->deadline_ns = deadline_ns;
	pthread_mutex_init(&lane->lock, NULL);
	lane->pool = pool_new(threads,
			      MIN_OF(MAX_OF(deadline_ns / 6, MIN_PATIENCE_NS), MAX_PATIENCE_NS));
	return lane->pool ? 0 : -ENOMEM;
}

bool lane_release(struct lane *lane, uint64_t deadline_ns)
{
	if (!pool_free(lane->pool, deadline_ns))
		return false;
	lane_keep_sockets(lane, false);
	pthread_mutex_destroy(&lane->lock);
	return true;
}

void lane_keep_sockets(struct lane *lane, bool keep)
{
	pthread_mutex_lock(&lane->lock);
	lane->keeps_sockets = keep;
	while (!keep && lane->spare_count)
		nldev_free(lane->spare_sockets[--lane->spare_count]);
	pthread_mutex_unlock(&lane->lock);
}

struct nldev *visit_netlink(struct visit *visit)
{
	struct lane *lane = visit->lane;

	if (visit->netlink)
		return visit->netlink;
	pthread_mutex_lock(&lane->lock);
	if (lane->spare_count)
		visit->netlink = lane->spare_sockets[--lane->spare_count];
	pthread_mutex_unlock(&lane->lock);
	if (!visit->netlink)
		visit->netlink = nldev_new();
	return visit->netlink;
}

static void return_netlink(struct lane *lane, struct nldev *netlink)
{
	pthread_mutex_lock(&lane->lock);
	if (lane->keeps_sockets && lane->spare_count < MAX_SPARE_SOCKETS) {
		lane->spare_sockets[lane->spare_count++] = netlink;
		netlink = NULL;
	}
	pthread_mutex_unlock(&lane->lock);
	nldev_free(netlink);
}

void visit_queue(struct visit *visit, int command, nldev_reply_fn on_reply, void *arg)
{
	struct nldev_request request = { (enum rdma_nldev_command)command,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, visit->device->index } } };

	if (visit->port)
		request.attributes[1] =
			(struct nldev_attribute){ RDMA_NLDEV_ATTR_PORT_INDEX, visit->port->number };
	nldev_queue(visit_netlink(visit), &request, on_reply, arg);
}

struct sysfs_dir visit_dir(const struct visit *visit, const char *name)
{
	return (struct sysfs_dir){ visit->device->path,
				   visit->port ? (int)visit->port->number : SYSFS_NO_PORT, name };
}

int visit_list_devices(struct visit *visit, struct device_views *views)
{
	struct directory *directory = visit->lane->directory;
	struct device_view *items;
	int status;

	pthread_mutex_lock(&directory->lock);
	items = array_reserve(views->items, &views->capacity, directory->views.count,
			      sizeof(*items));
	status = !items ? -ENOMEM : directory->known ? 0 : -EAGAIN;
	views->count = status ? 0 : directory->views.count;
	if (items)
		views->items = items;
	if (items && views->count)
		memcpy(items, directory->views.items, views->count * sizeof(*items));
	pthread_mutex_unlock(&directory->lock);
	return status;
}

static unsigned int due_groups(const struct context *context, uint64_t run)
{
	unsigned int due = 0;

	for (enum group group = 0; group < GROUP_COUNT; group++)
		if (run % group_period(context, group) == 0)
			due |= GROUP_BIT(group);
	return due & context->options->groups;
}

static void run_reader(struct task *task)
{
	struct reader *reader = (struct reader *)task;
	struct lane *lane = reader->lane;
	struct visit visit = {
		.context = lane->context,
		.due = reader->due,
		.now_ns = clock_monotonic_ns(),
		.report = &reader->report,
		.lane = lane,
	};

	reader->report.wall_ns = clock_wall_ns();
	reader->work(reader, &visit);
	if (visit.netlink)
		return_netlink(lane, visit.netlink);
	reader->took_ns = clock_monotonic_ns() - visit.now_ns;
}

void lane_start(struct lane *lane, struct reader *reader)
{
	if (reader->busy)
		return;
	reader->busy = true;
	reader->lane = lane;
	reader->task.run = run_reader;
	reader->due = due_groups(lane->context, reader->runs++) & reader->groups;
	pool_submit(lane->pool, &reader->task, !reader->stuck);
}

void lane_finish(struct lane *lane, uint64_t deadline_ns, const struct sink *sink)
{
	bool over;
	int error;

	do {
		struct task_list finished;
		struct task *task, *next;

		over = pool_collect(lane->pool, deadline_ns, &finished);
		for (task = TAILQ_FIRST(&finished); task; task = next) {
			struct reader *reader = (struct reader *)task;

			next = TAILQ_NEXT(task, link);
			reader->busy = false;
			reader->finish(reader, sink);
		}
	} while (!over);

	error = pool_spawn_error(lane->pool);
	if (error && !lane->spawn_error_logged)
		sink_log(sink, SEVERITY_WARNING, "cannot start a thread: %s", errno_text(error));
	lane->spawn_error_logged = error != 0;
}

/* At short intervals, a busy host misses deadlines with nothing wrong. */
static uint64_t stuck_limit_ns(const struct lane *lane)
{
	return MAX_OF(lane->deadline_ns, NS_PER_SECOND);
}

/*
 * The counters of a slow reading hold what happened while it waited. Under the time at which it
 * began they would draw a spike, and no other one time fits them all.
 */
unsigned int reader_mistimed_groups(const struct reader *reader)
{
	const struct context *context = reader->lane->context;
	unsigned int groups = 0;

	for (enum group group = 0; group < GROUP_COUNT; group++)
		if (reader->took_ns > stuck_limit_ns(reader->lane) &&
		    reader->took_ns > group_period(context, group) * context->interval_ns / 2)
			groups |= GROUP_BIT(group);
	return groups;
}

void reader_deliver(struct reader *reader, const struct sink *sink)
{
	atomic_fetch_add(&reader->lane->read_errors, reader->report.errors);
	report_deliver(&reader->report, reader->lane->context, reader_mistimed_groups(reader),
		       sink);
}

bool reader_check_stuck(struct reader *reader, uint64_t now_ns)
{
	bool was_stuck = reader->stuck;
	uint64_t took_ns;

	if (!reader->lane)
		return false;
	took_ns = reader->busy ? pool_running_for(reader->lane->pool, &reader->task, now_ns)
			       : reader->took_ns;
	if (took_ns >= stuck_limit_ns(reader->lane)) {
		reader->stuck = true;
		reader->stuck_groups = reader->due;
	} else if (!reader->busy && !(reader->stuck_groups & ~reader->due)) {
		/* A quick run that asked less than the slow one would have proved nothing. */
		reader->stuck = false;
	}
	return reader->stuck != was_stuck;
}
