/* SPDX-License-Identifier: MIT */
/*
 * Work that may wait a minute for one of the kernel's locks, and for which no device's thread waits
 * at all. It runs in that lock's thread once the cycle's counters have been delivered. Its source
 * is then called again, in the same cycle if there is time, and in each later one until it is done.
 */
#pragma once

#include "devlink.h"
#include "ethtool.h"
#include "source.h"

/* What work in a lock's thread may use. */
struct lock_tools {
	/* For RDMA's netlink family; it is empty, and must be left so. NULL for deferred work. */
	struct netlink_batch *nldev;
	struct ethtool *ethtool;
	struct devlink *devlink;
};

enum deferred_stage {
	DEFERRED_IDLE,
	DEFERRED_QUEUED,
	DEFERRED_RUNNING,
	DEFERRED_DONE,
	/* Only as an answer: it is queued or running, and its thread is held up. */
	DEFERRED_STALLED,
};

/* Embedded in a block of the heap, since it can outlive its source. It begins idle. */
struct deferred {
	enum kernel_lock lock;
	int (*run)(struct deferred *work, const struct lock_tools *tools);
	/* Frees the block, in any thread but the host's. It may block, as in closing a descriptor.
	 */
	void (*destroy)(struct deferred *work);

	/* Once it is done: what @run returned, and when it ran. */
	int result;
	struct time_span span;

	/* The collector's own. */
	enum deferred_stage stage;
	bool is_orphan;
	TAILQ_ENTRY(deferred) link;
};

/* For idle work. All that @run uses is its own from now until the work is done. */
int visit_defer(struct visit *visit, struct deferred *work);
/* Answers DEFERRED_DONE once, and leaves the work idle. Call it in each call of the source. */
enum deferred_stage visit_poll(struct visit *visit, struct deferred *work);
/* Destroys it, now or when it has run. */
void visit_abandon(const struct visit *visit, struct deferred *work);
