/* SPDX-License-Identifier: MIT */
#include "switchdev.h"

#include <errno.h>
#include <string.h>

#include "nldev.h"
#include "rtnl_thread.h"
#include "saved_tree.h"

static struct sysfs_dir port_dir(const struct visit *visit, unsigned int number)
{
	struct sysfs_dir dir = visit_device_dir(visit, "");

	dir.port = (int)number;
	return dir;
}

/* The second port of dual-port RoCE is a link, and has GIDs. A representor's table is empty. */
static bool has_representors(const struct visit *visit, unsigned int last)
{
	struct sysfs_dir first = port_dir(visit, 1), second = port_dir(visit, 2);
	char link_layer[32];

	if (!visit->device->traits.has_representors || last < 2 ||
	    sysfs_read_text(&first, "link_layer", link_layer, sizeof(link_layer)) ||
	    strcmp(link_layer, link_layer_names[LINK_ETHERNET]) != 0)
		return false;
	return last > MAX_PHYSICAL_PORTS ||
	       (sysfs_exists(&second, "gids") && !sysfs_exists(&second, "gids/0"));
}

/* From a saved tree, only the state is known, and from a snapshot the interface's name. */
static int ask_port(struct visit *visit, unsigned int number, struct nldev_port *port)
{
	struct sysfs_dir dir = port_dir(visit, number);
	uint64_t state = 0;
	int status;

	if (visit->device->has_index) {
		status = nldev_get_port(visit->netlink, visit->device->index, number, port);
	} else {
		status = sysfs_read_number(&dir, "state", &state);
		*port = (struct nldev_port){ .state = (uint8_t)state };
		saved_tree_read_netdev(&dir, port->netdev);
	}
	visit_heard(visit);
	return status;
}

/* Only the uplink's interface has link settings. 0 if none can be asked. */
static int find_by_interface(struct visit *visit, unsigned int last)
{
	for (unsigned int number = last; visit->device->has_index && number > 0; number--) {
		struct link_speed speed;
		struct nldev_port port;
		int status = ask_port(visit, number, &port);

		if (status)
			return status;
		if (!port.netdev[0])
			continue;
		status = visit_get_speed(visit, port.netdev, port.netdev_index, &speed);
		if (status == 0)
			return (int)number;
		if (!speed_is_not_to_be_had(status))
			return status;
	}
	return 0;
}

static bool is_active(struct visit *visit, unsigned int number)
{
	struct nldev_port port;

	return ask_port(visit, number, &port) == 0 && port_state_is_active(port.state);
}

/*
 * Mainline's uplink is the last port of the first function, which in a bond of two is not the last
 * of all. The vendor's own driver has it first, and gives it GIDs.
 */
int switchdev_find_uplink(struct visit *visit, unsigned int last)
{
	struct sysfs_dir first = port_dir(visit, 1);
	int found;

	if (!has_representors(visit, last))
		return 0;
	if (sysfs_exists(&first, "gids/0"))
		return 1;
	found = find_by_interface(visit, last);
	if (found)
		return found;
	/* Every port gives the same counters and rate, so a wrong guess costs only the state. */
	for (unsigned int number = last; number > 1; number--)
		if (is_active(visit, number))
			return number == last || !is_active(visit, 1) ? (int)number : 1;
	return is_active(visit, 1) ? 1 : (int)last;
}

/* An interface in another namespace is not named, but its port is active while it is used. */
bool representor_is_in_use(struct visit *visit, bool may_have_changed)
{
	struct port *port = visit->port;
	struct nldev_port reply;

	if (!may_have_changed && !visit_minute_passed(visit, port->use_checked_ns))
		return port->is_in_use;
	port->use_checked_ns = visit->now_ns;
	if (ask_port(visit, port->number, &reply) == 0) {
		memcpy(port->subject.netdev, reply.netdev, sizeof(port->subject.netdev));
		port->is_in_use = reply.netdev[0] || port_state_is_active(reply.state);
	}
	return port->is_in_use;
}
