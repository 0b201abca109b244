/* SPDX-License-Identifier: MIT */
/* Tells the operator about options that are well formed but match nothing on this host. */
#pragma once

#include "watched_device.h"

/* Returns false, having done nothing, until there are devices and each is read or stuck. */
bool option_review(const struct options *options, const struct watched_devices *devices,
		   const struct sink *sink);
