/* SPDX-License-Identifier: MIT */
/*
 * Threads that run tasks which may block for good. One thread, the owner, calls these functions.
 * A blocked thread is replaced, and leaves when it returns.
 */
#pragma once

#include <sys/queue.h>

#include "base.h"

/* From pool_submit() until pool_collect() returns it, a task belongs to the pool. */
struct task {
	void (*run)(struct task *task);

	TAILQ_ENTRY(task) link;
	uint64_t round;
	uint64_t started_ns;
};
TAILQ_HEAD(task_list, task);

struct pool;

/* A task that has run for @patience_ns no longer counts as having a thread's attention. */
struct pool *pool_new(unsigned int threads, uint64_t patience_ns);

/* An @awaited task goes before the others, and pool_collect() waits for it during this round. */
void pool_submit(struct pool *pool, struct task *task, bool awaited);

/*
 * Gets submitted tasks going, and moves finished ones to @finished. Returns true once none is
 * awaited or the deadline has passed, which ends the round; otherwise call it again.
 */
bool pool_collect(struct pool *pool, uint64_t deadline_ns, struct task_list *finished);

/* Whether it has no thread beyond the @lost_threads, and cannot start one. */
bool pool_is_starved(struct pool *pool, unsigned int lost_threads);

/* Why the last attempt to start a thread failed, or 0. */
int pool_spawn_error(const struct pool *pool);

/* False if a thread is still in a task at the deadline: then nothing it may touch can be freed. */
bool pool_free(struct pool *pool, uint64_t deadline_ns);
