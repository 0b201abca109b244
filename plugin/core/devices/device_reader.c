/* SPDX-License-Identifier: MIT */
#include "device_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "device_directory.h"
#include "device_facts.h"
#include "nldev.h"
#include "rtnl_thread.h"
#include "switchdev.h"

void visit_queue(struct visit *visit, int command, netlink_reply_fn on_reply, void *arg)
{
	struct nldev_request request = { (enum rdma_nldev_command)command,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, visit->device->index } } };

	if (visit->port)
		request.attributes[1] =
			(struct nldev_attribute){ RDMA_NLDEV_ATTR_PORT_INDEX, visit->port->number };
	nldev_queue(visit->netlink, &request, on_reply, arg);
}

static void close_device(struct device_reader *self, struct visit *visit)
{
	source_states_close(&self->states, visit);
	free(self->device.ports);
	self->device.ports = NULL;
	self->device.port_count = 0;
	self->is_open = false;
}

static bool has_counter_file(void *arg, const char *name)
{
	const struct visit *visit = arg;
	const struct device_reader *self =
		container_of(visit->reader, struct device_reader, reader);
	struct sysfs_dir of_device = visit_device_dir(visit, "hw_counters"), of_port = of_device;

	of_port.port = self->layout.has_port[1] ? 1 : (int)self->layout.last;
	return sysfs_exists(&of_port, name) || sysfs_exists(&of_device, name);
}

static void identify_driver(struct device *device, struct visit *visit)
{
	const struct catalog *catalog = visit->context->options->catalog;
	struct sysfs_dir top = visit_device_dir(visit, "");
	char bound_to[DEVICE_NAME_SIZE];

	device_read_driver(&top, bound_to);
	device->driver = catalog_identify(catalog, bound_to, has_counter_file, visit);
	device->traits = catalog_traits(catalog, device->driver);
}

static int create_ports(struct device_reader *self, struct visit *visit)
{
	const struct port_layout *layout = &self->layout;
	struct device *device = &self->device;
	unsigned int numbers[MAX_PORTS];
	size_t count = port_layout_select(layout, visit, numbers);

	if (count == 0)
		return 0;
	device->ports = allocate(count * sizeof(*device->ports));
	if (!device->ports)
		return -ENOMEM;
	device->port_count = count;
	device->has_one_link = layout->last <= 1 || layout->uplink;
	device->subject = subject_of_device(&device->name);
	for (size_t i = 0; i < count; i++) {
		struct port *port = &device->ports[i];

		port->number = numbers[i];
		port->subject = subject_of_port(&device->name, port->number);
		port->status.subject = &port->subject;
		port->status.driver = device->driver;
		port->status.kind = port_layout_kind(layout, port->number);
		port->subject.is_representor = port->status.kind == PORT_KIND_REPRESENTOR;
		port->status.is_virtual_function = device->is_virtual_function;
		if (port->number < REMEMBERED_PORTS)
			port->best_rate = self->earlier_best_rate[port->number];
	}
	return source_states_open(&self->states, visit->context->options, self->reader.groups,
				  device);
}

static int open_device(struct device_reader *self, struct visit *visit)
{
	const struct options *options = visit->context->options;
	struct sysfs_dir parent = visit_device_dir(visit, "device");
	struct device *device = &self->device;
	int status = port_layout_list(&self->layout, visit, &self->listed);

	if (status || !port_layout_has_selected(&self->layout, visit))
		return status;
	/* What is found now holds for good, so a directory out of reach must not look empty. */
	status = self->listed.identity.inode ? device_directory_check(visit->directory) : 0;
	if (status)
		return status;

	/* In a virtual machine there is no such link, and the function is all that the host has. */
	device->is_virtual_function = sysfs_exists(&parent, "physfn");
	device->inode = self->listed.identity.inode;
	device->is_software = visit->context->is_live && !sysfs_exists(&parent, "");
	device->traffic_only = device->is_virtual_function && options->virtual_functions != VF_ALL;
	if (device->is_virtual_function && options->virtual_functions == VF_NONE)
		return 0;
	identify_driver(device, visit);
	device->repeats_port_errors =
		device->traits.functions_share_port_errors &&
		(device->is_virtual_function || sysfs_exists(&parent, "sfnum"));
	status = port_layout_classify(&self->layout, visit, &self->listed);
	return status ? status : create_ports(self, visit);
}

/* Totals carry on under the new name, unless the options choose other ports by it. */
static void follow_rename(struct device_reader *self, struct visit *visit)
{
	unsigned int numbers[MAX_PORTS];
	size_t count = port_layout_select(&self->layout, visit, numbers);
	/* An uplink beyond the limit is not looked for while no port is selected. */
	bool same =
		count == self->device.port_count && (count || self->layout.last <= MAX_PORT_NUMBER);

	for (size_t i = 0; same && i < count; i++)
		same = numbers[i] == self->device.ports[i].number;
	if (same)
		return;
	close_device(self, visit);
	self->reopenings++;
	self->device.returns++;
}

static void try_to_open(struct device_reader *self, struct visit *visit)
{
	int status = open_device(self, visit);

	if (status)
		close_device(self, visit);
	if (status)
		fault_raise(&self->fault, visit, "cannot find its ports: %s",
			    rtnl_error_text(status));
	else
		fault_clear(&self->fault, visit, "finding its ports");
	self->is_open = status == 0;
	/* That was no fault of this device's. */
	if (status == -EMFILE || status == -EBUSY)
		self->fault.pause = 0;
	visit_heard(visit);
}

static bool is_to_be_read(const struct device_reader *self, struct visit *visit)
{
	const struct port_status *status = &visit->port->status;

	if (port_is_link(status))
		return true;
	/* A function that comes or goes on this host brings or takes a device of its own. */
	return source_states_want_port(&self->states, visit) &&
	       representor_is_in_use(visit, self->read_version != self->device.list_version);
}

/* A port at a time, so that one port's slow answers do not bend the times of another's. */
static void read_device(struct device_reader *self, struct visit *visit)
{
	uint32_t asking = source_states_request(&self->states, visit, SCOPE_DEVICE);
	struct time_span first_exchange = { 0 };

	for (size_t i = 0; i < self->device.port_count; i++) {
		bool is_read;

		visit->port = &self->device.ports[i];
		is_read = is_to_be_read(self, visit);
		if (is_read)
			asking |= source_states_request(&self->states, visit, SCOPE_PORT);
		else if (i > 0)
			continue;
		/* Netlink is where drivers hang first, and needs no pass. */
		if (asking)
			device_directory_close(visit->directory);
		reader_exchange(visit, asking);
		if (i == 0)
			first_exchange = visit->exchange;
		asking = 0;
		if (is_read)
			source_states_read(&self->states, visit, SCOPE_PORT);
	}
	self->read_version = self->device.list_version;
	visit->port = NULL;
	visit->exchange = first_exchange;
	source_states_read(&self->states, visit, SCOPE_DEVICE);
}

void device_reader_run(struct reader *reader, struct visit *visit)
{
	struct device_reader *self = container_of(reader, struct device_reader, reader);
	struct device_directory directory;

	device_directory_init(&directory, visit, self->listed.name, self->listed.identity.inode,
			      visit->context->directory_passes);
	visit->device = &self->device;
	visit->directory = &directory;
	if (self->closing)
		close_device(self, visit);
	else if (self->renamed && self->is_open)
		follow_rename(self, visit);
	if (!self->closing && !self->is_open && fault_allows_try(&self->fault))
		try_to_open(self, visit);
	if (self->device.port_count)
		read_device(self, visit);
	device_directory_close(&directory);
	visit->directory = NULL;
}
