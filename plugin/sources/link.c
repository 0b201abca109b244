/* SPDX-License-Identifier: MIT */
/* A link's rate and the attributes that rarely change, and word of it going down, up or slow. */
#include <errno.h>

#include "source.h"

#define RATE_BITS (ATTRIBUTE_BIT(ATTRIBUTE_RATE) | ATTRIBUTE_BIT(ATTRIBUTE_LANES))

/* What the stock plugin reports, unless netlink has given it already. */
static const struct {
	const char *name;
	enum port_attribute attribute;
} stock_files[] = {
	{ "cap_mask", ATTRIBUTE_CAP_MASK },  { "lid", ATTRIBUTE_LID },
	{ "lid_mask_count", ATTRIBUTE_LMC }, { "sm_lid", ATTRIBUTE_SM_LID },
	{ "sm_sl", ATTRIBUTE_SM_SL },
};

struct link_watch {
	uint64_t rate_read_ns;
	uint64_t stock_read_ns;
	struct fault rate_fault;
	bool configured;
	uint64_t configured_rate;

	bool state_known;
	bool active;
	bool degraded;
};

static void read_rate(struct link_watch *self, struct visit *visit)
{
	struct port_status *status = &visit->port->status;
	struct sysfs_dir dir = visit_dir(visit, "");
	char text[64];
	int error;

	status->has_attribute &= ~RATE_BITS;
	if (!fault_allows_try(&self->rate_fault))
		return;
	error = sysfs_read_text(&dir, "rate", text, sizeof(text));
	if (error == 0)
		error = sysfs_parse_rate(text, &status->attributes[ATTRIBUTE_RATE],
					 &status->attributes[ATTRIBUTE_LANES]);
	if (error && error != -ENOENT) {
		fault_raise(&self->rate_fault, visit, "cannot read the link's rate: %s",
			    errno_text(error));
		return;
	}
	self->rate_read_ns = visit->now_ns;
	if (error)
		return;
	fault_clear(&self->rate_fault, visit, "reading the link's rate");
	status->has_attribute |=
		status->attributes[ATTRIBUTE_LANES] ? RATE_BITS : ATTRIBUTE_BIT(ATTRIBUTE_RATE);
}

static void read_stock_files(struct link_watch *self, const struct visit *visit)
{
	struct port_status *status = &visit->port->status;
	struct sysfs_dir dir = visit_dir(visit, "");

	self->stock_read_ns = visit->now_ns;
	for (size_t i = 0; i < ARRAY_SIZE(stock_files); i++) {
		enum port_attribute attribute = stock_files[i].attribute;
		uint64_t value;

		if (visit->port->fresh_attributes & ATTRIBUTE_BIT(attribute))
			continue;
		status->has_attribute &= ~ATTRIBUTE_BIT(attribute);
		if (sysfs_read_number(&dir, stock_files[i].name, &value))
			continue;
		status->attributes[attribute] = value;
		status->has_attribute |= ATTRIBUTE_BIT(attribute);
	}
}

static void watch_state(struct link_watch *self, struct visit *visit, bool just_dropped)
{
	const struct metric *metric = &fixed_metrics[METRIC_STATE];
	const struct port *port = visit->port;
	uint64_t state = port->status.attributes[ATTRIBUTE_STATE];
	bool active = port_state_is_active(state) && !just_dropped;
	const char *detail = state > PORT_DOWN ? ": it waits for a subnet manager" : "";

	if (self->state_known && self->active && !active)
		report_event(visit, SEVERITY_FAILURE, &port->subject, metric, "link is down%s",
			     just_dropped ? ": it dropped between two readings" : detail);
	else if (self->state_known && !self->active && active)
		report_event(visit, SEVERITY_OKAY, &port->subject, metric, "link is up");
	self->state_known = true;
	self->active = active;
}

static double gigabits(uint64_t bits)
{
	return (double)bits / 1e9;
}

static void report_rate(struct link_watch *self, struct visit *visit)
{
	const struct metric *metric = &fixed_metrics[METRIC_LINK_DEGRADED];
	struct port *port = visit->port;
	struct port_status *status = &port->status;
	uint64_t rate = status->attributes[ATTRIBUTE_RATE];
	bool degraded;

	port->best_rate = MAX_OF(port->best_rate, rate);
	status->expected_rate = self->configured_rate ? self->configured_rate : port->best_rate;
	degraded = rate < status->expected_rate;
	report_fixed(visit, METRIC_LINK_RATE, rate);
	if (port_status_has(status, ATTRIBUTE_LANES))
		report_fixed(visit, METRIC_LINK_LANES, status->attributes[ATTRIBUTE_LANES]);
	report_fixed(visit, METRIC_LINK_DEGRADED, degraded);

	if (degraded && !self->degraded)
		report_event(visit, SEVERITY_WARNING, &port->subject, metric,
			     "link is degraded: %g Gb/s instead of %g", gigabits(rate),
			     gigabits(status->expected_rate));
	else if (!degraded && self->degraded)
		report_event(visit, SEVERITY_OKAY, &port->subject, metric,
			     "link is no longer degraded: %g Gb/s", gigabits(rate));
	self->degraded = degraded;
}

static void read_link(void *state, struct visit *visit)
{
	struct link_watch *self = state;
	const struct options *options = visit->context->options;
	struct port *port = visit->port;
	bool for_stock = options->naming != NAMING_RDMA;
	bool up = port->status.attributes[ATTRIBUTE_STATE] > PORT_DOWN;
	/* The state was read before link_downed, so only the next reading can tell if it is back.
	 */
	bool just_dropped = port->flapped && self->active &&
			    port_state_is_active(port->status.attributes[ATTRIBUTE_STATE]);

	if (!self->configured || visit->device->neighbours_changed)
		self->configured_rate =
			options_expected_rate(options, visit->device->name, port->number);
	self->configured = true;
	if (port->changed || port->flapped) {
		self->rate_read_ns = self->stock_read_ns = 0;
		self->rate_fault.pause = 0;
	}
	/* The other files ask the driver the question that has just failed. */
	if (!port_status_has(&port->status, ATTRIBUTE_STATE))
		return;
	watch_state(self, visit, just_dropped);
	if (just_dropped)
		return;

	if ((for_stock || (up && !visit->device->traffic_only)) &&
	    visit_minute_passed(visit, self->rate_read_ns))
		read_rate(self, visit);
	if (for_stock && visit_minute_passed(visit, self->stock_read_ns))
		read_stock_files(self, visit);

	if (!up)
		report_fixed(visit, METRIC_LINK_DEGRADED, 0);
	else if (port_status_has(&port->status, ATTRIBUTE_RATE) && !visit->device->traffic_only)
		report_rate(self, visit);
}

const struct source link_source = {
	.name = "link",
	.scope = PER_PORT,
	.groups = GROUP_BIT(GROUP_PORT),
	.state_size = sizeof(struct link_watch),
	.read = read_link,
};
