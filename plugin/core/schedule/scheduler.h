/* SPDX-License-Identifier: MIT */
/*
 * A scheduler runs readers in its own threads for one of the host's callbacks. Devices and
 * host-wide groups each have one, so that neither can delay the other.
 */
#pragma once

#include "reader.h"

struct scheduler {
	struct pool *pool;
	/* How long a callback waits. */
	uint64_t deadline_ns;
	LIST_HEAD(, reader) busy_readers;
	bool spawn_error_logged;
};

int scheduler_init(struct scheduler *scheduler, unsigned int threads, uint64_t deadline_ns);
/* False if a thread had to be abandoned; see pool_free(). */
bool scheduler_release(struct scheduler *scheduler, uint64_t deadline_ns);

/* Does nothing if the reader is busy. One that was stuck last time is not waited for. */
void scheduler_start(struct scheduler *scheduler, struct reader *reader);
/* The same for a second run in one cycle, which only takes in deferred work. */
void scheduler_follow_up(struct scheduler *scheduler, struct reader *reader);

/*
 * Finishes the started readers as they come in, until all have or the deadline passes. A sink
 * that can keep waiting takes the deadline's place. Returns whether all that are still busy are
 * stuck.
 */
bool scheduler_finish(struct scheduler *scheduler, uint64_t deadline_ns, const struct sink *sink);

/* Whether a busy reader owes the host a clean-up, and is not stuck, nor silent for @limit_ns if
 * that is longer. */
bool scheduler_awaits_cleanup(struct scheduler *scheduler, uint64_t limit_ns);
