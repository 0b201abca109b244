/* SPDX-License-Identifier: MIT */
/* Finding the devices: by one netlink dump, or by listing sysfs where there is no netlink. */
#pragma once

#include "lane.h"

/* Zero-padded, so that listings can be compared as bytes. */
struct listed_device {
	/* Netlink's index, or the inode in sysfs: either survives a rename but not a reload. */
	uint64_t id;
	uint32_t has_index;
	uint32_t last_port;
	char name[DEVICE_NAME_SIZE];
};

struct listing {
	struct listed_device *devices;
	size_t count;
	size_t capacity;
};

/* Zeroed, it has found nothing. The callback may look at it while the reader is not busy. */
struct discovery {
	struct reader reader;
	struct listing listing;
	/* The last run succeeded; and it found something other than the run before. */
	bool succeeded;
	bool changed;
	/* Devices can leave for other network namespaces. */
	bool netns_exclusive;

	struct listing scratch;
	struct fault fault;
	bool netlink_unusable;
	bool overflowed;
	bool overflow_logged;
};

void discovery_run(struct reader *reader, struct visit *visit);
void discovery_release(struct discovery *discovery);

bool listed_same_device(const struct listed_device *a, const struct listed_device *b);
bool listing_has(const struct listing *listing, const struct listed_device *device);
