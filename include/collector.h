/* SPDX-License-Identifier: MIT */
/* The core as its hosts see it. It never prints, exits or handles signals. */
#pragma once

#include "options.h"
#include "sample.h"

#define COLLECTD_RDMA_VERSION "0.1.0"

struct collector;

/*
 * Takes over @options, also on failure, when it returns NULL. A read waits at most @deadline_ns
 * for the kernel; 0 chooses half the interval, at most two seconds. No thread starts before the
 * first read.
 */
struct collector *collector_new(struct options *options, uint64_t interval_ns,
				uint64_t deadline_ns);

/*
 * One cycle each. The two may run at the same time, but neither beside itself. What misses the
 * deadline is delivered by a later call, under the time at which it was read.
 */
void collector_read_devices(struct collector *collector, const struct sink *sink);
void collector_read_host(struct collector *collector, const struct sink *sink);

/* Whether collector_read_host() has any work, given the options. */
bool collector_has_host_sources(const struct collector *collector);

/*
 * Undoes what options changed on the host, and frees everything. Returns within 1.5 seconds: if a
 * thread is still stuck in the kernel then, it is left what it may touch. Accepts NULL.
 */
void collector_free(struct collector *collector, const struct sink *sink);
