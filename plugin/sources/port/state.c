/* SPDX-License-Identifier: MIT */
/* A port's state, LID and link layer: one driver query a cycle, where there is netlink. */
#include <errno.h>
#include <string.h>

#include "interfaces.h"
#include "nldev.h"
#include "rtnl_thread.h"
#include "saved_tree.h"
#include "sources.h"

/* For kernels without netlink, and saved trees. */
static const struct {
	const char *name;
	enum port_attribute attribute;
} state_files[] = {
	{ "state", ATTRIBUTE_STATE },
	{ "phys_state", ATTRIBUTE_PHYS_STATE },
	{ "lid", ATTRIBUTE_LID },
};

/*
 * One of these changes when a down Ethernet port may have come up. The first changes at once; the
 * second also when the interface is switched on; the third for another member of its bond.
 */
static const char *const link_files[] = { "carrier_changes", "operstate",
					  "master/carrier_changes" };
#define LINK_TEXT_SIZE 24

struct port_state_reader {
	struct nldev_port reply;
	bool asked;
	bool needs_rtnl;
	uint64_t queried_ns;
	int error;
	struct fault fault;
	struct sysfs_file files[ARRAY_SIZE(state_files)];

	struct sysfs_file link_files[ARRAY_SIZE(link_files)];
	/* What they said before the last query; "" for one that is missing. */
	char link_texts[ARRAY_SIZE(link_files)][LINK_TEXT_SIZE];

	bool link_layer_known;
	struct fault link_layer_fault;
};

static void on_reply(void *arg, int error, struct nlmsghdr *reply)
{
	struct port_state_reader *self = arg;

	self->error = error ? error : nldev_parse_port(reply, &self->reply);
}

struct state_query {
	uint32_t device;
	uint32_t port;
	struct nldev_port reply;
};

static int query_state(void *data, const struct lock_tools *tools)
{
	struct state_query *query = data;

	return nldev_get_port(tools->nldev, query->device, query->port, &query->reply);
}

static void query_under_rtnl(struct port_state_reader *self, struct visit *visit)
{
	struct state_query query = { .device = visit->device->index, .port = visit->port->number };

	self->error = visit_with_rtnl(visit, query_state, &query, sizeof(query));
	self->reply = query.reply;
	self->queried_ns = visit->now_ns;
}

static void close_link_files(struct port_state_reader *self, const struct visit *visit)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_files); i++)
		sysfs_file_close(&self->link_files[i], &visit->context->file_budget);
	memset(self->link_texts, 0, sizeof(self->link_texts));
}

/*
 * On Linux 6.1, the drivers that ask their interface for its speed write "speed is unknown" to the
 * kernel's log for each query of a port that has no carrier. Such a port is down, and is asked only
 * once a minute until its interface or bond changes.
 */
static bool stays_without_link(struct port_state_reader *self, const struct visit *visit)
{
	bool is_down = self->error == 0 && self->reply.state == PORT_DOWN && self->reply.netdev[0];
	bool was_watched, stays;
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir;

	if (!is_down || visit_minute_passed(visit, self->queried_ns))
		close_link_files(self, visit);
	if (!is_down)
		return false;
	dir = interface_dir(visit->context->options->sysfs_root, self->reply.netdev, path);
	stays = was_watched = self->link_texts[0][0];
	for (size_t i = 0; i < ARRAY_SIZE(link_files); i++) {
		char text[LINK_TEXT_SIZE];

		/* Most interfaces have no bond, and one is looked for only once a minute. */
		if ((was_watched && !self->link_texts[i][0]) ||
		    sysfs_file_read_text(&self->link_files[i], &visit->context->file_budget, &dir,
					 link_files[i], text, sizeof(text)))
			text[0] = '\0';
		stays &= strcmp(text, self->link_texts[i]) == 0 && !interface_state_is_up(text);
		text_copy(self->link_texts[i], LINK_TEXT_SIZE, text);
	}
	return stays;
}

/* Soft-iWARP has no mark by which the catalog could know it. */
static bool query_takes_rtnl(const struct device *device)
{
	return device->traits.port_query_takes_rtnl || (device->is_software && !device->driver[0]);
}

static void request_state(void *state, struct visit *visit)
{
	struct port_state_reader *self = state;

	self->asked = fault_allows_try(&self->fault);
	self->needs_rtnl = false;
	if (!self->asked || !visit->device->has_index)
		return;
	if (!query_takes_rtnl(visit->device))
		visit_queue(visit, RDMA_NLDEV_CMD_PORT_GET, on_reply, self);
	else
		self->needs_rtnl = !stays_without_link(self, visit);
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

	if (!visit->context->is_live)
		saved_tree_read_netdev(&dir, visit->port->subject.netdev);
	for (size_t i = 0; i < ARRAY_SIZE(state_files); i++) {
		enum port_attribute attribute = state_files[i].attribute;
		uint64_t value;
		int status;

		if (attribute == ATTRIBUTE_LID && visit->port->status.link_layer != LINK_INFINIBAND)
			continue;
		status = sysfs_file_read_number(&self->files[i], &visit->context->file_budget, &dir,
						state_files[i].name, &value);
		visit_heard(visit);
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
	struct sysfs_dir dir = visit_dir(visit, "");
	char text[32];

	if (self->link_layer_known || !fault_allows_try(&self->link_layer_fault))
		return;
	self->link_layer_known = sysfs_read_text(&dir, "link_layer", text, sizeof(text)) == 0;
	if (!self->link_layer_known) {
		fault_back_off(&self->link_layer_fault);
		return;
	}
	for (enum link_layer layer = LINK_INFINIBAND; layer < ARRAY_SIZE(link_layer_names); layer++)
		if (strcmp(text, link_layer_names[layer]) == 0)
			visit->port->status.link_layer = layer;
}

static void add_attribute(struct visit *visit, enum port_attribute attribute,
			  enum port_family family)
{
	if (port_status_has(&visit->port->status, attribute))
		port_add(visit, family, visit->port->status.attributes[attribute]);
}

static void read_state(void *state, struct visit *visit)
{
	struct port_state_reader *self = state;
	struct port *port = visit->port;

	port->changed = false;
	port->status.has_attribute &= ~port->fresh_attributes;
	port->fresh_attributes = 0;
	read_link_layer(self, visit);

	if (self->needs_rtnl)
		query_under_rtnl(self, visit);
	if (self->asked && !visit->device->has_index)
		self->error = read_files(self, visit);
	else if (self->asked && self->error == 0)
		take_reply(&self->reply, port);
	if (self->needs_rtnl && self->error)
		rtnl_fault_raise(&self->fault, visit, "the port's state", self->error);
	else if (self->asked && self->error)
		fault_raise(&self->fault, visit, "cannot read the port's state: %s",
			    errno_text(self->error));
	else if (self->asked)
		fault_clear(&self->fault, visit, "reading the port's state");

	visit_add_status(visit);
	add_attribute(visit, ATTRIBUTE_STATE, FAMILY_STATE);
	add_attribute(visit, ATTRIBUTE_PHYS_STATE, FAMILY_PHYS_STATE);
	if (port->status.link_layer == LINK_INFINIBAND)
		add_attribute(visit, ATTRIBUTE_LID, FAMILY_LID);
	if (self->link_layer_known)
		port_add(visit, FAMILY_LINK_LAYER, port->status.link_layer);
}

static void close_state(void *state, struct visit *visit)
{
	struct port_state_reader *self = state;

	for (size_t i = 0; i < ARRAY_SIZE(self->files); i++)
		sysfs_file_close(&self->files[i], &visit->context->file_budget);
	close_link_files(self, visit);
}

const struct source state_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct port_state_reader),
	.request = request_state,
	.read = read_state,
	.close = close_state,
};
