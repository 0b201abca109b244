/* SPDX-License-Identifier: MIT */
/* A port's driver counters, and the common traffic series where the driver is what counts them. */
#include <errno.h>

#include "nldev.h"
#include "port_group.h"
#include "sources.h"

struct driver_counters {
	struct counter_set set;
	struct counter_files files;
	struct freeze freeze;
	/* While a request is out. Its reply comes after the visit has moved on to other sources. */
	struct visit visit;
	bool is_barren;
	bool wanted;
	bool asked;
	int error;
	uint64_t read_ns;
	/* A bit for each common series that some counter feeds. */
	unsigned int feeds;
	/* A bit for each that has been sent, and what the parts that joined it later came with. */
	unsigned int fed;
	uint64_t late_starts[TRAFFIC_COUNT];

	struct fault fault;
	/* The port is known to have counters in netlink, so an error is the driver's. */
	bool netlink_has_them;
	bool uses_files;
};

static struct counter_kind kind_of(const struct visit *visit)
{
	return driver_counter_kind(SCOPE_PORT, visit->device->driver);
}

static bool publishes_own_names(const struct visit *visit)
{
	return visit_is_due(visit) && !visit->device->traffic_only;
}

static bool may_feed(const struct visit *visit, int traffic)
{
	struct visit for_port;

	if (traffic == FEEDS_NOTHING || !port_is_link(&visit->port->status) ||
	    visit->port->traffic[traffic] == TRAFFIC_FROM_PMA)
		return false;
	for_port = visit_as(visit, &port_group);
	return visit_is_due(&for_port) && port_wants(&for_port, (unsigned int)traffic);
}

static bool is_representor(const struct visit *visit)
{
	return visit->port->status.kind == PORT_KIND_REPRESENTOR;
}

/* Whether the counter is this port's to publish, and not another's repeated here. */
static bool is_ports_own(const struct visit *visit, const struct counter *counter)
{
	if (is_representor(visit))
		return counter->info.counts == COUNTS_REPRESENTED_FUNCTION;
	return counter->info.counts != COUNTS_PHYSICAL_PORT || !visit->device->repeats_port_errors;
}

static bool is_wanted(const struct visit *visit, const struct counter *counter)
{
	if (!is_ports_own(visit, counter))
		return false;
	return (publishes_own_names(visit) &&
		(counter->selected || freeze_watches(&visit->device->traits, counter))) ||
	       may_feed(visit, counter->info.feeds);
}

/* If nothing was of use last time, look once a minute: optional counters come and go. */
static bool worth_asking(const struct driver_counters *self, const struct visit *visit)
{
	bool unknown = visit_minute_passed(visit, self->read_ns);

	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
		if (may_feed(visit, traffic) && (self->read_ns == 0 || self->feeds & 1U << traffic))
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

	self->wanted = !(self->is_barren && is_representor(visit)) && worth_asking(self, visit);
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
	struct sysfs_dir port = visit_dir(visit, "");

	/* EINVAL is the answer of an old kernel, a driver without counters, and one that failed. */
	if (self->error == -EINVAL && !self->netlink_has_them && !self->uses_files) {
		visit_queue(visit, RDMA_NLDEV_CMD_STAT_GET_STATUS, on_status, self);
		netlink_flush(visit->netlink);
	}
	if (self->error == -EMSGSIZE || (self->error == -EINVAL && !self->netlink_has_them))
		self->uses_files = true;
	if (!self->uses_files)
		fault_raise(&self->fault, visit, "cannot read the driver's counters: %s",
			    errno_text(self->error));
	else if (self->error == -EMSGSIZE && !sysfs_exists(&port, DRIVER_DIRECTORY))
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

		/* An optional counter, which never feeds, restarts from zero when switched on. */
		if (!counter->seen && counter->info.feeds == FEEDS_NOTHING)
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

	if (counter_files_list(&self->files, &self->set, visit, &kind, DRIVER_DIRECTORY) == 0)
		return;
	counter_files_read(&self->files, &self->set, visit, DRIVER_DIRECTORY, is_wanted);
	self->read_ns = visit->now_ns;
}

static void withhold_others(struct driver_counters *self, const struct visit *visit)
{
	for (size_t i = 0; i < self->set.count; i++) {
		struct counter *counter = self->set.counters[i];
		/* The uplink has the representors' names too, and they stay at 0 there. */
		bool represents_nothing = counter->info.counts == COUNTS_REPRESENTED_FUNCTION &&
					  !is_representor(visit) && !counter->has_been_filled;

		if (represents_nothing || !is_ports_own(visit, counter))
			counter->fresh = false;
	}
}

/* A representor's list of counters is fixed, as it has no optional ones. */
static bool is_barren_representor(const struct driver_counters *self, const struct visit *visit)
{
	bool list_is_known = self->read_ns || self->files.absence.failures || self->files.listed;

	if (!is_representor(visit) || !list_is_known)
		return false;
	for (size_t i = 0; i < self->set.count; i++)
		if (self->set.counters[i]->selected && is_ports_own(visit, self->set.counters[i]))
			return false;
	return true;
}

/* A part that was not there from the start adds only what it counts from now on. */
static uint64_t sum_parts(struct driver_counters *self, int traffic)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < self->set.count; i++) {
		struct counter *counter = self->set.counters[i];

		if (counter->info.feeds != traffic)
			continue;
		if (!counter->has_fed && self->fed & 1U << traffic)
			self->late_starts[traffic] += counter->value;
		counter->has_fed = true;
		sum += counter->value;
	}
	self->fed |= 1U << traffic;
	return sum - self->late_starts[traffic];
}

static void feed_common_series(struct driver_counters *self, struct visit *visit,
			       struct time_span counted)
{
	struct visit for_port = visit_as(visit, &port_group);
	unsigned int incomplete = 0;

	for (size_t i = 0; i < self->set.count; i++) {
		const struct counter *counter = self->set.counters[i];

		if (counter->info.feeds == FEEDS_NOTHING)
			continue;
		self->feeds |= 1U << counter->info.feeds;
		incomplete |= (unsigned int)!counter->fresh << counter->info.feeds;
	}
	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
		if (!(self->feeds & ~incomplete & 1U << traffic) || !may_feed(visit, traffic))
			continue;
		visit->port->traffic[traffic] = TRAFFIC_FROM_DRIVER;
		visit_counted(&for_port, counted);
		port_add(&for_port, (unsigned int)traffic, sum_parts(self, traffic));
	}
}

static void read_counters(void *state, struct visit *visit)
{
	struct driver_counters *self = state;
	struct time_span counted = visit->exchange;

	if (!self->wanted)
		return;
	if (self->asked && self->error)
		take_failure(self, visit);
	else if (self->asked)
		take_success(self, visit);
	if (self->uses_files || !visit->device->has_index) {
		counted.began_ns = visit_heard(visit);
		read_files(self, visit);
		counted.ended_ns = visit_heard(visit);
	}
	freeze_withhold(&self->freeze, &self->set, visit);
	withhold_others(self, visit);
	feed_common_series(self, visit, counted);
	if (publishes_own_names(visit))
		visit_counted(visit, counted);
	counter_set_publish(&self->set, visit,
			    publishes_own_names(visit) ? &visit->port->subject : NULL);
	self->is_barren = is_barren_representor(self, visit);
}

static void close_counters(void *state, struct visit *visit)
{
	struct driver_counters *self = state;

	counter_set_release(&self->set, visit);
}

const struct source port_counters_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct driver_counters),
	.reads_representors = true,
	.also_serves = &port_group,
	.request = request_counters,
	.read = read_counters,
	.close = close_counters,
};
