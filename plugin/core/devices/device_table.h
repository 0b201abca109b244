/* SPDX-License-Identifier: MIT */
/* The devices being watched. Everything here runs in the device callback's thread. */
#pragma once

#include "../schedule/scheduler.h"
#include "departures.h"
#include "directory_passes.h"
#include "discovery.h"
#include "shared_devices.h"

struct device_table {
	struct context *context;
	struct scheduler scheduler;
	struct discovery discovery;
	struct watched_devices devices;
	struct departures departures;
	uint64_t registrations;
	uint64_t list_version;
	/* The devices have been listed at least once. */
	bool listed;
	bool stopping;
	bool options_reviewed;
};

/* Also after a failure, it needs releasing. */
int device_table_init(struct device_table *table, struct context *context, uint64_t deadline_ns);

/*
 * One cycle: finds the devices, reads them and delivers what is ready by the deadline. Returns
 * whether each was read or found to be stuck.
 */
bool device_table_read(struct device_table *table, const struct sink *sink);

struct device_count {
	uint64_t watched;
	uint64_t stuck;
	uint64_t slow;
};

struct device_count device_table_count(const struct device_table *table);

/* Starts closing every device that is not busy. Returns true once nothing is left to close. */
bool device_table_stop(struct device_table *table);

/* Only once the scheduler's threads are gone. */
void device_table_release(struct device_table *table);
