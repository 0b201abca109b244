/* SPDX-License-Identifier: MIT */
/* What sysfs says about an adapter. None of it takes the RTNL, and only VPD asks the adapter. */
#pragma once

#include "bounds.h"
#include "sysfs.h"

/* @device is the device's own directory. Each gives "" for a fact that is missing. */

/* The name of the function or other parent that it sits on. It outlasts a reload of the driver. */
void device_read_parent(const struct sysfs_dir *device, char name[DEVICE_NAME_SIZE]);
/* "0000:3b:00.0" */
void device_read_pci_address(const struct sysfs_dir *device, char address[DEVICE_NAME_SIZE]);
/* The node's, as "0x" and 16 digits. */
void device_read_guid(const struct sysfs_dir *device, char guid[DEVICE_NAME_SIZE]);
/* The kernel driver that its parent is bound to. */
void device_read_driver(const struct sysfs_dir *device, char driver[DEVICE_NAME_SIZE]);

/* 1 or 0, or a negative errno. It may read the function's VPD, which is slow and needs root. */
int device_manages_nvswitch(const struct sysfs_dir *device);

/* Only netlink says so outright. @name is the kernel's. */
bool device_looks_like_sub_device(const struct sysfs_dir *device, const char *name);

/* A port's own network interface, if sysfs shows it. @root is that of sysfs. */
void device_find_interface(const struct sysfs_dir *device, const char *root, unsigned int port,
			   char name[NETDEV_NAME_SIZE]);

struct interface {
	char name[NETDEV_NAME_SIZE];
	/* 0 if it is not known. */
	uint64_t mtu;
};

/* A port's interface in any namespace, or the bond of which that is a member. */
struct interface device_read_interface(const struct sysfs_dir *device, const char *root,
				       unsigned int port);
