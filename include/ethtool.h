/* SPDX-License-Identifier: MIT */
/* Asking an interface's driver. Every request sleeps while the RTNL is held, and then holds it. */
#pragma once

#include "bounds.h"
#include "netlink.h"

/* For one thread. */
struct ethtool;

struct ethtool *ethtool_new(void);
/* Gives up its descriptors until the next request. */
void ethtool_rest(struct ethtool *ethtool);
void ethtool_free(struct ethtool *ethtool);

/*
 * The interface of our network namespace that has both; a request gives -ENODEV if there is none.
 * Those by ethtool's netlink give -EPROTONOSUPPORT on a kernel without it, as before Linux 5.6.
 */
struct interface_id {
	char name[NETDEV_NAME_SIZE];
	uint32_t index;
};

/* A driver or kernel that does not tell, or a sandbox that forbids the socket. */
bool ethtool_cannot_tell(int error);

/* Each is 0 if the driver does not know. */
struct link_speed {
	uint64_t bits_per_second;
	uint32_t lanes;
};

/* From the number that a driver gives. */
struct link_speed link_speed_of(uint64_t megabits);

int ethtool_get_speed(struct ethtool *ethtool, const char *name, uint32_t index,
		      struct link_speed *speed);

/* No interface, or one of the errors of ethtool_cannot_tell(). */
bool speed_is_not_to_be_had(int error);

/* -EBADMSG for a reply that makes no sense. */
int ethtool_parse_speed(struct nlmsghdr *message, struct link_speed *speed);
