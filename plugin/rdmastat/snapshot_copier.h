/* SPDX-License-Identifier: MIT */
/*
 * Fills a snapshot while a collector reads it as a saved tree: each entry is copied from the source
 * just before it is needed. So the tree has exactly what a report reads, whatever its groups are.
 *
 * There is one copier in a process, and it outlasts a thread that is stuck in a driver. Any thread
 * may call it. Paths are relative to the root, and lead through class/.
 */
#pragma once

#include "snapshot_source.h"

/* @tree must stay until copier_stop(). */
void copier_start(const struct snapshot_source *source, struct snapshot_tree *tree);

/* Nothing at or below @path is copied. */
void copier_leave_out(const char *path);
/* The files below @path that are still to be copied are saved as timed out, and not read. */
void copier_do_not_ask(const char *path);
/* Saves the files that are being read as timed out. Returns whether there were any. */
bool copier_stop_waiting(void);

/* Adds a file below a directory of the source, unless there is one that is to be copied. */
void copier_add(const char *directory, const char *folder, const char *name, const char *text);

struct copy_failure {
	char *path;
	int error;
};

/* What the tree tells about a host's identity. */
enum identifier {
	IDENTIFIER_GUID,
	IDENTIFIER_GID,
	IDENTIFIER_SERIAL,
	IDENTIFIER_COUNT
};

struct copy_outcome {
	/* In the order of their paths. */
	struct copy_failure *failures;
	size_t failure_count;
	size_t failure_capacity;
	bool holds[IDENTIFIER_COUNT];
};

struct copy_outcome copier_stop(void);
void copy_outcome_release(struct copy_outcome *outcome);
