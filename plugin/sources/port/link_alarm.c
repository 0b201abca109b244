/* SPDX-License-Identifier: MIT */
/* Word of a link going down, and coming up. */
#include "sources.h"

struct link_alarm {
	bool state_known;
	unsigned int returns;
	bool active;
};

/* Why a link that is up is not active. */
static const char *lack_of(const struct visit *visit)
{
	if (visit->port->status.link_layer == LINK_ETHERNET)
		return ": its interface has no IPv4 address";
	if (visit->device->traits.is_omni_path)
		return ": it waits for a fabric manager";
	return ": it waits for a subnet manager";
}

static const char *detail_of(const struct visit *visit)
{
	if (visit->port->just_dropped)
		return ": it dropped between two readings";
	return visit->port->status.attributes[ATTRIBUTE_STATE] > PORT_DOWN ? lack_of(visit) : "";
}

struct far_end_clause far_end_clause(const struct port *port)
{
	const struct far_end_note *note = &port->far_end;
	struct far_end_clause clause = { "" };

	if (note->title[0])
		text_format(clause.text, sizeof(clause.text), "; its far end %s %s",
			    note->link_changes == port->link_changes ? "is" : "was", note->title);
	return clause;
}

static void watch_state(void *state, struct visit *visit)
{
	struct metric metric = { &port_families[FAMILY_STATE], NULL };
	struct link_alarm *self = state;
	struct port *port = visit->port;
	uint64_t now = port->status.attributes[ATTRIBUTE_STATE];
	bool active;

	port->link_changes += port->changed || port->flapped;
	/* Only the next reading can tell if it is back. */
	port->just_dropped = port->flapped && self->active && port_state_is_active(now);
	active = port_state_is_active(now) && !port->just_dropped;
	if (!port_status_has(&port->status, ATTRIBUTE_STATE))
		return;
	if (self->active && !active)
		visit_notify(visit, SEVERITY_FAILURE, &port->subject, metric, "link is down%s%s",
			     detail_of(visit), far_end_clause(port).text);
	else if (self->state_known && !self->active && active)
		visit_notify(visit, SEVERITY_OKAY, &port->subject, metric, "link is up%s",
			     far_end_clause(port).text);
	else if (active && self->returns != visit->device->returns)
		visit_end_alarm(visit, &port->subject, metric, "link is up");
	self->returns = visit->device->returns;
	self->state_known = true;
	self->active = active;
}

const struct source link_alarm_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct link_alarm),
	.read = watch_state,
};
