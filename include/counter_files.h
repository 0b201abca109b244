/* SPDX-License-Identifier: MIT */
/* Reading counters from sysfs, a file each, without hammering a driver that fails. */
#pragma once

#include <errno.h>

#include "counter_set.h"

/* Files that one driver call serves, so that they tend to fail together. */
struct file_group {
	struct fault fault;
	/* It has failures while the files are taken to have nothing behind them. */
	struct fault absence;
	size_t next_probe;
};

/* For the text that old kernels give in place of a PMA's counter. */
#define ERROR_NO_PMA (-ENOMEDIUM)

struct group_member {
	struct sysfs_dir dir;
	const char *name;
	struct counter_file *state;
};

struct file_group_reader {
	/* Names the group in the log. */
	const char *label;
	size_t count;
	/* Describes member @index; false if it is absent or unwanted. */
	bool (*member)(void *arg, size_t index, struct group_member *member);
	void (*on_value)(void *arg, size_t index, uint64_t value);
	void *arg;
	/* Optional: whether this error, if all files give it, says that nothing is behind them. */
	bool (*means_absence)(void *arg, int error);
};

/*
 * Each file backs off alone; while all fail, one at a time is tried and the log has one line, or
 * none if that means absence.
 */
void file_group_read(struct file_group *group, struct visit *visit,
		     const struct file_group_reader *reader);

/* A directory of counters. Zeroed, it has not been listed. */
struct counter_files {
	struct file_group group;
	struct fault absence;
	struct fault list_fault;
	bool listed;
	size_t file_count;
};

/*
 * Adds a counter to @set for each file of the visit's directory @name, and returns how many there
 * are. A directory that is missing is looked for again from time to time, quietly.
 */
size_t counter_files_list(struct counter_files *files, struct counter_set *set, struct visit *visit,
			  const struct counter_kind *kind, const char *name);

/* Records the listed counters that are @wanted; if that is NULL, those that are selected. */
void counter_files_read(struct counter_files *files, struct counter_set *set, struct visit *visit,
			const char *name,
			bool (*wanted)(const struct visit *visit, const struct counter *counter));
