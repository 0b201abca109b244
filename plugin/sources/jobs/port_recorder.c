/* SPDX-License-Identifier: MIT */
/*
 * In a device's thread: records the totals that other groups have just read, between two listings
 * of its contexts.
 */
#include <stdlib.h>
#include <string.h>

#include "driver_group.h"
#include "port_feed.h"
#include "port_group.h"
#include "shares.h"
#include "sources.h"

struct recorder {
	struct port_feed *feed;
	struct fault fault;
	size_t cursor;

	/* Of the reading under way, if it is recorded. */
	bool is_recording;
	bool is_blind;
	uint64_t began_ns;
	struct id_list contexts;
	struct port_record *record;
};

const struct group *traffic_group(const struct options *options)
{
	return options_collect(options, &port_group) ? &port_group : &driver_group;
}

static bool is_turn_of(const struct visit *visit, const struct group *group)
{
	struct visit other = visit_as(visit, group);

	return visit_is_due(&other);
}

/* The group's own listing meets the same failure, and reports it. */
static void list_contexts(struct recorder *self, struct visit *visit)
{
	if (self->is_blind)
		return;
	self->is_blind = port_feed_list_contexts(visit_shared(visit), self->feed, &self->contexts);
	visit_heard(visit);
	if (self->is_blind)
		fault_back_off(&self->fault);
	else
		self->fault = (struct fault){ 0 };
}

static void begin_record(void *state, struct visit *visit)
{
	struct recorder *self = state;

	self->is_recording = false;
	if (visit->context->options->reads_once)
		return;
	/* What a sub-device counts, its parent does. */
	if (!visit->device->has_index || visit->device->ports[0].status.kind == PORT_KIND_PLANE ||
	    !(is_turn_of(visit, &port_group) || is_turn_of(visit, &driver_group)))
		return;
	if (!self->feed)
		self->feed = port_feed_open(visit_shared(visit), visit->device->index);
	if (!self->feed)
		return;
	self->is_recording = true;
	self->is_blind = !fault_allows_try(&self->fault);
	self->began_ns = visit_heard(visit);
	self->contexts.count = 0;
	list_contexts(self, visit);
}

static int traffic_of(const struct family *family)
{
	for (int traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
		if (family == &port_families[traffic])
			return traffic;
	return FEEDS_NOTHING;
}

/* A representor's counters are those of a function, which is a device of its own. */
static bool is_for_jobs(const struct given_total *given)
{
	const struct family *family = given->metric.family;

	return (given->group == &port_group || given->group == &driver_group) &&
	       (!given->port || port_is_link(&given->port->status)) &&
	       (traffic_of(family) != FEEDS_NOTHING || family_role(family) == ROLE_FAULT);
}

/* Totals come in the same order in each reading. Returns the count if it is not there. */
static size_t position_of(struct recorder *self, const struct given_total *given)
{
	const struct port_feed *feed = self->feed;

	for (size_t tried = 0; tried < feed->counter_count; tried++) {
		size_t position = self->cursor++ % feed->counter_count;
		const struct fed_counter *counter = feed->counters[position];

		if (counter->origin == given->metric.family && counter->port == given->port)
			return position;
	}
	return feed->counter_count;
}

static void find_shadowed(struct port_feed *feed, struct fed_counter *added)
{
	for (size_t i = 0; i < feed->counter_count; i++) {
		struct fed_counter *other = feed->counters[i];

		if (!other->port != !added->port && strcmp(other->name, added->name) == 0)
			(added->port ? other : added)->is_shadowed = true;
	}
}

static void learn_counter(void *arg, const struct given_total *given)
{
	const struct family *family = given->metric.family;
	const char *name = metric_name(given->metric);
	struct recorder *self = arg;
	struct port_feed *feed = self->feed;
	struct fed_counter **counters, *counter;

	if (!is_for_jobs(given) || position_of(self, given) < feed->counter_count)
		return;
	counters = array_reserve(feed->counters, &feed->counter_capacity, feed->counter_count + 1,
				 sizeof(struct fed_counter *));
	if (!counters)
		return;
	feed->counters = counters;
	counter = allocate(sizeof(*counter) + strlen(name) + 1);
	if (!counter)
		return;
	counter->info = (struct counter_info){ .type = family->type,
					       .role = family->role,
					       .blame = family->blame,
					       .scale = 1,
					       .feeds = traffic_of(family),
					       .help = family->help };
	counter->port = given->port;
	counter->origin = family;
	counter->last_total = UINT64_MAX;
	stpcpy(counter->name, name);
	find_shadowed(feed, counter);
	counters[feed->counter_count++] = counter;
}

static void take_total(void *arg, const struct given_total *given)
{
	struct recorder *self = arg;
	struct port_record *record = self->record;
	size_t position = is_for_jobs(given) ? position_of(self, given) : record->count;
	struct fed_counter *counter;
	bool may_be_repeated;

	if (position == record->count || self->feed->counters[position]->is_shadowed)
		return;
	counter = self->feed->counters[position];
	may_be_repeated = given->group == &port_group && given->total == counter->last_total &&
			  given->port->status.attributes[ATTRIBUTE_STATE] == PORT_DOWN;
	record->totals[position].state = may_be_repeated ? TOTAL_REPEATED : TOTAL_READ;
	record->totals[position].total = counter->last_total = given->total;
	if (counter->info.feeds != FEEDS_NOTHING)
		record->counted_ns = given->read_ns;
}

/* Where MADs are forced on a port that functions share, they may count all of its traffic. */
static bool may_count_other_functions(const struct visit *visit)
{
	const struct device *device = visit->device;
	struct sysfs_dir parent = visit_device_dir(visit, "device");
	uint64_t functions = device->is_virtual_function;
	bool uses_mads = false;

	for (size_t i = 0; i < device->port_count; i++)
		uses_mads |= device->ports[i].status.access == ACCESS_MAD;
	if (!uses_mads || port_settings_of(visit->context->options)->access != CHOOSE_MAD)
		return false;
	if (!functions)
		sysfs_read_number(&parent, "sriov_numvfs", &functions);
	return functions;
}

static void end_record(void *state, struct visit *visit)
{
	struct recorder *self = state;
	struct port_feed *feed = self->feed;
	struct port_record *record;

	if (!self->is_recording)
		return;
	list_contexts(self, visit);
	visit_each_total(visit, learn_counter, self);
	record = allocate(sizeof(*record) + feed->counter_count * sizeof(*record->totals));
	if (!record)
		return;
	record->counted_ns = visit->exchange.ended_ns;
	record->count = feed->counter_count;
	for (size_t i = 0; i < record->count; i++)
		record->totals[i].counter = feed->counters[i];
	self->record = record;
	visit_each_total(visit, take_total, self);
	record->is_traffics_turn = is_turn_of(visit, traffic_group(visit->context->options));
	record->is_blind = self->is_blind || may_count_other_functions(visit);
	record->span = (struct time_span){ self->began_ns, visit_heard(visit) };
	/* While a driver hung for so long, whole jobs may have come and gone. */
	record->is_blind |= record->span.ended_ns - record->span.began_ns >= SHARE_PATIENCE_NS;
	record->contexts = self->contexts;
	self->contexts = (struct id_list){ 0 };
	port_feed_add(visit_shared(visit), feed, record);
}

static void close_recorder(void *state, struct visit *visit)
{
	struct recorder *self = state;

	free(self->contexts.items);
	if (self->feed)
		port_feed_close(visit_shared(visit), self->feed);
}

const struct source port_recorder_source = {
	.scope = SCOPE_DEVICE,
	.state_size = sizeof(struct recorder),
	.runs_every_cycle = true,
	.request = begin_record,
	.read = end_record,
	.close = close_recorder,
};
