/* SPDX-License-Identifier: MIT */
/* Something that the host lacks for a group. Unlike a fault, it is no read error. */
#pragma once

#include "source.h"

/* Zeroed, nothing is in the way. */
struct obstacle {
	const char *text;
};

#define OBSTACLE_SAVED_TREE "SysfsRoot is a saved tree; remove that option to read this host"

/*
 * Call each cycle, with a constant that gives the cause and the step that removes it, or with
 * NULL. Logs each change if the group was asked for by name. Returns whether the way is clear.
 */
bool obstacle_update(struct obstacle *obstacle, struct visit *visit, enum group group,
		     const char *text);
