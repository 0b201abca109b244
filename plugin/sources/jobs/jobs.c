/* SPDX-License-Identifier: MIT */
/* Each job's objects and driver counters, summed over the devices. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "fed_devices.h"
#include "sources.h"

/* The devices are listed by another thread, which starts at the same moment. */
#define FIRST_DISCOVERY_TRIES 25
#define FIRST_DISCOVERY_PAUSE_NS (20 * NS_PER_MS)

/* For the gauges that count objects or their bytes. */
static enum object_kind kind_behind(size_t gauge)
{
	if (gauge < GAUGE_CQS)
		return OBJECT_QP;
	if (gauge == GAUGE_CONTEXTS)
		return OBJECT_CONTEXT;
	return gauge == GAUGE_CQS ? OBJECT_CQ : OBJECT_MR;
}

struct jobs {
	bool started;
	/* KIND_BITs: what the Counter option leaves of use, and what this reading has sums of. */
	unsigned int wanted;
	unsigned int summed;
	bool unsized_logged;
	bool no_contexts_logged;
	struct fault fault;
	struct fault stuck_fault;

	struct device_views views;
	struct job_device *devices;
	struct fed_devices fed;
	struct job_table table;
	struct thread_jobs threads;
};

static void start(struct jobs *self, const struct visit *visit)
{
	self->started = true;
	self->fed.accounts.table = &self->table;
	/* Contexts also tell which jobs use a device that is left out. */
	self->wanted = KIND_BIT(OBJECT_COUNTER_SET) | KIND_BIT(OBJECT_CONTEXT);
	for (size_t i = 0; i < GAUGE_DEVICES_LEFT_OUT; i++)
		if (visit_wants(visit, &job_families[i]))
			self->wanted |= KIND_BIT(kind_behind(i));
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
	return nldev_dump(visit->netlink, &(struct nldev_request){ .command = RDMA_NLDEV_CMD_GET },
			  not_listed_yet, NULL);
}

static struct job_device *device_at(struct jobs *self, uint32_t index)
{
	struct job_device *device;

	for (device = self->devices; device; device = device->next)
		if (device->index == index)
			return device;
	device = allocate(sizeof(*device));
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
		job_device_release(device, visit);
		free(device);
	}
}

static void explain_contexts(struct jobs *self, struct visit *visit,
			     const struct job_device *device)
{
	if (!job_device_lacks_contexts(device) || self->no_contexts_logged ||
	    !(self->fed.first || visit_wants(visit, &job_families[GAUGE_CONTEXTS])))
		return;
	self->no_contexts_logged = true;
	visit_log(
		visit, SEVERITY_OKAY,
		"jobs: job_ctx is withheld and the ports' counts all go to job-other, since this kernel cannot list contexts; that needs Linux 5.13");
}

static void read_devices(struct jobs *self, struct visit *visit)
{
	unsigned int given = self->views.count ? 0 : self->wanted, awaited = 0;
	const char *stuck = NULL;

	for (size_t i = 0; i < self->views.count; i++) {
		const struct device_view *view = &self->views.items[i];
		struct job_device *device = device_at(self, view->index);

		if (view->stuck)
			stuck = view->name.shown;
		if (!device) {
			awaited = self->wanted;
			continue;
		}
		device->is_listed = true;
		job_device_read(device, &self->threads, view, self->wanted);
		explain_contexts(self, visit, device);
		given |= device->kinds[SHARE_GIVEN];
		awaited |= device->kinds[SHARE_AWAITED];
	}
	self->summed = given & ~awaited;
	drop_unlisted_devices(self, visit);
	if (stuck)
		fault_raise(
			&self->stuck_fault, visit,
			"jobs: sums are withheld while %s is stuck or cannot be read, and go on without it if that lasts",
			stuck);
	else
		fault_clear(&self->stuck_fault, visit, "jobs: asking every device");
}

/* The devices' records have only the ids of contexts, whose jobs must be found while they last. */
static void read_contexts(struct jobs *self)
{
	for (size_t i = 0; i < self->views.count; i++) {
		struct job_device *device = device_at(self, self->views.items[i].index);

		if (device)
			job_device_read_contexts(device, &self->threads, &self->views.items[i]);
	}
}

static void add_up(struct jobs *self, struct visit *visit)
{
	struct job_device *device;

	for (device = self->devices; device; device = device->next)
		job_device_hold_jobs(device, visit, self->summed);
	job_table_review(&self->table, visit, self->threads.lookup.now_ticks);
	for (device = self->devices; device; device = device->next)
		job_device_add_up(device, &self->table, visit);
}

static bool is_known(const struct jobs *self, const struct job_sums *sums, size_t gauge)
{
	enum object_kind kind = kind_behind(gauge);

	if (gauge == GAUGE_DEVICES_LEFT_OUT)
		return self->summed || sums->gauges[gauge];
	if (gauge == GAUGE_MR_BYTES && sums->has_unsized_region)
		return false;
	/* All that it has may be on a device that is left out, and 0 would say that it has none. */
	return self->summed & KIND_BIT(kind) &&
	       (sums->gauges[object_counts[kind]] || !(sums->lacks & KIND_BIT(kind)));
}

static void explain_unsized(struct jobs *self, struct visit *visit, const struct job *job)
{
	if (!job->sums.has_unsized_region || self->unsized_logged ||
	    !visit_wants(visit, &job_families[GAUGE_MR_BYTES]))
		return;
	self->unsized_logged = true;
	visit_log(
		visit, SEVERITY_OKAY,
		"jobs: the kernel gives a memory region no length, as some drivers do for GPU memory; job_mr_bytes is withheld for jobs that have one");
}

static void publish(struct jobs *self, struct visit *visit, struct job *job)
{
	explain_unsized(self, visit, job);
	for (size_t i = 0; i < JOB_GAUGE_COUNT; i++)
		if (visit_wants(visit, &job_families[i]) && is_known(self, &job->sums, i))
			visit_sample(visit, &job->subject,
				     (struct metric){ &job_families[i], NULL },
				     (union value){ job->sums.gauges[i] });
	/* A total that stood still and then caught up would draw a calm and a spike. */
	if (!(self->summed & KIND_BIT(OBJECT_COUNTER_SET)))
		return;
	for (size_t i = 0; i < job->totals.count; i++)
		job->totals.counters[i]->fresh = true;
	counter_set_publish(&job->totals, visit, &job->subject);
	job->totals_published = job->totals.count > 0;
}

static bool can_read(struct jobs *self, struct visit *visit)
{
	int tries = self->started ? 1 : FIRST_DISCOVERY_TRIES;
	int status;

	if (!visit->context->is_live) {
		if (!self->fault.failures)
			fault_raise(
				&self->fault, visit,
				"jobs: a saved tree has no processes; remove SysfsRoot, or point it at a sysfs mount");
		return false;
	}
	if (!self->started)
		start(self, visit);
	while ((status = list_devices(self, visit)) == -EAGAIN && --tries)
		nanosleep(&(struct timespec){ .tv_nsec = FIRST_DISCOVERY_PAUSE_NS }, NULL);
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
	bool is_due = visit_is_due(visit);

	if ((!is_due && !fed_devices_find(&self->fed, visit)) || !can_read(self, visit))
		return;
	thread_jobs_begin(&self->threads, &self->table, visit);
	if (is_due)
		read_devices(self, visit);
	else
		read_contexts(self);
	thread_jobs_end(&self->threads);
	if (fed_devices_find(&self->fed, visit))
		fed_devices_take(&self->fed, &self->threads, &self->views, self->devices);
	if (!is_due)
		return;
	add_up(self, visit);
	for (size_t i = 0; i < self->table.count; i++)
		if (self->table.jobs[i]->has_series)
			publish(self, visit, self->table.jobs[i]);
	publish(self, visit, &self->table.other);
	/* Left to the core, this would be said only of the samples that come last. */
	visit_counted(visit, (struct time_span){ visit->now_ns, visit_heard(visit) });
	fed_devices_publish(&self->fed, visit, &self->views);
}

static void close_jobs(void *state, struct visit *visit)
{
	struct jobs *self = state;

	/* Between readings, none is marked as listed. */
	drop_unlisted_devices(self, visit);
	fed_devices_release(&self->fed, visit);
	job_table_release(&self->table, visit);
	free(self->views.items);
}

const struct source jobs_source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(struct jobs),
	.needs_devices = true,
	.runs_every_cycle = true,
	.read = read_jobs,
	.close = close_jobs,
};
