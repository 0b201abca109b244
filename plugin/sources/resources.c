/* SPDX-License-Identifier: MIT */
/* How many queue pairs, memory regions and other objects a device has. No driver is asked. */
#include "counter_set.h"
#include "nldev.h"

struct resources {
	struct counter_set set;
	struct visit visit;
	struct fault fault;
};

static void on_resource(void *arg, const char *name, uint64_t count)
{
	static const struct counter_kind kind = { .group = GROUP_RESOURCES, .driver = "resources" };
	struct resources *self = arg;

	counter_set_record(&self->set, &self->visit, &kind, name, count);
}

static void on_reply(void *arg, int error, struct nlmsghdr *reply)
{
	struct resources *self = arg;

	if (error == 0)
		error = nldev_parse_resources(reply, on_resource, self);
	if (error)
		fault_raise(&self->fault, &self->visit, "cannot count its resources: %s",
			    errno_text(error));
	else
		fault_clear(&self->fault, &self->visit, "counting its resources");
}

static void request_resources(void *state, struct visit *visit)
{
	struct resources *self = state;
	bool none_selected = self->set.count && !self->set.selected_count;

	if (!visit->device->has_index || visit->device->traffic_only || none_selected ||
	    !fault_allows_try(&self->fault))
		return;
	self->visit = *visit;
	visit_queue(visit, RDMA_NLDEV_CMD_RES_GET, on_reply, self);
}

static void read_resources(void *state, struct visit *visit)
{
	struct resources *self = state;

	counter_set_publish(&self->set, visit, &visit->device->subject);
}

static void close_resources(void *state, struct visit *visit)
{
	struct resources *self = state;

	counter_set_release(&self->set, visit);
}

const struct source resources_source = {
	.name = "resources",
	.scope = PER_DEVICE,
	.groups = GROUP_BIT(GROUP_RESOURCES),
	.state_size = sizeof(struct resources),
	.request = request_resources,
	.read = read_resources,
	.close = close_resources,
};
