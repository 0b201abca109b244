/* SPDX-License-Identifier: MIT */
/* A port's driver counters, and the common traffic series where the driver is what counts them. */
#include <errno.h>

#include "counter_files.h"
#include "nldev.h"

#define DIRECTORY "hw_counters"

struct driver_counters {
	struct counter_set set;
	struct counter_files files;
	/* While a request is out. Replies come after the visit has moved on to other ports. */
	struct visit visit;
	bool wanted;
	bool asked;
	int error;
	uint64_t read_ns;
	/* A bit for each common series that some counter feeds. */
	unsigned int feeds;

	struct fault fault;
	/* The port is known to have counters in netlink, so an error is the driver's. */
	bool netlink_has_them;
	bool uses_files;
};

static struct counter_kind kind_of(const struct visit *visit)
{
	return (struct counter_kind){ .group = GROUP_DRIVER, .driver = visit->device->driver };
}

static bool publishes_own_names(const struct visit *visit)
{
	return visit_is_due(visit, GROUP_DRIVER) && !visit->device->traffic_only;
}

static bool may_feed(const struct visit *visit, int metric)
{
	return metric != FEEDS_NOTHING && visit_is_due(visit, GROUP_PORT) &&
	       visit_wants(visit, (enum fixed_metric)metric) &&
	       visit->port->traffic[metric] != TRAFFIC_FROM_PMA;
}

static bool is_wanted(const struct visit *visit, const struct counter *counter)
{
	return (publishes_own_names(visit) && counter->selected) ||
	       may_feed(visit, counter->info.feeds);
}

/* If nothing was of use last time, look once a minute: optional counters come and go. */
static bool worth_asking(const struct driver_counters *self, const struct visit *visit)
{
	bool unknown = visit_minute_passed(visit, self->read_ns);

	for (int metric = 0; metric < TRAFFIC_METRIC_COUNT; metric++)
		if (may_feed(visit, metric) && (self->read_ns == 0 || self->feeds & 1U << metric))
			return true;
	return publishes_own_names(visit) && (unknown || self->set.selected_count);
}

static void on_counter(void *arg, const char *name, uint64_t value)
{
	struct driver_counters *self = arg;
	struct counter_kind kind = kind_of(&self->visit);

	counter_set_record(&self->set, &self->visit, &kind, name, value);
}

static void on_reply(void *arg, int error, struct nlmsghdr *reply)
{
	struct driver_counters *self = arg;

	self->error = error ? error : nldev_parse_counters(reply, on_counter, self);
}

static void request_counters(void *state, struct visit *visit)
{
	struct driver_counters *self = state;

	self->wanted = worth_asking(self, visit);
	self->asked = self->wanted && visit->device->has_index && fault_allows_try(&self->fault);
	if (!self->asked)
		return;
	self->visit = *visit;
	visit_queue(visit, RDMA_NLDEV_CMD_STAT_GET, on_reply, self);
}

static void on_status(void *arg, int error, struct nlmsghdr *reply)
{
	struct driver_counters *self = arg;

	(void)reply;
	self->netlink_has_them = error == 0;
}

static void take_failure(struct driver_counters *self, struct visit *visit)
{
	/* EINVAL is the answer of an old kernel, a driver without counters, and one that failed. */
	if (self->error == -EINVAL && !self->netlink_has_them && !self->uses_files) {
		visit_queue(visit, RDMA_NLDEV_CMD_STAT_GET_STATUS, on_status, self);
		nldev_flush(visit_netlink(visit));
	}
	if (self->error == -EMSGSIZE || (self->error == -EINVAL && !self->netlink_has_them))
		self->uses_files = true;
	if (!self->uses_files)
		fault_raise(&self->fault, visit, "cannot read the driver's counters: %s",
			    errno_text(self->error));
	else if (self->error == -EMSGSIZE &&
		 !sysfs_exists(
			 &(struct sysfs_dir){ visit->device->path, (int)visit->port->number, "" },
			 DIRECTORY))
		fault_raise(
			&self->fault, visit,
			"the driver's counters are too many for netlink, and sysfs hides them from this network namespace");
	else
		fault_back_off(&self->fault);
}

static void take_success(struct driver_counters *self, struct visit *visit)
{
	if (self->uses_files)
		self->fault = (struct fault){ 0 };
	fault_clear(&self->fault, visit, "reading the driver's counters");
	for (size_t i = 0; i < self->set.count; i++) {
		struct counter *counter = self->set.counters[i];

		/* An optional counter that is off restarts from zero when it is switched on. */
		if (!counter->seen)
			ledger_narrow_cleared(&counter->ledger);
		if (self->uses_files)
			sysfs_file_close(&counter->file.file, &visit->context->file_budget);
	}
	self->netlink_has_them = true;
	self->uses_files = false;
	self->read_ns = visit->now_ns;
}

static void read_files(struct driver_counters *self, struct visit *visit)
{
	struct counter_kind kind = kind_of(visit);

	if (counter_files_list(&self->files, &self->set, visit, &kind, DIRECTORY) == 0)
		return;
	counter_files_read(&self->files, &self->set, visit, DIRECTORY, is_wanted);
	self->read_ns = visit->now_ns;
}

static void feed_common_series(struct driver_counters *self, struct visit *visit)
{
	uint64_t sums[TRAFFIC_METRIC_COUNT] = { 0 };
	unsigned int incomplete = 0;

	for (size_t i = 0; i < self->set.count; i++) {
		const struct counter *counter = self->set.counters[i];

		if (counter->info.feeds == FEEDS_NOTHING)
			continue;
		self->feeds |= 1U << counter->info.feeds;
		incomplete |= (unsigned int)!counter->fresh << counter->info.feeds;
		sums[counter->info.feeds] += counter->value;
	}
	for (int metric = 0; metric < TRAFFIC_METRIC_COUNT; metric++) {
		if (!(self->feeds & ~incomplete & 1U << metric) || !may_feed(visit, metric))
			continue;
		visit->port->traffic[metric] = TRAFFIC_FROM_DRIVER;
		report_fixed(visit, (enum fixed_metric)metric, sums[metric]);
	}
}

static void read_counters(void *state, struct visit *visit)
{
	struct driver_counters *self = state;

	if (!self->wanted)
		return;
	if (self->asked && self->error)
		take_failure(self, visit);
	else if (self->asked)
		take_success(self, visit);
	if (self->uses_files || !visit->device->has_index)
		read_files(self, visit);
	feed_common_series(self, visit);
	counter_set_publish(&self->set, visit,
			    publishes_own_names(visit) ? &visit->port->subject : NULL);
}

static void close_counters(void *state, struct visit *visit)
{
	struct driver_counters *self = state;

	counter_set_release(&self->set, visit);
}

const struct source driver_counters_source = {
	.name = "driver counters",
	.scope = PER_PORT,
	.groups = GROUP_BIT(GROUP_PORT) | GROUP_BIT(GROUP_DRIVER),
	.state_size = sizeof(struct driver_counters),
	.request = request_counters,
	.read = read_counters,
	.close = close_counters,
};
