/* SPDX-License-Identifier: MIT */
/* The directory that a snapshot is written to. Nothing in it is ever reached through a link. */
#pragma once

#include "saved_tree.h"

struct snapshot_tree {
	/* Absolute. */
	char path[PATH_MAX];
	int fd;
	/* The first failure to write, after which nothing more is added. */
	int error;
	size_t file_count;

	/* What to remove if it fails, in the order of making: up to its top, and then within. */
	struct path_list {
		char **paths;
		size_t count;
		size_t capacity;
	} made_above, made_within;
};

/* Refuses anything but a missing or empty directory, and marks that as unfinished. */
int snapshot_tree_create(struct snapshot_tree *tree, const char *path, struct error *error);

/* Paths are relative and have no "." or "..". Parents are made, and what is there already stays. */
void snapshot_tree_add_directory(struct snapshot_tree *tree, const char *path);
void snapshot_tree_add_link(struct snapshot_tree *tree, const char *path, const char *target);
/* An empty file only holds the place, and can still be given content. */
void snapshot_tree_add_file(struct snapshot_tree *tree, const char *path, const void *bytes,
			    size_t size);
bool snapshot_tree_has_content(const struct snapshot_tree *tree, const char *path);

/* Either takes the mark away, or returns the failure. One of the next two must follow in any case.
 */
int snapshot_tree_finish(struct snapshot_tree *tree, const char *readme);
void snapshot_tree_keep(struct snapshot_tree *tree);
/* Removes all that it made, and nothing else. */
void snapshot_tree_discard(struct snapshot_tree *tree);
