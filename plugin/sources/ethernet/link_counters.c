/* SPDX-License-Identifier: MIT */
/* An interface's pause, discard and error counters, its PFC mask, and why it is down. */
#include <errno.h>

#include "ledger.h"
#include "link_alarms.h"
#include "link_reading.h"
#include "sources.h"

#define BYTES_PER_DATA_WORD 4
/* ETHTOOL_LINK_MODE_FEC_BASER_BIT */
#define FEC_MODE_BASE_R 51

enum {
	SERIES_CARRIER_LOSSES = SLOT_COUNT,
	SERIES_LINK_DOWN,
	SERIES_PFC_MASK,
	SERIES_COUNT,
};

static const char *const query_names[QUERY_COUNT] = {
	[QUERY_PAUSE] = "the pause settings",
	[QUERY_FEC] = "the FEC counters",
	[QUERY_IEEE_ERRORS] = "the IEEE 802.3 counters",
	[QUERY_DOWN_REASON] = "the link state",
	[QUERY_PFC] = "the PFC settings",
	[QUERY_STATISTICS] = "the driver's statistics",
};

static const struct netlink_counter {
	enum link_value value;
	enum ethernet_family family;
	enum direction direction;
} netlink_counters[] = {
	{ LINK_RX_PAUSE_FRAMES, ETH_LINK_PAUSE_FRAMES, DIRECTION_RX },
	{ LINK_TX_PAUSE_FRAMES, ETH_LINK_PAUSE_FRAMES, DIRECTION_TX },
	{ LINK_FEC_CORRECTED, ETH_FEC_CORRECTED, 0 },
	{ LINK_FEC_CORRECTED_BITS, ETH_FEC_CORRECTED_BITS, 0 },
	{ LINK_FEC_UNCORRECTABLE, ETH_FEC_UNCORRECTABLE, 0 },
	{ LINK_FCS_ERRORS, ETH_CRC_ERRORS, 0 },
	{ LINK_SYMBOL_ERRORS, ETH_SYMBOL_ERRORS, 0 },
};

struct total {
	struct ledger ledger;
	struct origin origin;
	/* The query that gave it. */
	size_t query;
};

struct link_counters {
	struct link_reading reading;
	struct fault faults[QUERY_COUNT];
	/* FEC answers without a count. ice and hns3 log each such query. */
	struct fault empty_fec;
	struct total totals[SLOT_COUNT];
	bool has_had_statistics;

	bool is_up;
	bool has_carrier_losses;
	uint64_t carrier_losses;
	struct ledger carrier_ledger;

	bool has_pfc_mask;
	uint64_t pfc_mask;
	uint64_t pfc_asked_ns;
	bool mask_has_just_changed;

	uint64_t rdma_bytes;
	struct link_alarms alarms;
};

struct port_links {
	struct port_interfaces interfaces;
	struct lossy_alarm lossy;
};

static bool prepare(struct port_interface *interface, struct visit *visit)
{
	struct link_counters *self = interface->state;
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir =
		interface_dir(interface->options->sysfs_root, interface->id.name, path);
	int *results = self->reading.results;
	uint64_t earlier_losses = self->carrier_losses;
	bool was_up = self->is_up;

	self->is_up = interface_is_up(&dir);
	self->has_carrier_losses =
		sysfs_read_number(&dir, "carrier_down_count", &self->carrier_losses) == 0;
	self->rdma_bytes = visit->port->status.raw[PMA_XMIT_DATA] * BYTES_PER_DATA_WORD;
	for (size_t query = 0; query < QUERY_COUNT; query++)
		results[query] = fault_allows_try(&self->faults[query]) ? 0 : NOT_ASKED;
	if (self->is_up)
		results[QUERY_DOWN_REASON] = NOT_ASKED;
	/* A new link may have another mode of FEC. */
	if (interface->is_replaced || self->is_up != was_up ||
	    self->carrier_losses != earlier_losses)
		self->empty_fec = (struct fault){ 0 };
	if (!fault_allows_try(&self->empty_fec))
		results[QUERY_FEC] = NOT_ASKED;
	/* On mlx5 it costs nearly as much as all the statistics. bnxt moves its queues with it. */
	if (!visit_minute_passed(visit, self->pfc_asked_ns) && !interface->is_replaced &&
	    !registers_have_queues(&self->reading.registers))
		results[QUERY_PFC] = NOT_ASKED;
	self->reading.withholds_pfc = !self->is_up &&
				      (!self->has_pfc_mask || interface->is_replaced) &&
				      driver_keeps_first_pfc_mask(interface->driver);
	if (interface->is_replaced)
		mapping_release(&self->reading.mapping);
	return true;
}

static int ask(struct port_interface *interface, const struct lock_tools *tools)
{
	struct link_counters *self = interface->state;

	return link_reading_ask(&self->reading, interface, tools->ethtool);
}

static int replay(struct port_interface *interface, const struct sysfs_dir *dir)
{
	struct link_counters *self = interface->state;

	return link_reading_replay(&self->reading, interface, dir);
}

static const char *error_text(int error)
{
	if (error == -ENODATA)
		return "all are 0, as during a reset";
	return error == -EAGAIN ? "their list keeps changing" : errno_text(error);
}

static void review_query(struct port_interface *interface, struct visit *visit, size_t query)
{
	struct link_counters *self = interface->state;
	struct fault *fault = &self->faults[query];
	int result = self->reading.results[query];
	/* One that has never been used has only zeros, and some drivers refuse while it is down. */
	bool is_expected = query == QUERY_STATISTICS
				   ? result == -ENODATA && !self->has_had_statistics
				   : !self->is_up;

	if (result == 0)
		fault_clear(fault, visit, "reading %s of %s", query_names[query],
			    interface->id.name);
	else if (result == -EPERM || result == -EACCES || result == -EAFNOSUPPORT)
		visit_lacks(
			visit,
			"a sandbox or security policy forbids ethtool's requests; allow the netlink sockets of the generic and route families, and ioctl on them");
	else if (result < 0 && !is_expected && !ethtool_cannot_tell(result))
		fault_raise(fault, visit, "cannot read %s of %s: %s", query_names[query],
			    interface->id.name, error_text(result));
	/* These soon pass. */
	if (result == -ENODATA || result == -EAGAIN)
		fault->pause = 0;
}

static void review_fec(struct link_counters *self)
{
	const bool *has = self->reading.values.has;

	if (has[LINK_FEC_CORRECTED] || has[LINK_FEC_CORRECTED_BITS] || has[LINK_FEC_UNCORRECTABLE])
		self->empty_fec = (struct fault){ 0 };
	else if (self->reading.results[QUERY_FEC] == 0)
		fault_back_off(&self->empty_fec);
}

/* Another queue has a count of its own, from which the priority's total cannot go on. */
static void follow_queues(struct link_counters *self)
{
	for (size_t i = 0; self->reading.has_moved_queue && i < SLOT_COUNT; i++)
		if (self->reading.registers.slots[i].is_of_queue)
			self->totals[i].origin = (struct origin){ 0 };
	self->reading.has_moved_queue = false;
}

static void take_pfc_mask(struct link_counters *self, const struct visit *visit)
{
	const struct link_values *values = &self->reading.values;
	bool differs =
		values->has[LINK_PFC_MASK] && values->values[LINK_PFC_MASK] != self->pfc_mask;

	/* Priorities may move to other queues with it, which bnxt shows up to a second later. */
	if (differs || self->mask_has_just_changed || self->reading.withholds_pfc)
		self->reading.has_moved_queue = true;
	self->mask_has_just_changed = differs && self->has_pfc_mask;
	if (self->reading.results[QUERY_PFC] == NOT_ASKED)
		return;
	self->has_pfc_mask = values->has[LINK_PFC_MASK];
	if (self->has_pfc_mask)
		self->pfc_mask = values->values[LINK_PFC_MASK];
	self->pfc_asked_ns = visit->now_ns;
}

/* Returns the query that gives the slot's value. */
static size_t choose_value(const struct link_reading *reading, unsigned int family,
			   unsigned int direction, size_t slot, struct raw_value *raw)
{
	const struct link_values *values = &reading->values;
	/* With PFC in place of link-wide pause, mlx5 may count its frames here. */
	bool is_in_use = family != ETH_LINK_PAUSE_FRAMES || values->values[LINK_OBEYS_PAUSE] ||
			 values->values[LINK_SENDS_PAUSE];

	for (const struct netlink_counter *counter = netlink_counters;
	     is_in_use && counter < netlink_counters + ARRAY_SIZE(netlink_counters); counter++) {
		if (counter->family != family || counter->direction != direction ||
		    !values->has[counter->value])
			continue;
		*raw = (struct raw_value){ .origin.source = counter,
					   .value = values->values[counter->value] };
		/* mlx5 and hns3 count its blocks in other registers than those of Reed-Solomon. */
		raw->origin.parts =
			(family == ETH_FEC_CORRECTED || family == ETH_FEC_UNCORRECTABLE) &&
			values->values[LINK_FEC_MODE] == FEC_MODE_BASE_R;
		return link_value_query(counter->value);
	}
	*raw = reading->results[QUERY_STATISTICS] ? (struct raw_value){ 0 }
						  : reading->registers.slots[slot];
	return QUERY_STATISTICS;
}

/* Returns whether the total is new. */
static bool update_total(struct link_counters *self, unsigned int family, unsigned int direction,
			 size_t slot)
{
	struct total *total = &self->totals[slot];
	struct raw_value raw;
	size_t query;

	/* Its next value will bring what was counted meanwhile, which another source's would not.
	 */
	if (total->origin.source && self->reading.results[total->query])
		return false;
	query = choose_value(&self->reading, family, direction, slot, &raw);
	/* mlx5 gives no FEC blocks while the link is down, and those just before matter most. */
	if (!raw.origin.source && total->origin.source && total->query == QUERY_FEC)
		return false;
	if (!same_origin(total->origin, raw.origin))
		ledger_change_registers(&total->ledger);
	total->origin = raw.origin;
	total->query = query;
	return raw.origin.source &&
	       ledger_record(&total->ledger,
			     &(struct ledger_reading){ .wide = raw.value,
						       .has_wide = true,
						       .wide_wrap_bits = raw.wrap_bits });
}

static void publish_family(struct port_interface *interface, struct visit *visit, unsigned int id)
{
	const struct family *family = &ethernet_families[id];
	unsigned int directions = family_has_label(family, "direction") ? DIRECTION_COUNT : 1;
	unsigned int priorities = family_has_label(family, "priority") ? PRIORITY_ALL + 1 : 1;
	struct link_counters *self = interface->state;

	for (unsigned int direction = 0; direction < directions; direction++) {
		for (unsigned int priority = 0; priority < priorities; priority++) {
			const char *const labels[] = { direction_names[direction],
						       priority_names[priority] };
			size_t slot = slot_of(id, direction, priority);
			const struct total *total = &self->totals[slot];
			bool is_new = update_total(self, id, direction, slot);

			if (is_new)
				interface_publish(interface, visit, slot, family, labels,
						  (union value){ total->ledger.total });
			if (is_new || !total->origin.source)
				link_alarms_take(&self->alarms, interface, visit,
						 (struct link_total){ id, direction, priority,
								      !is_new,
								      total->ledger.total });
		}
	}
}

static void publish_totals(struct port_interface *interface, struct visit *visit)
{
	struct link_counters *self = interface->state;
	size_t storms = slot_of(ETH_PAUSE_STORMS, 0, 0);
	const struct ledger before = self->totals[storms].ledger;
	bool has_statistics = self->reading.results[QUERY_STATISTICS] == 0;

	link_alarms_begin(&self->alarms,
			  (struct link_conditions){ self->has_pfc_mask ? self->pfc_mask : 0,
						    self->is_up, self->carrier_losses,
						    self->rdma_bytes, has_statistics });
	for (unsigned int family = 0; family < ETH_MAPPED_COUNT; family++)
		publish_family(interface, visit, family);
	if (!has_statistics)
		return;
	if (before.started && self->totals[storms].ledger.total > before.total)
		interface_set_alarm(
			interface, visit, storms, SEVERITY_WARNING,
			"pause storm: this host stopped taking packets, and the adapter drops them");
	else
		interface_set_alarm(interface, visit, storms, SEVERITY_OKAY,
				    "no further pause storm");
}

static void publish_state(struct port_interface *interface, struct visit *visit)
{
	struct link_counters *self = interface->state;
	const char *reason = link_down_reason(&self->reading.values);

	if (self->has_carrier_losses &&
	    ledger_record(
		    &self->carrier_ledger,
		    &(struct ledger_reading){ .wide = self->carrier_losses, .has_wide = true }))
		interface_publish(interface, visit, SERIES_CARRIER_LOSSES,
				  &ethernet_families[ETH_CARRIER_LOSSES], NULL,
				  (union value){ self->carrier_ledger.total });
	if (reason)
		interface_publish(interface, visit, SERIES_LINK_DOWN,
				  &ethernet_families[ETH_LINK_DOWN], &reason, (union value){ 1 });
	if (self->has_pfc_mask)
		interface_publish(interface, visit, SERIES_PFC_MASK,
				  &ethernet_families[ETH_PFC_MASK], NULL,
				  (union value){ self->pfc_mask });
}

static void publish(struct port_interface *interface, struct visit *visit)
{
	struct link_counters *self = interface->state;
	int of_statistics = self->reading.results[QUERY_STATISTICS];

	if (interface->is_replaced) {
		for (size_t i = 0; i < SLOT_COUNT; i++)
			self->totals[i].origin = (struct origin){ 0 };
		ledger_change_registers(&self->carrier_ledger);
		self->has_had_statistics = self->has_pfc_mask = false;
	}
	if (interface->work.result == -ENODEV)
		return;
	for (size_t query = 0; query < QUERY_COUNT; query++)
		review_query(interface, visit, query);
	self->has_had_statistics |= of_statistics == 0;
	review_fec(self);
	take_pfc_mask(self, visit);
	follow_queues(self);
	/* A driver in reset may give netlink zeros too, so it is not believed until it is back. */
	if (!self->has_had_statistics || of_statistics != -ENODATA)
		publish_totals(interface, visit);
	publish_state(interface, visit);
}

static void release(void *state)
{
	struct link_counters *self = state;

	mapping_release(&self->reading.mapping);
}

static const struct interface_reader reader = {
	.what = "the Ethernet counters",
	.lock = LOCK_RTNL,
	.state_size = sizeof(struct link_counters),
	.series_count = SERIES_COUNT,
	.prepare = prepare,
	.ask = ask,
	.replay = replay,
	.publish = publish,
	.release = release,
};

/* Asking does not touch them, so they may be used meanwhile. */
static struct link_alarms *alarms_of(const struct port_interface *interface)
{
	return &((struct link_counters *)interface->state)->alarms;
}

static void read_port(void *state, struct visit *visit)
{
	struct port_links *self = state;

	port_interfaces_read(&self->interfaces, visit, &reader);
	lossy_alarm_review(&self->lossy, &self->interfaces, alarms_of, visit);
}

static void close_port(void *state, struct visit *visit)
{
	port_interfaces_close(&((struct port_links *)state)->interfaces, visit);
}

const struct source link_counters_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct port_links),
	.read = read_port,
	.close = close_port,
};
