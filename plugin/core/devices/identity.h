/* SPDX-License-Identifier: MIT */
/* What a device is, as against what it happens to be called. */
#pragma once

#include "source.h"

/* A saved tree has no ids, so there the name decides. */
#define NO_DEVICE_ID UINT64_MAX

struct listed_device {
	/* Netlink's index, or the inode of its link in sysfs: either survives only a rename. */
	uint64_t id;
	bool has_index;
	/* Only netlink tells these two. */
	uint32_t last_port;
	bool is_sub_device;
	char name[DEVICE_NAME_SIZE];

	/* Until it is identified, the rest is not known. */
	bool is_identified;
	struct identity {
		/* Of its directory; 0 in a saved tree, or if sysfs does not show it. */
		uint64_t inode;
		/* Tells the same adapter after a reload; "" for a software device. */
		char parent[DEVICE_NAME_SIZE];
		/* What the DeviceName option asks for, or "". */
		char chosen_name[DEVICE_NAME_SIZE];
	} identity;
};

/* Zeroed, it is empty; its owner frees @devices. */
struct device_list {
	struct listed_device *devices;
	size_t count;
	size_t capacity;
};

bool listed_same_device(const struct listed_device *a, const struct listed_device *b);
/* NULL if it is not there. The search starts at @likely_position. */
const struct listed_device *device_list_find(const struct device_list *list,
					     const struct listed_device *device,
					     size_t likely_position);
bool device_lists_differ(const struct device_list *a, const struct device_list *b);

/*
 * Gives each device of @list its identity: from @before, or else from sysfs. One that goes
 * meanwhile, or will not keep a name for long enough, is left for the next listing.
 */
void device_list_identify(struct device_list *list, const struct device_list *before,
			  struct visit *visit);
