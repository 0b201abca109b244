/* SPDX-License-Identifier: MIT */
/*
 * The interface between the collector and each thing that it measures.
 *
 * A source runs in one of the collector's threads, one call at a time, and may block there. What
 * it reports reaches the host after it returns, so the subjects and metrics that it names must
 * stay valid until its next call.
 */
#pragma once

#include "device.h"
#include "options.h"
#include "sysfs.h"

/* What all sources share; read-only but for the budgets. */
struct context {
	const struct options *options;
	uint64_t interval_ns;
	/* False for a saved tree: then there are only files, and nothing of this host's kernel. */
	bool is_live;
	struct descriptor_budget file_budget;
	struct descriptor_budget agent_budget;
	bool fixed_selected[FIXED_METRIC_COUNT];
};

struct report;
struct lane;
struct nldev;
struct nlmsghdr;

/* One reading of a device, or of a host-wide source. */
struct visit {
	struct context *context;
	/* Each is NULL outside its scope. */
	struct device *device;
	struct port *port;
	/* GROUP_BITs of the groups whose turn it is. */
	unsigned int due;
	/* Monotonic. */
	uint64_t now_ns;

	/* The collector's own. */
	struct report *report;
	struct lane *lane;
	struct nldev *netlink;
};

enum source_scope {
	PER_PORT,
	PER_DEVICE,
	PER_HOST,
};

struct source {
	const char *name;
	enum source_scope scope;
	/* GROUP_BITs; it is called when any of them is due. */
	unsigned int groups;
	/* The collector keeps this much zeroed state for each port, device or host. */
	size_t state_size;

	/* Optional: queues netlink requests, which go out with the device's others. */
	void (*request)(void *state, struct visit *visit);
	/* Reports, once the replies are in; optional for a source that only changes settings. */
	void (*read)(void *state, struct visit *visit);
	/* Optional: releases what the state holds. It may never have been read. */
	void (*close)(void *state, struct visit *visit);
};

extern const struct source *const sources[];
extern const size_t source_count;

static inline bool visit_is_due(const struct visit *visit, enum group group)
{
	return visit->due & GROUP_BIT(group);
}

/* Whether something that is read rarely, last at @read_ns or never, should be read now. */
static inline bool visit_minute_passed(const struct visit *visit, uint64_t read_ns)
{
	return read_ns == 0 || visit->now_ns - read_ns >= NS_PER_MINUTE;
}

/* A netlink handle for the rest of this visit; NULL without memory, which nldev.h accepts. */
struct nldev *visit_netlink(struct visit *visit);

/* Queues @command, an rdma_nldev_command, for the visited port or device. */
void visit_queue(struct visit *visit, int command,
		 void (*on_reply)(void *arg, int error, struct nlmsghdr *reply), void *arg);

/* A directory of the visited port, or of the visited device outside a port's scope. */
struct sysfs_dir visit_dir(const struct visit *visit, const char *name);

/*
 * Copies the selected devices that netlink knows. -EAGAIN until each has been read once or is
 * stuck; one that is stuck in its first reading has no port selected.
 */
int visit_list_devices(struct visit *visit, struct device_views *views);

/* The caller has checked that the metric is selected. */
void report_sample(struct visit *visit, const struct subject *subject, const struct metric *metric,
		   uint64_t value);
/* For the visited port; the second does nothing unless the first is true. */
bool visit_wants(const struct visit *visit, enum fixed_metric metric);
void report_fixed(struct visit *visit, enum fixed_metric metric, uint64_t value);

/* Both put the visited port or device in front of the text. Events obey the Notify option. */
void report_log(struct visit *visit, enum severity severity, const char *format, ...)
	PRINTF_LIKE(3, 4);
void report_event(struct visit *visit, enum severity severity, const struct subject *subject,
		  const struct metric *metric, const char *format, ...) PRINTF_LIKE(5, 6);

/* A read that may fail for a while. Zeroed, it works. */
struct fault {
	uint8_t failures;
	uint8_t pause;
};

/* Call once a cycle: false while the read is paused. Cheap checks need not ask. */
bool fault_allows_try(struct fault *fault);
/* Doubles the pause, up to 64 cycles, without a word. */
void fault_back_off(struct fault *fault);
/* Backs off, counts a read error, and logs the text if the read worked until now. */
void fault_raise(struct fault *fault, struct visit *visit, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Logs "<text> works again" if it had failed. */
void fault_clear(struct fault *fault, struct visit *visit, const char *format, ...)
	PRINTF_LIKE(3, 4);
