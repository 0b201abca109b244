/* SPDX-License-Identifier: MIT */
#include "port_interfaces.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device_facts.h"

/* A driver that has kept a lock for long is left alone for so many times as long. */
#define REST_FACTOR 10
#define MAX_REST_NS (10 * NS_PER_MINUTE)

static const char *const lock_names[] = {
	[LOCK_RTNL] = "the kernel's lock for network interfaces (RTNL)",
	[LOCK_DEVLINK] = "an adapter's devlink lock",
};

static const char *root_of(const struct visit *visit)
{
	return visit->context->options->sysfs_root;
}

/* Devices that each have their own member of a bond each stand for that member alone. */
bool port_find_bond(const struct visit *visit, const char *name, struct bond *bond)
{
	const struct device *device = visit->device;

	if (bond_find_below(root_of(visit), name, bond))
		return true;
	if (device->has_one_link && !device->is_software &&
	    bond_find_above(root_of(visit), name, bond) &&
	    bond_has_one_device(root_of(visit), bond))
		return true;
	*bond = (struct bond){ 0 };
	return false;
}

struct sysfs_dir interface_function_dir(const struct port_interface *interface,
					const struct visit *visit, char path[FUNCTION_PATH_SIZE])
{
	if (!interface->id.name[0])
		return visit_device_dir(visit, "device");
	text_format(path, FUNCTION_PATH_SIZE, "class/net/%s/device", interface->id.name);
	return visit_root_dir(visit, path);
}

static int run(struct deferred *work, const struct lock_tools *tools)
{
	struct port_interface *interface = container_of(work, struct port_interface, work);

	return interface->reader->ask(interface, tools);
}

static void destroy(struct deferred *work)
{
	struct port_interface *interface = container_of(work, struct port_interface, work);

	if (interface->state && interface->reader->release)
		interface->reader->release(interface->state);
	for (size_t i = 0; i < interface->reader->series_count; i++)
		info_text_clear(&interface->series[i].names);
	free(interface->state);
	free(interface);
}

/* A series goes by the member's name, and so does its state. */
static struct port_interface *find_or_add(struct port_interfaces *interfaces,
					  const struct visit *visit,
					  const struct interface_reader *reader, const char *member)
{
	struct port_interface **link = &interfaces->first, *added;

	for (; *link; link = &(*link)->next)
		if (strcmp((*link)->member, member) == 0)
			return *link;
	added = allocate(sizeof(*added) + reader->series_count * sizeof(added->series[0]));
	if (!added)
		return NULL;
	added->options = visit->context->options;
	added->reader = reader;
	added->work = (struct deferred){ .lock = reader->lock, .run = run, .destroy = destroy };
	text_copy(added->member, sizeof(added->member), member);
	added->state = allocate(reader->state_size);
	if (added->state)
		return *link = added;
	destroy(&added->work);
	return NULL;
}

/* One that has been renamed or removed is gone from sysfs by the time that ethtool misses it. */
static bool is_in_sysfs(const struct port_interface *interface, const struct visit *visit)
{
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = interface_dir(root_of(visit), interface->id.name, path);
	uint64_t index;

	return sysfs_read_number(&dir, "ifindex", &index) == 0 && index == interface->id.index;
}

static void take_result(struct port_interface *interface, struct visit *visit)
{
	const char *what = interface->reader->what;
	const char *name = interface->id.name[0] ? interface->id.name : "the adapter";
	struct time_span span = interface->work.span;
	uint64_t took_ns = span.ended_ns - span.began_ns;
	int status = interface->work.result;

	if (took_ns >= visit->context->silence_limit_ns) {
		if (!interface->rests_until_ns)
			visit_log(visit, SEVERITY_OKAY,
				  "slow: reading %s of %s took %.1f s, so it is tried less often",
				  what, name, (double)took_ns / 1e9);
		interface->rests_until_ns =
			span.ended_ns + MIN_OF(REST_FACTOR * took_ns, MAX_REST_NS);
	} else {
		interface->rests_until_ns = 0;
	}
	if (status == -ENOENT && !visit->context->is_live)
		visit_lacks(visit, "the saved tree does not have it; rdmastat snapshot saves it");
	else if (status == 0)
		fault_clear(&interface->fault, visit, "reading %s of %s", what, name);
	else if (status == -ENODEV && is_in_sysfs(interface, visit))
		fault_raise(
			&interface->fault, visit,
			"cannot read %s of %s: it is in another network namespace than this process, or its driver has detached it",
			what, name);
	else if (status != -ENODEV && !ethtool_cannot_tell(status))
		fault_raise(&interface->fault, visit, "cannot read %s of %s: %s", what, name,
			    errno_text(status));
	visit_counted_apart(visit, span);
	interface->reader->publish(interface, visit);
	interface->is_replaced = false;
}

static void poll_work(struct port_interface *interface, struct visit *visit)
{
	enum deferred_stage stage = visit_poll(visit, &interface->work);

	interface->is_busy = stage != DEFERRED_IDLE && stage != DEFERRED_DONE;
	if (stage == DEFERRED_DONE)
		take_result(interface, visit);
	if (stage == DEFERRED_STALLED) {
		fault_raise(&interface->fault, visit, "cannot read %s: %s is being held",
			    interface->reader->what, lock_names[interface->work.lock]);
		/* Nothing was tried, so there is nothing to back off from. */
		interface->fault = (struct fault){ .failures = 1 };
	}
}

static bool identify(struct port_interface *interface, const struct visit *visit, const char *name)
{
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir =
		name[0] ? interface_dir(root_of(visit), name, path) : visit_device_dir(visit, "");
	uint64_t index = 0;

	if (name[0] && sysfs_read_number(&dir, "ifindex", &index) && visit->context->is_live)
		return false;
	text_copy(interface->id.name, sizeof(interface->id.name), name);
	if (interface->function[0] && interface->id.index == index)
		return true;
	interface->is_replaced |= interface->id.index != index;
	interface->id.index = (uint32_t)index;
	device_read_parent(&dir, interface->function);
	device_read_driver(&dir, interface->driver);
	return true;
}

static void replay(struct port_interface *interface, struct visit *visit)
{
	char path[FUNCTION_PATH_SIZE];
	struct sysfs_dir dir = interface->reader->reads_function
				       ? interface_function_dir(interface, visit, path)
				       : interface_dir(root_of(visit), interface->id.name, path);

	interface->work.result = interface->reader->replay(interface, &dir);
	interface->work.span.began_ns = interface->work.span.ended_ns = visit_heard(visit);
	take_result(interface, visit);
}

static void begin_turn(struct port_interfaces *interfaces, struct visit *visit,
		       const struct interface_reader *reader, const char *name, bool is_member)
{
	struct port_interface *interface =
		find_or_add(interfaces, visit, reader, is_member ? name : "");
	int status;

	if (!interface)
		return;
	interface->is_listed = true;
	if (interface->is_busy || visit->now_ns < interface->rests_until_ns ||
	    !identify(interface, visit, name) || !fault_allows_try(&interface->fault) ||
	    (reader->prepare && !reader->prepare(interface, visit)))
		return;
	if (!visit->context->is_live) {
		replay(interface, visit);
		return;
	}
	status = visit_defer(visit, &interface->work);
	interface->is_busy = status == 0;
	if (status)
		fault_raise(&interface->fault, visit, "cannot read %s: %s", reader->what,
			    errno_text(status));
}

/* A software device on an adapter that has a device of its own would count that link again. */
static bool is_read_by_another(const struct visit *visit, const char *name)
{
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = interface_dir(root_of(visit), name, path);

	return visit->device->is_software && sysfs_exists(&dir, "device/infiniband");
}

static void begin_turns(struct port_interfaces *interfaces, struct visit *visit,
			const struct interface_reader *reader)
{
	struct sysfs_dir top = visit_device_dir(visit, "");
	char name[NETDEV_NAME_SIZE];
	struct bond bond;

	text_copy(name, sizeof(name), visit->port->subject.netdev);
	if (!name[0])
		device_find_interface(&top, root_of(visit), visit->port->number, name);
	if (!name[0]) {
		if (reader->reads_function)
			begin_turn(interfaces, visit, reader, "", false);
		else if (visit->port->status.link_layer == LINK_ETHERNET)
			visit_lacks(visit, "a port's interface is not in this network namespace");
	} else if (port_find_bond(visit, name, &bond)) {
		for (size_t i = 0; i < bond.member_count; i++)
			if (!is_read_by_another(visit, bond.members[i]))
				begin_turn(interfaces, visit, reader, bond.members[i], true);
	} else {
		interface_descend(root_of(visit), name);
		if (!is_read_by_another(visit, name))
			begin_turn(interfaces, visit, reader, name, false);
	}
}

/* What was said of one in the last call may have pointed into it, so it is freed only now. */
static void free_those_that_left(struct port_interfaces *interfaces, const struct visit *visit)
{
	for (struct port_interface **link = &interfaces->first; *link;) {
		struct port_interface *interface = *link;

		if (interface->has_left) {
			*link = interface->next;
			visit_abandon(visit, &interface->work);
		} else {
			link = &interface->next;
		}
	}
}

static void leave(struct port_interface *interface, struct visit *visit)
{
	interface->has_left = true;
	for (size_t i = 0; i < interface->reader->series_count; i++)
		if (interface->series[i].is_in_alarm)
			interface_set_alarm(interface, visit, i, SEVERITY_OKAY,
					    "the interface is no longer this port's");
}

/* What lies under the port is its physical function's to tell. */
static bool shares_its_link(const struct visit *visit)
{
	struct sysfs_dir function = visit_device_dir(visit, "device");

	return visit->device->is_virtual_function || sysfs_exists(&function, "sfnum");
}

void port_interfaces_read(struct port_interfaces *interfaces, struct visit *visit,
			  const struct interface_reader *reader)
{
	free_those_that_left(interfaces, visit);
	for (struct port_interface *each = interfaces->first; each; each = each->next) {
		poll_work(each, visit);
		each->is_listed = false;
	}
	if (!visit_is_due(visit) || shares_its_link(visit))
		return;
	begin_turns(interfaces, visit, reader);
	for (struct port_interface *each = interfaces->first; each; each = each->next)
		if (!each->is_listed)
			leave(each, visit);
}

void port_interfaces_close(void *interfaces, struct visit *visit)
{
	struct port_interfaces *self = interfaces;

	for (struct port_interface *each = self->first; each; each = each->next)
		each->has_left = true;
	free_those_that_left(self, visit);
}

void interface_publish(struct port_interface *interface, struct visit *visit, size_t position,
		       const struct family *family, const char *const values[], union value value)
{
	struct interface_series *series = &interface->series[position];
	size_t own = family_label_count(family) - 1;
	const char *all[MAX_LABELS];

	for (size_t i = 0; i < own; i++)
		all[i] = values[i];
	all[own] = interface->member;
	if (series->family != family)
		info_text_clear(&series->names);
	series->family = family;
	info_text_set(&series->names, visit, family, all);
	if (series->names.selected)
		visit_sample(visit, visit_subject(visit),
			     (struct metric){ family, series->names.labels }, value);
}

void interface_set_alarm(struct port_interface *interface, struct visit *visit, size_t position,
			 enum severity severity, const char *format, ...)
{
	struct interface_series *series = &interface->series[position];
	struct metric metric = { series->family, series->names.labels };
	const char *colon = interface->member[0] ? ": " : "";
	bool is_in_alarm = severity != SEVERITY_OKAY;
	char text[256];
	va_list arguments;

	/* The first okay is passed on, for an alarm of the device's last registration. */
	if (!metric.labels || (series->has_alarm_state && series->is_in_alarm == is_in_alarm))
		return;
	series->has_alarm_state = true;
	series->is_in_alarm = is_in_alarm;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (is_in_alarm)
		visit_notify(visit, severity, visit_subject(visit), metric, "%s%s%s",
			     interface->member, colon, text);
	else
		visit_end_alarm(visit, visit_subject(visit), metric, "%s%s%s", interface->member,
				colon, text);
}
