/* SPDX-License-Identifier: MIT */
/* A link's rate, and whether that is less than it should be. */
#include "sources.h"

#include <errno.h>

#include "ethernet_link.h"

#define RATE_BITS (ATTRIBUTE_BIT(ATTRIBUTE_RATE) | ATTRIBUTE_BIT(ATTRIBUTE_LANES))
#define MAX_SPEED_RETRIES 3
#define CAPPED_RATE UINT64_C(100000000000)
#define SDR_LANE_RATE UINT64_C(2500000000)

struct link_rate {
	uint64_t read_ns;
	struct fault fault;
	struct ethernet_link ethernet;
	/* An interface may tell its speed only some time after its carrier. */
	struct fault unknown_speed;
	/* What ExpectRate says of the names that the port had in this version of the devices. */
	uint64_t list_version;
	uint64_t configured_rate;

	unsigned int returns;
	bool degraded;
};

/*
 * Most Ethernet drivers translate their speed into InfiniBand's terms. They invent the lanes, give
 * 100 Gb/s for anything fast, and SDR for what they do not know.
 */
static struct link_speed keep_what_is_sure(uint64_t rate, uint64_t lanes)
{
	bool is_stand_in = rate == CAPPED_RATE || rate == lanes * SDR_LANE_RATE;

	return (struct link_speed){ is_stand_in ? 0 : rate, 0 };
}

/* Leaves @speed unknown where the file is missing or cannot be believed. */
static int read_file(const struct link_rate *self, const struct visit *visit,
		     struct link_speed *speed)
{
	enum rate_file trust = visit->device->traits.rate;
	struct sysfs_dir dir = visit_dir(visit, "");
	uint64_t rate, lanes;
	char text[64];
	int error;

	*speed = (struct link_speed){ 0 };
	if (trust == RATE_FILE_FALSE || self->ethernet.is_bonded)
		return 0;
	error = sysfs_read_text(&dir, "rate", text, sizeof(text));
	if (error == 0)
		error = sysfs_parse_rate(text, &rate, &lanes);
	if (error)
		return error == -ENOENT ? 0 : error;
	if ((trust == RATE_FILE_TRUE && !visit->device->is_software) ||
	    visit->port->status.link_layer == LINK_INFINIBAND)
		*speed = (struct link_speed){ rate, (uint32_t)MIN_OF(lanes, UINT32_MAX) };
	else
		*speed = keep_what_is_sure(rate, lanes);
	return 0;
}

static int read_interface(const struct link_rate *self, struct visit *visit,
			  struct link_speed *speed)
{
	int error = ethernet_link_read_speed(&self->ethernet, visit, speed);
	struct link_speed of_file;

	if (speed_is_not_to_be_had(error))
		return read_file(self, visit, speed);
	/* mlx5 tells its lanes only there. */
	if (error == 0 && speed->bits_per_second && !speed->lanes &&
	    visit->device->traits.rate == RATE_FILE_TRUE && !visit->device->is_software &&
	    read_file(self, visit, &of_file) == 0 &&
	    of_file.bits_per_second == speed->bits_per_second)
		speed->lanes = of_file.lanes;
	return error;
}

static void forget_rate(struct link_rate *self, struct port_status *status)
{
	status->has_attribute &= ~RATE_BITS;
	self->read_ns = 0;
	self->fault.pause = 0;
	self->unknown_speed = (struct fault){ 0 };
}

static void read_rate(struct link_rate *self, struct visit *visit, bool from_interface)
{
	struct port_status *status = &visit->port->status;
	struct link_speed speed;
	int error;

	if (!fault_allows_try(&self->fault))
		return;
	error = from_interface ? read_interface(self, visit, &speed)
			       : read_file(self, visit, &speed);
	/* While the RTNL is held, a link whose carrier has not changed still has its last rate. */
	if (error != -EBUSY && error != -ETIME)
		status->has_attribute &= ~RATE_BITS;
	if (error && from_interface)
		rtnl_fault_raise(&self->fault, visit, "the link's rate", error);
	else if (error)
		fault_raise(&self->fault, visit, "cannot read the link's rate: %s",
			    errno_text(error));
	if (error)
		return;
	fault_clear(&self->fault, visit, "reading the link's rate");
	self->read_ns = visit->now_ns;
	status->attributes[ATTRIBUTE_RATE] = speed.bits_per_second;
	status->attributes[ATTRIBUTE_LANES] = speed.lanes;
	if (speed.bits_per_second)
		status->has_attribute |= speed.lanes ? RATE_BITS : ATTRIBUTE_BIT(ATTRIBUTE_RATE);
	if (from_interface && !speed.bits_per_second)
		fault_back_off(&self->unknown_speed);
	else
		self->unknown_speed = (struct fault){ 0 };
}

static void keep_rate_fresh(struct link_rate *self, struct visit *visit, bool up)
{
	struct port_status *status = &visit->port->status;
	bool from_interface = up && status->link_layer == LINK_ETHERNET &&
			      visit->device->traits.rate != RATE_FILE_FALSE;
	bool is_due = visit_minute_passed(visit, self->read_ns);

	if (from_interface && ethernet_link_watch(&self->ethernet, visit, is_due)) {
		forget_rate(self, status);
		is_due = true;
	}
	if (is_due ||
	    (self->unknown_speed.failures && self->unknown_speed.failures <= MAX_SPEED_RETRIES &&
	     fault_allows_try(&self->unknown_speed)))
		read_rate(self, visit, from_interface);
}

static void tell_of_degradation(struct visit *visit, struct metric metric)
{
	const struct port_status *status = &visit->port->status;

	if (status->members_up < status->members)
		visit_notify(
			visit, SEVERITY_WARNING, status->subject, metric,
			"link is degraded: the bond has lost %s, and %u of its %u members work",
			status->lost_members, status->members_up, status->members);
	else
		visit_notify(visit, SEVERITY_WARNING, status->subject, metric,
			     "link is degraded: %g Gb/s instead of %g%s",
			     gigabits(status->attributes[ATTRIBUTE_RATE]),
			     gigabits(status->expected_rate), far_end_clause(visit->port).text);
}

static void judge_link(struct link_rate *self, struct visit *visit)
{
	struct metric metric = { &port_families[FAMILY_LINK_DEGRADED], NULL };
	struct port *port = visit->port;
	struct port_status *status = &port->status;
	bool has_rate = port_status_has(status, ATTRIBUTE_RATE), degraded;
	uint64_t rate = has_rate ? status->attributes[ATTRIBUTE_RATE] : 0;
	char at_rate[32] = "";

	port->best_rate = MAX_OF(port->best_rate, rate);
	status->expected_rate = self->configured_rate
					? self->configured_rate
					: MAX_OF(port->best_rate, port->far_end.missed_rate);
	degraded = port_is_degraded(status);
	/* A bond that has never had a rate can still be judged by its members. */
	if (!has_rate && !degraded && (!status->members || status->expected_rate))
		return;
	if (has_rate)
		port_add(visit, FAMILY_LINK_RATE, rate);
	if (port_status_has(status, ATTRIBUTE_LANES))
		port_add(visit, FAMILY_LINK_LANES, status->attributes[ATTRIBUTE_LANES]);
	port_add(visit, FAMILY_LINK_DEGRADED, degraded);

	if (degraded && !self->degraded) {
		tell_of_degradation(visit, metric);
	} else if (!degraded && (self->degraded || self->returns != visit->device->returns)) {
		if (has_rate)
			text_format(at_rate, sizeof(at_rate), ": %g Gb/s", gigabits(rate));
		visit_end_alarm(visit, &port->subject, metric, "link is no longer degraded%s%s",
				at_rate, far_end_clause(port).text);
	}
	self->returns = visit->device->returns;
	self->degraded = degraded;
}

static void read_link(void *state, struct visit *visit)
{
	struct link_rate *self = state;
	const struct options *options = visit->context->options;
	struct port *port = visit->port;
	bool up = port->status.attributes[ATTRIBUTE_STATE] > PORT_DOWN;
	bool is_published = up && !visit->device->traffic_only;

	if (self->list_version != visit->device->list_version)
		self->configured_rate = port_expected_rate(options, &port->subject);
	self->list_version = visit->device->list_version;
	if (port->changed || port->flapped)
		forget_rate(self, &port->status);
	port->status.carrier_origin = 0;
	if (!port_is_worth_asking(port))
		return;
	if (is_published || options->naming != NAMING_RDMA)
		keep_rate_fresh(self, visit, up);
	if (!up)
		port_add(visit, FAMILY_LINK_DEGRADED, 0);
	else if (is_published)
		judge_link(self, visit);
}

static void close_link(void *state, struct visit *visit)
{
	struct link_rate *self = state;

	ethernet_link_close(&self->ethernet, visit);
}

const struct source rate_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct link_rate),
	.read = read_link,
	.close = close_link,
};
