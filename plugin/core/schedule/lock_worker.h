/* SPDX-License-Identifier: MIT */
/* The one thread that may wait for one of the kernel's locks. It starts with its first work. */
#pragma once

#include "rtnl_thread.h"

struct lock_worker *lock_worker_new(enum kernel_lock lock);
/* False if its thread is still at work at the deadline: then no netlink socket may be freed. */
bool lock_worker_free(struct lock_worker *worker, uint64_t deadline_ns);

/* While it is held, deferred work does not begin, so that the ports' own finds the lock free. */
void lock_worker_hold(struct lock_worker *worker, bool is_held);
/*
 * Waits for the deferred work. Returns false at @until_ns, and true once none is left or a piece
 * has taken @patience_ns.
 */
bool lock_worker_drain(struct lock_worker *worker, uint64_t until_ns, uint64_t patience_ns);
