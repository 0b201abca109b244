/* SPDX-License-Identifier: MIT */
/* The groups that are read once for the whole host. Everything here runs in their callback's
 * thread. */
#pragma once

#include "scheduler.h"

struct host_groups {
	struct scheduler scheduler;
	struct host_reader *readers;
	size_t count;
};

/* Also after a failure, it needs releasing. */
/* Takes the groups that run @apart, or the others. */
int host_groups_init(struct host_groups *groups, struct context *context, bool apart,
		     uint64_t deadline_ns);

/* Whether a cycle would have anything to do. It asks no driver. */
bool host_groups_are_awake(const struct host_groups *groups);

/* One cycle. Returns whether each group was read or found to be stuck. */
bool host_groups_read(struct host_groups *groups, const struct sink *sink);

/* Starts closing every group that is not busy. Returns true once nothing is left to close. */
bool host_groups_stop(struct host_groups *groups);

/* Only once the scheduler's threads are gone. */
void host_groups_release(struct host_groups *groups);
