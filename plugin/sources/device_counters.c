/* SPDX-License-Identifier: MIT */
/* Driver counters of the device as a whole, which only sysfs has. */
#include "counter_files.h"

#define DIRECTORY "hw_counters"

struct device_counters {
	struct counter_set set;
	struct counter_files files;
};

static void read_counters(void *state, struct visit *visit)
{
	struct counter_kind kind = { .group = GROUP_DRIVER, .driver = visit->device->driver };
	struct device_counters *self = state;

	if (visit->device->traffic_only ||
	    counter_files_list(&self->files, &self->set, visit, &kind, DIRECTORY) == 0)
		return;
	counter_files_read(&self->files, &self->set, visit, DIRECTORY, NULL);
	counter_set_publish(&self->set, visit, &visit->device->subject);
}

static void close_counters(void *state, struct visit *visit)
{
	struct device_counters *self = state;

	counter_set_release(&self->set, visit);
}

const struct source device_counters_source = {
	.name = "device counters",
	.scope = PER_DEVICE,
	.groups = GROUP_BIT(GROUP_DRIVER),
	.state_size = sizeof(struct device_counters),
	.read = read_counters,
	.close = close_counters,
};
