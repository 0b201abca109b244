/* SPDX-License-Identifier: MIT */
/*
 * Network interfaces and their bonds, from those files of sysfs that never wait for the RTNL.
 * "speed" and "carrier" would spin on it. @root is that of sysfs.
 */
#pragma once

#include "bounds.h"
#include "sysfs.h"

#define INTERFACE_PATH_SIZE (sizeof("device/net/") + NETDEV_NAME_SIZE)

/* The directory of an interface, whose path is kept in @path. */
struct sysfs_dir interface_dir(const char *root, const char *name, char path[INTERFACE_PATH_SIZE]);

/* Takes the text of "operstate". A driver that does not say counts as up. */
bool interface_state_is_up(const char *operstate);
/* Reads that file. Without one, it counts as up too. */
bool interface_is_up(const struct sysfs_dir *dir);

/* Zeroed, there is no bond. */
struct bond {
	char name[NETDEV_NAME_SIZE];
	/* Its spare members are meant to carry nothing. */
	bool has_spares;
	size_t member_count;
	char members[MAX_BOND_MEMBERS][NETDEV_NAME_SIZE];
};

/* The bond that the interface is a member of. */
bool bond_find_above(const char *root, const char *name, struct bond *bond);
/* The bond that the interface is, or is a VLAN of. */
bool bond_find_below(const char *root, const char *name, struct bond *bond);
/* Puts in @name the interface at the bottom of it, if it is a VLAN or the like. */
void interface_descend(const char *root, char name[NETDEV_NAME_SIZE]);

/*
 * Whether the members have one driver and just one of their functions has an RDMA device, as when
 * an adapter has merged its ports.
 */
bool bond_has_one_device(const char *root, const struct bond *bond);

/* Whether it has a link and, unless it is a spare, is allowed to carry traffic. */
bool bond_member_works(const char *root, const struct bond *bond, size_t member);
