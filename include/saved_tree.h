/* SPDX-License-Identifier: MIT */
/* Where a copy of sysfs begins, and what it has lost on its way here. */
#pragma once

#include <limits.h>

#include "bounds.h"
#include "sysfs.h"

/* In a device's directory, a snapshot has a file here for each count that netlink gave. */
#define SAVED_RESOURCES "resources"
/* In a port's, the interface that netlink named; and in that one's, the lanes of its link. */
#define SAVED_NETDEV "netdev"
#define SAVED_LANES "lanes"
/* A file that a snapshot has at its top until it is whole. */
#define SAVED_TREE_UNFINISHED "UNFINISHED-SNAPSHOT"

/*
 * The absolute root for a directory that a user named, which may be above or below it. A copy of
 * only class/ or class/infiniband has no root, and is given one that ends in as many "..".
 */
int saved_tree_find_root(const char *given, char root[PATH_MAX], struct error *error);
/* Makes a path under such a root lead into the copy. -ENOENT if it is of another part of sysfs. */
int saved_tree_map_path(char *path);
/* The part of sysfs that is there, or "" for all; and the length of the copy's own path in @root.
 */
const char *saved_tree_part(const char *root, size_t *length);

/* "" unless the tree is a snapshot, and the port had an interface. */
void saved_tree_read_netdev(const struct sysfs_dir *port, char name[NETDEV_NAME_SIZE]);

/* Gives a sentence for each kind of link that leads nowhere, and so costs the report something. */
void saved_tree_review(const char *root, void (*tell)(void *arg, const char *text), void *arg);
