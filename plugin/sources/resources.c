/* SPDX-License-Identifier: MIT */
/* How many queue pairs, memory regions and other objects a device has. No driver is asked. */
#include "counter_files.h"
#include "nldev.h"
#include "saved_tree.h"

static const struct counter_kind kind = { .scope = SCOPE_DEVICE, .driver = "resources" };

struct resources {
	struct counter_set set;
	struct visit visit;
	struct fault fault;
	struct counter_files saved;
};

static void on_resource(void *arg, const char *name, uint64_t count)
{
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

	if (!visit->context->is_live && !visit->device->traffic_only &&
	    counter_files_list(&self->saved, &self->set, visit, &kind, SAVED_RESOURCES))
		counter_files_read(&self->saved, &self->set, visit, SAVED_RESOURCES, NULL);
	counter_set_publish(&self->set, visit, &visit->device->subject);
}

static void close_resources(void *state, struct visit *visit)
{
	struct resources *self = state;

	counter_set_release(&self->set, visit);
}

static const struct source source = {
	.scope = SCOPE_DEVICE,
	.state_size = sizeof(struct resources),
	.request = request_resources,
	.read = read_resources,
	.close = close_resources,
};

static void list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	counter_kind_list(catalog, &kind, NULL, visit, arg);
}

const struct group resources_group = {
	.name = "resources",
	.help = "How many queue pairs, memory regions and other objects each device has.",
	.by_default = true,
	.budget_ns = NS_PER_SECOND,
	SOURCES(&source),
	.list_entries = list_families,
	.has_kernel_names = true,
};
