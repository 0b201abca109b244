/* SPDX-License-Identifier: MIT */
/* What other groups and the hosts need of the group driver. */
#pragma once

#include "counter_set.h"

#define DRIVER_DIRECTORY "hw_counters"

extern const struct group driver_group;

/* What OptionalCounter names. */
const struct selection *driver_optional_counters(const struct options *options);

/* How a driver's counters of a port or device are named and described. */
struct counter_kind driver_counter_kind(enum scope scope, const char *driver);
