/* SPDX-License-Identifier: MIT */
#include "ethernet_link.h"

#include <errno.h>
#include <string.h>

#include "../port_interfaces.h"
#include "device_facts.h"
#include "saved_tree.h"
#include "port_group.h"

_Static_assert(MAX_BOND_MEMBERS <= 32, "the members would not fit their mask");

static const char *root_of(const struct visit *visit)
{
	return visit->context->options->sysfs_root;
}

static void find_link(struct ethernet_link *link, struct visit *visit)
{
	struct sysfs_dir top = visit_device_dir(visit, "");

	ethernet_link_close(link, visit);
	memcpy(link->netdev, visit->port->subject.netdev, sizeof(link->netdev));
	memcpy(link->name, link->netdev, sizeof(link->name));
	if (!link->name[0])
		device_find_interface(&top, root_of(visit), visit->port->number, link->name);
	link->bond = (struct bond){ 0 };
	if (link->name[0] && port_find_bond(visit, link->name, &link->bond))
		memcpy(link->name, link->bond.name, sizeof(link->name));
	/* Drivers name such a device as in "mlx5_bond_0", though udev may rename it. */
	link->is_bonded = link->bond.name[0] || strstr(visit->device->name.kernel, "_bond");
	link->most_members =
		link->bond.name[0] ? MAX_OF(link->most_members, link->bond.member_count) : 0;
}

/* Returns whether anything differs from the last look. */
static bool look(struct ethernet_link *link, const struct visit *visit)
{
	uint64_t changes_before = link->carrier_changes;
	uint32_t working_before = link->working_members;
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = interface_dir(root_of(visit), link->name, path);

	link->carrier_changes = 0;
	link->working_members = 0;
	if (link->name[0])
		sysfs_file_read_number(&link->carrier_file, &visit->context->file_budget, &dir,
				       "carrier_changes", &link->carrier_changes);
	for (size_t i = 0; i < link->bond.member_count; i++) {
		uint64_t changes = 0;

		dir = interface_dir(root_of(visit), link->bond.members[i], path);
		sysfs_read_number(&dir, "carrier_changes", &changes);
		link->carrier_changes += changes;
		/* One that has been released or removed has no master. */
		if (sysfs_exists(&dir, "master") &&
		    bond_member_works(root_of(visit), &link->bond, i))
			link->working_members |= UINT32_C(1) << i;
	}
	return link->carrier_changes != changes_before || link->working_members != working_before;
}

static void describe_members(const struct ethernet_link *link, struct port_status *status)
{
	status->members = (unsigned int)link->most_members;
	status->members_up = (unsigned int)__builtin_popcount(link->working_members);
	status->lost_members[0] = '\0';
	for (size_t i = 0; i < link->bond.member_count; i++)
		if (!(link->working_members >> i & 1))
			text_list_add(status->lost_members, sizeof(status->lost_members),
				      link->bond.members[i]);
	if (link->bond.member_count < link->most_members)
		text_list_add(status->lost_members, sizeof(status->lost_members),
			      "a former member");
}

/* A member that flaps leaves the bond's own carrier alone. */
static void count_carrier_losses(const struct ethernet_link *link, const struct visit *visit)
{
	struct port_status *status = &visit->port->status;

	status->carrier_losses = status->carrier_origin = 0;
	for (size_t i = 0; link->name[0] && i < MAX_OF(link->bond.member_count, 1); i++) {
		char path[INTERFACE_PATH_SIZE];
		struct sysfs_dir dir = interface_dir(
			root_of(visit),
			link->bond.member_count ? link->bond.members[i] : link->name, path);
		uint64_t losses, index = 0;

		if (sysfs_read_number(&dir, "carrier_down_count", &losses))
			continue;
		sysfs_read_number(&dir, "ifindex", &index);
		status->carrier_losses += losses;
		/* Squared, so that one pair of interfaces is not taken for another. */
		status->carrier_origin += 1 + index * index;
	}
}

bool ethernet_link_watch(struct ethernet_link *link, struct visit *visit, bool is_due)
{
	bool changed = look(link, visit) || strcmp(link->netdev, visit->port->subject.netdev) != 0;

	/* Only a new listing shows that a member which had left is back. */
	if (changed || is_due || link->bond.member_count < link->most_members) {
		find_link(link, visit);
		changed |= look(link, visit);
	}
	describe_members(link, &visit->port->status);
	if (port_settings_of(visit->context->options)->counts_carrier_losses)
		count_carrier_losses(link, visit);
	return changed;
}

static int read_saved_speed(const struct sysfs_dir *dir, struct link_speed *speed)
{
	uint64_t megabits = 0, lanes = 0;
	int status = sysfs_read_number(dir, "speed", &megabits);

	*speed = link_speed_of(megabits);
	if (speed->bits_per_second && sysfs_read_number(dir, SAVED_LANES, &lanes) == 0)
		speed->lanes = (uint32_t)MIN_OF(lanes, UINT32_MAX);
	/* An unknown speed is -1; that of an interface that is off is EINVAL, and a copy's is
	 * empty. */
	return status == -ENODATA || status == -EINVAL || status == -EMPTY_FILE ? 0 : status;
}

int ethernet_link_read_speed(const struct ethernet_link *link, struct visit *visit,
			     struct link_speed *speed)
{
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = interface_dir(root_of(visit), link->name, path);
	uint64_t index;
	int status;

	if (!link->name[0])
		return -ENOENT;
	if (!visit->context->is_live)
		return read_saved_speed(&dir, speed);
	/* Netlink names only an interface of our own namespace, while sysfs may be another's. */
	if (!link->netdev[0])
		return -ENOENT;
	status = sysfs_read_number(&dir, "ifindex", &index);
	return status ? status : visit_get_speed(visit, link->name, (uint32_t)index, speed);
}

void ethernet_link_close(struct ethernet_link *link, struct visit *visit)
{
	sysfs_file_close(&link->carrier_file, &visit->context->file_budget);
}
