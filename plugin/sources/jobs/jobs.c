/* SPDX-License-Identifier: MIT */
/*
 * Each job's objects and driver counters, summed over the devices. A sum is reported only when
 * every device has given its part.
 */
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "sets.h"

/* The devices are listed by another thread, which starts at the same moment. */
#define FIRST_LISTING_TRIES 25
#define FIRST_LISTING_PAUSE_NS (20 * NS_PER_MS)

#define KIND_BIT(kind) (1U << (kind))
#define HELD_KIND_COUNT (OBJECT_MR + 1)

#define GAUGE(kind, type, name, help)                        \
	{                                                    \
		{ name, name, help, type, GROUP_JOBS }, kind \
	}
#define QPS_IN(state, meaning) \
	GAUGE(OBJECT_QP, TYPE_COUNT, "job_qp_" state, "The job's queue pairs that " meaning ".")

static const struct {
	struct metric metric;
	enum object_kind kind;
} gauges[JOB_GAUGE_COUNT] = {
	[GAUGE_QPS] = GAUGE(OBJECT_QP, TYPE_COUNT, "job_qp", "The job's queue pairs."),
	[GAUGE_QPS_IN_STATE] = QPS_IN("reset", "are new or have been reset"),
	QPS_IN("init", "are initialized but not connected"),
	QPS_IN("rtr", "are ready to receive"),
	QPS_IN("rts", "are ready to send"),
	QPS_IN("sqd", "are draining their send queue"),
	QPS_IN("sqe", "have had a send error"),
	QPS_IN("err", "have failed or been disconnected"),
	[GAUGE_CQS] = GAUGE(OBJECT_CQ, TYPE_COUNT, "job_cq", "The job's completion queues."),
	[GAUGE_MRS] = GAUGE(OBJECT_MR, TYPE_COUNT, "job_mr", "The job's memory regions."),
	[GAUGE_MR_BYTES] = GAUGE(OBJECT_MR, TYPE_BYTES, "job_mr_bytes",
				 "The lengths of the job's memory regions, added up."),
};

/* QPs come before the sets that are bound to them. */
static const struct part {
	enum object_kind kind;
	const char *name;
} parts[] = {
	{ OBJECT_QP, "QPs" },
	{ OBJECT_CQ, "CQs" },
	{ OBJECT_MR, "MRs" },
	{ OBJECT_COUNTER_SET, "counter sets" },
};

struct job_device {
	uint32_t index;
	bool is_listed;
	struct holdings holdings[HELD_KIND_COUNT];
	struct bound_sets sets;
	struct fault faults[ARRAY_SIZE(parts)];
	struct job_device *next;
};

struct jobs {
	bool started;
	bool gauge_selected[JOB_GAUGE_COUNT];
	/* KIND_BITs: what the Counter option leaves of use, and what this reading lacks. */
	unsigned int wanted;
	unsigned int incomplete;
	struct fault fault;
	struct fault stuck_fault;

	struct device_views views;
	struct job_device *devices;
	struct job_table table;
	struct owners owners;
};

static void start(struct jobs *self, const struct options *options)
{
	self->started = true;
	self->wanted = KIND_BIT(OBJECT_COUNTER_SET);
	for (size_t i = 0; i < JOB_GAUGE_COUNT; i++) {
		self->gauge_selected[i] = options_select_metric(options, &gauges[i].metric, NULL);
		if (self->gauge_selected[i])
			self->wanted |= KIND_BIT(gauges[i].kind);
	}
}

static int not_listed_yet(void *arg, struct nlmsghdr *message)
{
	(void)arg, (void)message;
	return -EAGAIN;
}

/* An empty list may be out of date, or mean that there is no netlink. Only asking tells. */
static int list_devices(struct jobs *self, struct visit *visit)
{
	int status = visit_list_devices(visit, &self->views);

	if (status || self->views.count)
		return status;
	return nldev_dump(visit_netlink(visit),
			  &(struct nldev_request){ .command = RDMA_NLDEV_CMD_GET }, not_listed_yet,
			  NULL);
}

static struct job_device *device_at(struct jobs *self, uint32_t index)
{
	struct job_device *device;

	for (device = self->devices; device; device = device->next)
		if (device->index == index)
			return device;
	device = calloc(1, sizeof(*device));
	if (device) {
		device->index = index;
		device->next = self->devices;
		self->devices = device;
	}
	return device;
}

static void drop_unlisted_devices(struct jobs *self, struct visit *visit)
{
	for (struct job_device **link = &self->devices; *link;) {
		struct job_device *device = *link;

		if (device->is_listed) {
			device->is_listed = false;
			link = &device->next;
			continue;
		}
		*link = device->next;
		for (size_t kind = 0; kind < HELD_KIND_COUNT; kind++)
			free(device->holdings[kind].items);
		bound_sets_release(&device->sets, visit);
		free(device);
	}
}

static void note_removal(void *arg, int error, struct nlmsghdr *reply)
{
	(void)reply;
	*(bool *)arg = error == -EINVAL;
}

static bool was_removed(struct visit *visit, uint32_t index)
{
	struct nldev_request request = { RDMA_NLDEV_CMD_GET,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, index } } };
	bool removed = false;

	nldev_queue(visit_netlink(visit), &request, note_removal, &removed);
	nldev_flush(visit_netlink(visit));
	return removed;
}

static bool read_part(struct jobs *self, struct visit *visit, struct job_device *device,
		      const struct device_view *view, const struct part *part)
{
	struct fault *fault = &device->faults[part - parts];
	bool is_sets = part->kind == OBJECT_COUNTER_SET;
	int status;

	if (view->stuck || !fault_allows_try(fault))
		return false;
	if (is_sets)
		status = bound_sets_read(&device->sets, &self->owners, view,
					 &device->holdings[OBJECT_QP]);
	else
		status = holdings_read(&device->holdings[part->kind], &self->owners, view,
				       part->kind);
	if (status == 0)
		fault_clear(fault, visit, "jobs: listing the %s of %s", part->name, view->name);
	else if (!was_removed(visit, view->index))
		fault_raise(fault, visit,
			    "jobs: cannot list the %s of %s, so their sums are withheld: %s",
			    part->name, view->name,
			    is_sets && status == -EMSGSIZE
				    ? "one has more QPs than the kernel can put in a message"
				    : errno_text(status));
	return status == 0;
}

static void read_devices(struct jobs *self, struct visit *visit)
{
	const char *stuck = NULL;

	for (size_t i = 0; i < self->views.count; i++) {
		const struct device_view *view = &self->views.items[i];
		struct job_device *device = device_at(self, view->index);

		if (device)
			device->is_listed = true;
		if (view->stuck)
			stuck = view->name;
		for (const struct part *part = parts; part < parts + ARRAY_SIZE(parts); part++)
			if (self->wanted & KIND_BIT(part->kind) &&
			    !(device && read_part(self, visit, device, view, part)))
				self->incomplete |= KIND_BIT(part->kind);
	}
	drop_unlisted_devices(self, visit);
	if (stuck)
		fault_raise(
			&self->stuck_fault, visit,
			"jobs: sums are withheld while %s is stuck; the Port option can leave it out",
			stuck);
	else
		fault_clear(&self->stuck_fault, visit, "jobs: asking every device");
}

static void add_up(struct jobs *self, struct visit *visit)
{
	struct job_device *device;

	for (device = self->devices; device; device = device->next) {
		for (size_t kind = 0; kind < HELD_KIND_COUNT; kind++)
			holdings_hold_jobs(&device->holdings[kind]);
		bound_sets_hold_jobs(&device->sets);
	}
	job_table_review(&self->table, visit, self->owners.now_ticks);
	for (device = self->devices; device; device = device->next) {
		for (enum object_kind kind = 0; kind < HELD_KIND_COUNT; kind++)
			holdings_tally(&device->holdings[kind], &self->table, kind);
		bound_sets_credit(&device->sets, &self->table, visit);
	}
}

static void publish(const struct jobs *self, struct visit *visit, struct job *job)
{
	for (size_t i = 0; i < JOB_GAUGE_COUNT; i++)
		if (self->gauge_selected[i] && !(self->incomplete & KIND_BIT(gauges[i].kind)))
			report_sample(visit, &job->subject, &gauges[i].metric, job->gauges[i]);
	/* A total that stood still and then caught up would draw a calm and a spike. */
	if (self->incomplete & KIND_BIT(OBJECT_COUNTER_SET))
		return;
	for (size_t i = 0; i < job->totals.count; i++)
		job->totals.counters[i]->fresh = true;
	counter_set_publish(&job->totals, visit, &job->subject);
	job->totals_published = job->totals.count > 0;
}

static bool can_read(struct jobs *self, struct visit *visit)
{
	int tries = self->started ? 1 : FIRST_LISTING_TRIES;
	int status;

	if (!visit->context->is_live) {
		if (!self->fault.failures)
			fault_raise(
				&self->fault, visit,
				"jobs: a saved tree has no processes; remove SysfsRoot, or point it at a sysfs mount");
		return false;
	}
	if (!self->started)
		start(self, visit->context->options);
	while ((status = list_devices(self, visit)) == -EAGAIN && --tries)
		nanosleep(&(struct timespec){ .tv_nsec = FIRST_LISTING_PAUSE_NS }, NULL);
	if (status == 0)
		fault_clear(&self->fault, visit, "jobs: RDMA netlink");
	else if (status != -EAGAIN && !self->fault.failures)
		fault_raise(
			&self->fault, visit,
			"jobs: cannot use RDMA netlink (%s); load the adapter's driver, and allow the daemon AF_NETLINK sockets",
			errno_text(status));
	return status == 0;
}

static void read_jobs(void *state, struct visit *visit)
{
	struct jobs *self = state;

	if (!can_read(self, visit))
		return;
	self->incomplete = 0;
	owners_begin(&self->owners, &self->table, visit);
	read_devices(self, visit);
	owners_end(&self->owners);
	add_up(self, visit);
	for (size_t i = 0; i < self->table.count; i++)
		if (self->table.jobs[i]->has_series)
			publish(self, visit, self->table.jobs[i]);
	publish(self, visit, &self->table.other);
}

static void close_jobs(void *state, struct visit *visit)
{
	struct jobs *self = state;

	/* Between readings, none is marked as listed. */
	drop_unlisted_devices(self, visit);
	job_table_release(&self->table, visit);
	free(self->views.items);
}

const struct source jobs_source = {
	.name = "jobs",
	.scope = PER_HOST,
	.groups = GROUP_BIT(GROUP_JOBS),
	.state_size = sizeof(struct jobs),
	.read = read_jobs,
	.close = close_jobs,
};
