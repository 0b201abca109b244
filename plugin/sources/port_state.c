/* SPDX-License-Identifier: MIT */
/* A port's state, LID and link layer: one driver query a cycle, where there is netlink. */
#include <errno.h>
#include <string.h>

#include "nldev.h"
#include "source.h"

/* For kernels without netlink, and saved trees. */
static const struct {
	const char *name;
	enum port_attribute attribute;
} state_files[] = {
	{ "state", ATTRIBUTE_STATE },
	{ "phys_state", ATTRIBUTE_PHYS_STATE },
	{ "lid", ATTRIBUTE_LID },
};

struct port_state_reader {
	struct nldev_port reply;
	bool asked;
	int error;
	struct fault fault;
	struct sysfs_file files[ARRAY_SIZE(state_files)];

	struct sysfs_file carrier;
	int carrier_status;

	bool link_layer_known;
	struct fault link_layer_fault;
};

static void on_reply(void *arg, int error, struct nlmsghdr *reply)
{
	struct port_state_reader *self = arg;

	self->error = error ? error : nldev_parse_port(reply, &self->reply);
}

/*
 * On Linux 6.1, several Ethernet drivers write "speed is unknown" to the kernel's log for each
 * query of a port that has no carrier. Such a port is down, and is left alone until its interface
 * changes.
 */
static bool stays_without_carrier(struct port_state_reader *self, const struct visit *visit)
{
	struct descriptor_budget *budget = &visit->context->file_budget;
	char name[NETDEV_NAME_SIZE + 16];
	struct sysfs_dir dir = { visit->context->options->sysfs_root, SYSFS_NO_PORT, name };
	int previous = self->carrier_status;
	uint64_t carrier = 0;

	self->carrier_status = -ENOENT;
	if (self->error || self->reply.state != PORT_DOWN || !self->reply.netdev[0] ||
	    visit->port->status.link_layer != LINK_ETHERNET) {
		sysfs_file_close(&self->carrier, budget);
		return false;
	}
	text_format(name, sizeof(name), "class/net/%s", self->reply.netdev);
	self->carrier_status =
		sysfs_file_read_number(&self->carrier, budget, &dir, "carrier", &carrier);
	/* EINVAL is the answer of an interface that is switched off. */
	return carrier == 0 && self->carrier_status == previous &&
	       (previous == 0 || previous == -EINVAL);
}

static void request_state(void *state, struct visit *visit)
{
	struct port_state_reader *self = state;

	self->asked = fault_allows_try(&self->fault);
	if (self->asked && visit->device->has_index && !stays_without_carrier(self, visit))
		visit_queue(visit, RDMA_NLDEV_CMD_PORT_GET, on_reply, self);
}

static void set_attribute(struct port *port, enum port_attribute attribute, uint64_t value)
{
	bool is_change = attribute == ATTRIBUTE_STATE || attribute == ATTRIBUTE_LID ||
			 attribute == ATTRIBUTE_SM_LID;

	port->changed |= is_change && port->status.attributes[attribute] != value;
	port->status.attributes[attribute] = value;
	port->status.has_attribute |= ATTRIBUTE_BIT(attribute);
	port->fresh_attributes |= ATTRIBUTE_BIT(attribute);
}

static void take_reply(const struct nldev_port *reply, struct port *port)
{
	set_attribute(port, ATTRIBUTE_STATE, reply->state);
	set_attribute(port, ATTRIBUTE_PHYS_STATE, reply->phys_state);
	memcpy(port->subject.netdev, reply->netdev, sizeof(port->subject.netdev));
	if (!reply->has_lid)
		return;
	set_attribute(port, ATTRIBUTE_LID, reply->lid);
	set_attribute(port, ATTRIBUTE_SM_LID, reply->sm_lid);
	set_attribute(port, ATTRIBUTE_LMC, reply->lmc);
	set_attribute(port, ATTRIBUTE_CAP_MASK, reply->cap_mask);
}

static int read_files(struct port_state_reader *self, struct visit *visit)
{
	struct sysfs_dir dir = visit_dir(visit, "");

	for (size_t i = 0; i < ARRAY_SIZE(state_files); i++) {
		enum port_attribute attribute = state_files[i].attribute;
		uint64_t value;
		int status;

		if (attribute == ATTRIBUTE_LID && visit->port->status.link_layer != LINK_INFINIBAND)
			continue;
		status = sysfs_file_read_number(&self->files[i], &visit->context->file_budget, &dir,
						state_files[i].name, &value);
		/* Saved trees often lack some of these. */
		if (status == 0)
			set_attribute(visit->port, attribute, value);
		else if (status != -ENOENT)
			return status;
	}
	return 0;
}

static void read_link_layer(struct port_state_reader *self, struct visit *visit)
{
	static const char *const names[] = {
		[LINK_INFINIBAND] = "InfiniBand", [LINK_ETHERNET] = "Ethernet"
	};
	struct sysfs_dir dir = visit_dir(visit, "");
	char text[32];

	if (self->link_layer_known || !fault_allows_try(&self->link_layer_fault))
		return;
	self->link_layer_known = sysfs_read_text(&dir, "link_layer", text, sizeof(text)) == 0;
	if (!self->link_layer_known) {
		fault_back_off(&self->link_layer_fault);
		return;
	}
	for (enum link_layer layer = LINK_INFINIBAND; layer < ARRAY_SIZE(names); layer++)
		if (strcmp(text, names[layer]) == 0)
			visit->port->status.link_layer = layer;
}

static void report_attribute(struct visit *visit, enum port_attribute attribute,
			     enum fixed_metric metric)
{
	if (port_status_has(&visit->port->status, attribute))
		report_fixed(visit, metric, visit->port->status.attributes[attribute]);
}

static void read_state(void *state, struct visit *visit)
{
	struct port_state_reader *self = state;
	struct port *port = visit->port;

	port->changed = false;
	port->status.has_attribute &= ~port->fresh_attributes;
	port->fresh_attributes = 0;
	read_link_layer(self, visit);

	if (self->asked && !visit->device->has_index)
		self->error = read_files(self, visit);
	else if (self->asked && self->error == 0)
		take_reply(&self->reply, port);
	if (self->asked && self->error)
		fault_raise(&self->fault, visit, "cannot read the port's state: %s",
			    errno_text(self->error));
	else if (self->asked)
		fault_clear(&self->fault, visit, "reading the port's state");

	report_attribute(visit, ATTRIBUTE_STATE, METRIC_STATE);
	report_attribute(visit, ATTRIBUTE_PHYS_STATE, METRIC_PHYS_STATE);
	if (port->status.link_layer == LINK_INFINIBAND)
		report_attribute(visit, ATTRIBUTE_LID, METRIC_LID);
	if (self->link_layer_known)
		report_fixed(visit, METRIC_LINK_LAYER, port->status.link_layer);
}

static void close_state(void *state, struct visit *visit)
{
	struct port_state_reader *self = state;

	for (size_t i = 0; i < ARRAY_SIZE(self->files); i++)
		sysfs_file_close(&self->files[i], &visit->context->file_budget);
	sysfs_file_close(&self->carrier, &visit->context->file_budget);
}

const struct source port_state_source = {
	.name = "port state",
	.scope = PER_PORT,
	.groups = GROUP_BIT(GROUP_PORT),
	.state_size = sizeof(struct port_state_reader),
	.request = request_state,
	.read = read_state,
	.close = close_state,
};
