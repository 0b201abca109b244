/* SPDX-License-Identifier: MIT */
#include "device_reader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nldev.h"

enum phase {
	PHASE_REQUEST,
	PHASE_READ,
	PHASE_CLOSE,
};

static size_t state_count(const struct source *source, const struct device *device,
			  const struct options *options)
{
	if (source->scope == PER_HOST || !(source->groups & options->groups))
		return 0;
	return source->scope == PER_PORT ? device->port_count : 1;
}

static size_t state_stride(const struct source *source)
{
	return (source->state_size + _Alignof(max_align_t) - 1) & ~(_Alignof(max_align_t) - 1);
}

static void call_sources(struct device_reader *self, struct visit *visit, enum phase phase)
{
	uint8_t *state = self->states;

	for (size_t i = 0; i < source_count; i++) {
		const struct source *source = sources[i];
		void (*const steps[])(void *, struct visit *) = { source->request, source->read,
								  source->close };
		bool called = steps[phase] && (phase == PHASE_CLOSE || source->groups & visit->due);
		size_t count = state_count(source, &self->device, visit->context->options);

		for (size_t n = 0; n < count; n++, state += state_stride(source)) {
			visit->port = source->scope == PER_PORT ? &self->device.ports[n] : NULL;
			if (called)
				steps[phase](state, visit);
		}
	}
	visit->port = NULL;
}

static void close_device(struct device_reader *self, struct visit *visit)
{
	if (self->states)
		call_sources(self, visit, PHASE_CLOSE);
	free(self->states);
	free(self->device.ports);
	free(self->device.path);
	self->states = NULL;
	self->device.ports = NULL;
	self->device.path = NULL;
	self->device.port_count = 0;
	self->is_open = false;
}

static int add_listed_port(void *arg, const char *name, uint64_t inode)
{
	struct device_reader *self = arg;
	uint64_t number;

	(void)inode;
	if (sysfs_parse_number(name, &number))
		return 0;
	if (number > MAX_PORT_NUMBER)
		return -ERANGE;
	self->has_port[number] = true;
	return 0;
}

static int find_ports(struct device_reader *self, const struct visit *visit)
{
	struct sysfs_dir dir = visit_dir(visit, "ports");
	uint32_t last = self->listed.last_port;

	memset(self->has_port, 0, sizeof(self->has_port));
	if (!self->listed.has_index)
		return sysfs_list(&dir, add_listed_port, self);
	if (last > MAX_PORT_NUMBER)
		return -ERANGE;
	for (uint32_t number = MIN_OF(last, 1); number <= last; number++)
		self->has_port[number] = true;
	return 0;
}

static size_t select_ports(const struct device_reader *self, const struct options *options,
			   unsigned int numbers[MAX_PORT_NUMBER + 1])
{
	size_t count = 0;

	for (unsigned int number = 0; number <= MAX_PORT_NUMBER; number++)
		if (self->has_port[number] &&
		    options_select_port(options, self->device.name, number))
			numbers[count++] = number;
	return count;
}

static bool has_counter_file(void *arg, const char *name)
{
	const struct device *device = arg;
	struct sysfs_dir of_port = { device->path, (int)device->ports[0].number, "hw_counters" };
	struct sysfs_dir of_device = { device->path, SYSFS_NO_PORT, "hw_counters" };

	return sysfs_exists(&of_port, name) || sysfs_exists(&of_device, name);
}

static const char *identify_driver(struct device *device, const struct visit *visit)
{
	struct sysfs_dir parent = visit_dir(visit, "device");
	char bound_to[DEVICE_NAME_SIZE];

	if (sysfs_read_link(&parent, "driver", bound_to, sizeof(bound_to)))
		bound_to[0] = '\0';
	return catalog_identify(visit->context->options->catalog, bound_to, has_counter_file,
				device);
}

static int set_path(struct device_reader *self, const struct options *options)
{
	char *path;

	if (asprintf(&path, "%s/class/infiniband/%s", options->sysfs_root, self->listed.name) < 0)
		return -ENOMEM;
	free(self->device.path);
	self->device.path = path;
	return 0;
}

static void name_subjects(struct device_reader *self)
{
	struct device *device = &self->device;

	subject_set_device(&device->subject, device->name, self->series);
	for (size_t i = 0; i < device->port_count; i++)
		subject_set_port(&device->ports[i].subject, device->name, self->series,
				 device->ports[i].number);
}

static int create_ports(struct device_reader *self, const struct visit *visit,
			const unsigned int numbers[], size_t count)
{
	struct device *device = &self->device;
	size_t states_size = 1;

	device->ports = calloc(count, sizeof(*device->ports));
	if (!device->ports)
		return -ENOMEM;
	device->port_count = count;
	device->ports[0].number = numbers[0];
	device->driver = identify_driver(device, visit);
	for (size_t i = 0; i < count; i++) {
		struct port *port = &device->ports[i];

		port->number = numbers[i];
		port->status.subject = &port->subject;
		port->status.driver = device->driver;
		port->status.is_virtual_function = device->is_virtual_function;
		if (port->number < REMEMBERED_PORTS)
			port->best_rate = self->earlier_best_rate[port->number];
	}
	name_subjects(self);
	for (size_t i = 0; i < source_count; i++)
		states_size += state_stride(sources[i]) *
			       state_count(sources[i], device, visit->context->options);
	self->states = calloc(1, states_size);
	return self->states ? 0 : -ENOMEM;
}

static int open_device(struct device_reader *self, const struct visit *visit)
{
	const struct options *options = visit->context->options;
	struct device *device = &self->device;
	unsigned int numbers[MAX_PORT_NUMBER + 1];
	struct sysfs_dir parent;
	size_t count;
	int status = set_path(self, options);

	if (status == 0)
		status = find_ports(self, visit);
	if (status)
		return status;
	if (!memchr(self->has_port, true, sizeof(self->has_port)))
		return -ENOENT;
	count = select_ports(self, options, numbers);
	if (count == 0)
		return 0;

	/* In a virtual machine there is no such link, and the function is all that the host has. */
	parent = visit_dir(visit, "device");
	device->is_virtual_function = sysfs_exists(&parent, "physfn");
	device->traffic_only = device->is_virtual_function && options->virtual_functions != VF_ALL;
	if (device->is_virtual_function && options->virtual_functions == VF_NONE)
		return 0;
	return create_ports(self, visit, numbers, count);
}

/* Totals carry on under the new name, unless the options choose other ports by it. */
static void follow_rename(struct device_reader *self, struct visit *visit)
{
	const struct options *options = visit->context->options;
	unsigned int numbers[MAX_PORT_NUMBER + 1];
	size_t count = select_ports(self, options, numbers);
	bool same = count == self->device.port_count;

	for (size_t i = 0; same && i < count; i++)
		same = numbers[i] == self->device.ports[i].number;
	if (same && set_path(self, options) == 0)
		name_subjects(self);
	else
		close_device(self, visit);
}

static void try_to_open(struct device_reader *self, struct visit *visit)
{
	int status = open_device(self, visit);

	if (status)
		close_device(self, visit);
	if (status == -ERANGE)
		fault_raise(&self->fault, visit, "left out: the limit for a port's number is %d",
			    MAX_PORT_NUMBER);
	else if (status)
		fault_raise(&self->fault, visit, "cannot find its ports: %s", errno_text(status));
	else
		fault_clear(&self->fault, visit, "finding its ports");
	self->is_open = status == 0;
	self->reader.report.wall_ns = clock_wall_ns();
}

void device_reader_run(struct reader *reader, struct visit *visit)
{
	struct device_reader *self = (struct device_reader *)reader;

	visit->device = &self->device;
	if (self->closing) {
		close_device(self, visit);
		return;
	}
	if (self->renamed || !self->is_open)
		text_copy(self->device.name, sizeof(self->device.name), self->listed.name);
	if (self->renamed && self->is_open)
		follow_rename(self, visit);
	self->renamed = false;
	if (!self->is_open && fault_allows_try(&self->fault))
		try_to_open(self, visit);
	if (!self->states)
		return;

	call_sources(self, visit, PHASE_REQUEST);
	nldev_flush(visit->netlink);
	call_sources(self, visit, PHASE_READ);
	if (visit_is_due(visit, GROUP_PORT))
		self->device.neighbours_changed = false;
}

unsigned int device_source_groups(void)
{
	unsigned int groups = 0;

	for (size_t i = 0; i < source_count; i++)
		groups |= sources[i]->scope == PER_HOST ? 0 : sources[i]->groups;
	return groups;
}
