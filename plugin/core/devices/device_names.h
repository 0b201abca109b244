/* SPDX-License-Identifier: MIT */
/* What each device is called in series and messages. */
#pragma once

#include "watched_device.h"

/* Brings the names of the present devices up to date with their listing, and marks those renamed.
 */
void device_names_update(struct watched_devices *devices);
