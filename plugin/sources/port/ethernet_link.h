/* SPDX-License-Identifier: MIT */
/* The link under an Ethernet port: its network interface, or the bond that the port stands for. */
#pragma once

#include "interfaces.h"
#include "rtnl_thread.h"

/* Zeroed, it has not been looked for. */
struct ethernet_link {
	/* The port's own, as netlink named it when the rest was found; it changes at a failover. */
	char netdev[NETDEV_NAME_SIZE];
	/* The interface that has the link's speed, or "" if none can be seen. */
	char name[NETDEV_NAME_SIZE];
	struct bond bond;
	/* The port's own rate is then that of one member, even if the bond cannot be seen. */
	bool is_bonded;
	/* A member that leaves the bond is lost too. */
	size_t most_members;

	/* As last seen: a bit for each member that works, and the sum of all carrier changes. */
	uint32_t working_members;
	uint64_t carrier_changes;
	struct sysfs_file carrier_file;
};

/*
 * Call each cycle while the port is up; it looks anew if @is_due. Sets the members in the port's
 * status, and returns whether the speed may have changed.
 */
bool ethernet_link_watch(struct ethernet_link *link, struct visit *visit, bool is_due);

/* As visit_with_rtnl(). -ENOENT if there is no interface that we can ask. */
int ethernet_link_read_speed(const struct ethernet_link *link, struct visit *visit,
			     struct link_speed *speed);

void ethernet_link_close(struct ethernet_link *link, struct visit *visit);
