/* SPDX-License-Identifier: MIT */
/* In switchdev mode, a device has a port for the uplink and for every possible function. */
#pragma once

#include "source.h"

/* The visited device's uplink, 0 in any other mode, or an errno. Its ports end with @last. */
int switchdev_find_uplink(struct visit *visit, unsigned int last);

/*
 * Whether the visited representor stands for a function that exists. Its driver is asked once a
 * minute, or at once if @may_have_changed.
 */
bool representor_is_in_use(struct visit *visit, bool may_have_changed);
