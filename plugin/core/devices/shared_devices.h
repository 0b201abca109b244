/* SPDX-License-Identifier: MIT */
/* The selected devices, passed from the device callback to the threads of host-wide sources. */
#pragma once

#include <pthread.h>

#include "source.h"

struct shared_devices {
	/* Some source that is collected needs them. */
	bool are_needed;
	pthread_mutex_t lock;
	struct device_views views;
	bool known;
};

void shared_devices_init(struct shared_devices *shared, const struct options *options);
void shared_devices_release(struct shared_devices *shared);

/* A new list is added between these two, which hold the lock. */
void shared_devices_begin(struct shared_devices *shared);
void shared_devices_add(struct shared_devices *shared, const struct device_view *view);
void shared_devices_end(struct shared_devices *shared, bool is_complete);
