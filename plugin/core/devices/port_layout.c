/* SPDX-License-Identifier: MIT */
#include "port_layout.h"

#include <errno.h>

#include "device_facts.h"
#include "switchdev.h"

static int add_listed_port(void *arg, const char *name, uint64_t inode)
{
	struct port_layout *layout = arg;
	uint64_t number;

	(void)inode;
	if (sysfs_parse_number(name, &number))
		return 0;
	layout->last = MAX_OF(layout->last, (unsigned int)MIN_OF(number, MAX_UPLINK_NUMBER));
	if (number <= MAX_PORT_NUMBER)
		layout->has_port[number] = true;
	return 0;
}

int port_layout_list(struct port_layout *layout, const struct visit *visit,
		     const struct listed_device *listed)
{
	struct sysfs_dir dir = visit_device_dir(visit, "ports");
	unsigned int last = MIN_OF(listed->last_port, MAX_UPLINK_NUMBER);
	int status;

	*layout = (struct port_layout){ .last = last };
	if (listed->has_index) {
		for (unsigned int number = MIN_OF(last, 1); number <= MIN_OF(last, MAX_PORT_NUMBER);
		     number++)
			layout->has_port[number] = true;
		return 0;
	}
	status = sysfs_list(&dir, add_listed_port, layout);
	return status || layout->last || layout->has_port[0] ? status : -ENOENT;
}

static bool is_sub_device(const struct visit *visit, const struct listed_device *listed)
{
	struct sysfs_dir top = visit_device_dir(visit, "");

	return listed->has_index ? listed->is_sub_device
				 : device_looks_like_sub_device(&top, visit->device->name.kernel);
}

static bool is_selected(const struct visit *visit, unsigned int number)
{
	return options_select_port(visit->context->options, &visit->device->name, number);
}

/* Neither planes nor representors beyond the limit are a fault of the host. */
static void tell_what_is_left_out(const struct port_layout *layout, struct visit *visit)
{
	if (layout->are_planes)
		visit_log(
			visit, SEVERITY_OKAY,
			"its ports are left out: they are planes of another device's port, and counted there");
	else if (layout->last > MAX_PORT_NUMBER + (layout->uplink == layout->last))
		visit_log(visit, layout->uplink ? SEVERITY_OKAY : SEVERITY_WARNING,
			  "some %s are left out: the limit for a port's number is %d",
			  layout->uplink ? "representors" : "ports", MAX_PORT_NUMBER);
	if (layout->uplink && !is_selected(visit, layout->uplink))
		visit_log(visit, SEVERITY_WARNING,
			  "only representors are selected; in switchdev mode the link is port %u",
			  layout->uplink);
}

int port_layout_classify(struct port_layout *layout, struct visit *visit,
			 const struct listed_device *listed)
{
	int uplink;

	layout->are_planes = is_sub_device(visit, listed);
	uplink = layout->are_planes ? 0 : switchdev_find_uplink(visit, layout->last);
	if (uplink < 0)
		return uplink;
	layout->uplink = (unsigned int)uplink;
	tell_what_is_left_out(layout, visit);
	return 0;
}

enum port_kind port_layout_kind(const struct port_layout *layout, unsigned int port)
{
	if (layout->are_planes)
		return PORT_KIND_PLANE;
	return layout->uplink && port != layout->uplink ? PORT_KIND_REPRESENTOR : PORT_KIND_LINK;
}

bool port_layout_has_selected(const struct port_layout *layout, const struct visit *visit)
{
	for (unsigned int number = 0; number <= layout->last; number++)
		if ((number > MAX_PORT_NUMBER || layout->has_port[number]) &&
		    is_selected(visit, number))
			return true;
	return false;
}

size_t port_layout_select(const struct port_layout *layout, const struct visit *visit,
			  unsigned int numbers[MAX_PORTS])
{
	size_t count = 0;

	for (unsigned int number = 0; number <= MAX_PORT_NUMBER; number++)
		if (layout->has_port[number] && is_selected(visit, number))
			numbers[count++] = number;
	if (layout->uplink > MAX_PORT_NUMBER && is_selected(visit, layout->uplink))
		numbers[count++] = layout->uplink;
	return count;
}
