/* SPDX-License-Identifier: MIT */
/*
 * Histograms in a private trace instance. Functions return 0 or a negative errno, and name an event
 * as "system/event". Only the mount at kernel/tracing is used: looking under debugfs would mount
 * it.
 */
#pragma once

#include "histogram.h"

/* Removing an instance waits two RCU grace periods for each of its triggers, in one call. */
#define TRACE_REMOVAL_NS NS_PER_MINUTE

/* Zeroed, it is closed. */
struct trace_instance {
	bool is_open;
	/* Its unused ring buffer could not be shrunk without shrinking other users' too. */
	bool keeps_buffer;
	int parent_fd;
	/* While a file of an instance is open the kernel refuses to remove it: our sign of life. */
	int held_fd;
	char name[80];
	/* The hist file that was last read. */
	char *text;
	size_t text_capacity;
};

/*
 * Whether histograms of @event could be made. -ENODEV: tracefs is not mounted. -EACCES, -EPERM or
 * -EROFS: not by us. -ENOENT: no such event. -EOPNOTSUPP: the kernel has no histograms.
 */
int tracefs_check(const char *sysfs_root, const char *event);

/* 1 if the records of @event have this field, and 0 if not. It enables nothing. */
int tracefs_has_field(const char *sysfs_root, const char *event, const char *field);

/* Removes the instances of ours whose process is gone, and returns how many. */
unsigned int tracefs_sweep(const char *sysfs_root);

/*
 * Creates an instance, which keeps the module of @rare_event loaded for as long as it exists: the
 * kernel warns, or panics with panic_on_warn, if a module goes while its events have triggers.
 */
int trace_instance_open(struct trace_instance *instance, const char *sysfs_root,
			const char *purpose, const char *rare_event);
/* Removes it with its histograms. If that fails, it is closed and left to a later sweep. */
int trace_instance_close(struct trace_instance *instance);

/* Only for events of the module that is held. -ENOENT if this kernel lacks the event. */
int trace_instance_add(struct trace_instance *instance, const struct histogram *histogram);
int trace_instance_remove(struct trace_instance *instance, const struct histogram *histogram);

/* Reads all the histograms of @event into the instance's text, for histogram_parse(). */
int trace_instance_read(struct trace_instance *instance, const char *event);
