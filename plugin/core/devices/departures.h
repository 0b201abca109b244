/* SPDX-License-Identifier: MIT */
/* The adapters that have gone, so that each is recognised when it registers anew. */
#pragma once

#include "watched_device.h"

/* Zeroed, it is empty. The oldest comes first. */
struct departures {
	struct departure *items;
	size_t count;
	size_t capacity;
};

/* Takes the device's memory. */
void departures_add(struct departures *departures, struct watched_device *device);

/* Gives each new or renamed device the memory of the adapter that it is, and says that it is back.
 */
void departures_recognise(struct departures *departures, struct watched_devices *devices,
			  const struct sink *sink);

void departures_release(struct departures *departures);
