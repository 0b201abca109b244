/* SPDX-License-Identifier: MIT */
/* In the group's thread: takes every device's records, and publishes what jobs were given. */
#pragma once

#include "job_device.h"
#include "tenancy.h"

/* Zeroed but for the accounts' table, it is empty. */
struct fed_devices {
	struct port_accounts accounts;
	struct fed_device *first;
};

/* Claims the feeds that are new. Returns whether there are any at all. */
bool fed_devices_find(struct fed_devices *fed, const struct visit *visit);

/* In each cycle, once the contexts of @devices have been listed and before the table's review. */
void fed_devices_take(struct fed_devices *fed, struct thread_jobs *threads,
		      const struct device_views *views, const struct job_device *devices);

/* After the review, and after the group's other samples. */
void fed_devices_publish(struct fed_devices *fed, struct visit *visit,
			 const struct device_views *views);

/* Before the table is released. */
void fed_devices_release(struct fed_devices *fed, struct visit *visit);
