/* SPDX-License-Identifier: MIT */
/*
 * The RTNL is the kernel's one lock for all network interfaces, and a driver may sleep under it for
 * a minute. Whatever needs it runs in one thread, so that no other waits for longer than a moment.
 */
#pragma once

#include "deferred.h"

#define RTNL_DATA_SIZE 128

/* Returns 0 or a negative errno. It can outlive its caller, so @data holds no pointers. */
typedef int (*rtnl_work_fn)(void *data, const struct lock_tools *tools);

/*
 * Runs @work on a copy of the @size bytes at @data, copies them back and returns its result.
 * -ETIME if it has not ended in time, and -EBUSY if earlier work has not; then @data is unchanged.
 */
int visit_with_rtnl(struct visit *visit, rtnl_work_fn work, void *data, size_t size);

/* ethtool_get_speed() in that thread. */
int visit_get_speed(struct visit *visit, const char *name, uint32_t index,
		    struct link_speed *speed);

/* As errno_text(), for the result of such a call. */
const char *rtnl_error_text(int error);
/* As fault_raise(), for any error of that. Where nothing could even be tried, there is no pause. */
void rtnl_fault_raise(struct fault *fault, struct visit *visit, const char *what, int error);
