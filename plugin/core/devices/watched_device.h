/* SPDX-License-Identifier: MIT */
/* A device as its callback's thread knows it, also while its reader is busy. */
#pragma once

#include "device_reader.h"

/* What an adapter takes with it from one registration to the next. */
struct adapter_memory {
	uint64_t best_rate[REMEMBERED_PORTS];
	struct alarms alarms;
};

struct watched_device {
	struct device_reader work;
	TAILQ_ENTRY(watched_device) link;
	struct watched_devices *list;

	struct listed_device listed;
	struct device_view view;
	struct adapter_memory memory;
	bool was_read;
	bool failed_to_open;
	bool was_cut_short;
	/* Its reader has found that the options leave it out. */
	bool ignored;
	bool is_virtual_function;

	/* How often it was recognised as one that had gone. */
	unsigned int returns;
	bool gone;
	/* It has gone, or the collector is ending. */
	bool closing;
	/* Its reader has yet to hear of its names. */
	bool renamed;
	uint64_t named_ns;
};
TAILQ_HEAD(watched_devices, watched_device);

/* Adds a device to @list, or returns NULL. It frees itself once it has been closed. */
struct watched_device *watched_device_add(struct watched_devices *list, struct context *context,
					  struct netlink_socket *netlink, uint64_t registration);

static inline bool watched_device_counts(const struct watched_device *device)
{
	return !device->gone && !device->ignored;
}

/* Tells its reader what has changed, before a run. */
void watched_device_brief(struct watched_device *device, uint64_t list_version);
void watched_device_check_stuck(struct watched_device *device, uint64_t now_ns,
				const struct sink *sink);
/* Under a new name, the options may leave out a port that has an alarm. */
void watched_device_end_unselected_alarms(struct watched_device *device, uint64_t now_ns,
					  const struct sink *sink);

/* Raises an alarm on one of the collector's own series, or with SEVERITY_OKAY ends any. */
void watched_device_notify(struct watched_device *device, enum severity severity,
			   const struct family *family, const char *what, const struct sink *sink);
