/* SPDX-License-Identifier: MIT */
/* The core as its hosts see it. It never prints, exits or handles signals. */
#pragma once

#include "options.h"

#define COLLECTD_RDMA_VERSION "0.2.0"

/* The collector's own health: a group that is always on, and so in no table. */
enum self_family {
	SELF_CYCLE_MICROSECONDS,
	SELF_READ_ERRORS,
	SELF_STUCK_DEVICES,
	SELF_SLOW_DEVICES,
	SELF_DEVICES,
	SELF_STUCK,
	/* These two are given by the host, which has the profile. */
	SELF_MISSING_PORTS,
	SELF_PROFILE_MISMATCHES,
};
extern const struct family self_families[SELF_PROFILE_MISMATCHES + 1];
extern const struct subject self_subject;
extern const struct group self_group;

struct collector;

/*
 * Takes over @options, also on failure, when it returns NULL. A read waits at most @deadline_ns
 * for the kernel; 0 chooses half the interval, at most two seconds. No thread starts before the
 * first read.
 */
struct collector *collector_new(struct options *options, uint64_t interval_ns,
				uint64_t deadline_ns);

/*
 * One cycle each. The two may run at the same time, but neither beside itself. Each returns whether
 * all was either read or found to be stuck. The rest is delivered by a later call, under the time
 * at which it was read.
 */
bool collector_read_devices(struct collector *collector, const struct sink *sink);
bool collector_read_host(struct collector *collector, const struct sink *sink);

/*
 * A third such cycle, for the groups that run apart. So as not to delay other groups, it heeds a
 * sink's keeps_waiting() only if there are none, or if the sink awaits deferred work.
 */
bool collector_read_apart(struct collector *collector, const struct sink *sink);
bool collector_has_work_apart(const struct collector *collector);

/*
 * Whether collector_read_host() has work beyond its first call, which cleans up after a crash. It
 * is far cheaper than that call, and must not run beside it.
 */
bool collector_has_host_work(const struct collector *collector);

/* These are for between two cycles of the devices. */

/* Whether the devices have ever been listed. */
bool collector_has_listed(const struct collector *collector);
/* Whether the last attempt to find a device's ports failed. */
bool collector_failed_to_open(const struct collector *collector, const struct device_name *device);
/* What the group at this position of the table lacks on this host, or NULL. */
const char *collector_missing(const struct collector *collector, unsigned int group);

/*
 * Undoes what options changed on the host, and frees everything. It returns within 1.5 seconds,
 * unless undoing takes longer and is making headway. A thread that is still in the kernel then is
 * left what it may touch. Accepts NULL.
 */
void collector_free(struct collector *collector, const struct sink *sink);
