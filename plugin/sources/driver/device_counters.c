/* SPDX-License-Identifier: MIT */
/* Driver counters of the device as a whole, which only sysfs has. */
#include "sources.h"

struct device_counters {
	struct counter_set set;
	struct counter_files files;
};

/* What a sub-device counts, its parent does. */
static bool is_planes(const struct device *device)
{
	return device->port_count && device->ports[0].status.kind == PORT_KIND_PLANE;
}

static void read_counters(void *state, struct visit *visit)
{
	struct counter_kind kind = driver_counter_kind(SCOPE_DEVICE, visit->device->driver);
	struct device_counters *self = state;

	if (visit->device->traffic_only || is_planes(visit->device) ||
	    counter_files_list(&self->files, &self->set, visit, &kind, DRIVER_DIRECTORY) == 0)
		return;
	counter_files_read(&self->files, &self->set, visit, DRIVER_DIRECTORY, NULL);
	counter_set_publish(&self->set, visit, &visit->device->subject);
}

static void close_counters(void *state, struct visit *visit)
{
	struct device_counters *self = state;

	counter_set_release(&self->set, visit);
}

const struct source device_counters_source = {
	.scope = SCOPE_DEVICE,
	.state_size = sizeof(struct device_counters),
	.read = read_counters,
	.close = close_counters,
};
