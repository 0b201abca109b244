/* SPDX-License-Identifier: MIT */
/* The sysfs, or saved tree, that a snapshot is taken of. Paths are relative to its root. */
#pragma once

#include "snapshot_tree.h"

/* The largest are an interface's statistics, of which there can be 20,000. */
#define MAX_SAVED_FILE_SIZE 4194304

struct snapshot_source {
	char root[PATH_MAX];
	bool is_live;
};

enum entry_kind {
	ENTRY_DIRECTORY,
	ENTRY_FILE,
};

/*
 * Follows @path, and gives @tree the links on the way. Returns an entry_kind, with the path that
 * has no links in @real; or a negative errno. -EXDEV is for a link that leaves the source or goes
 * round in a circle, which leads nowhere in @tree.
 */
int snapshot_source_follow(const struct snapshot_source *source, struct snapshot_tree *tree,
			   const char *path, char real[PATH_MAX]);

/* Returns the file's length. This is the only call that can wait for a driver. */
int snapshot_source_read(const struct snapshot_source *source, const char *real,
			 char bytes[MAX_SAVED_FILE_SIZE]);
/* Whether that call would wait for the RTNL. */
bool snapshot_source_takes_rtnl(const struct snapshot_source *source, const char *real);
