/* SPDX-License-Identifier: MIT */
/* The directories of cgroups, under /sys/fs/cgroup. */
#pragma once

#include <sys/stat.h>

#include "procfs.h"

/* Finds the directory of the first @length characters of a cgroup's path. */
bool cgroup_find_directory(const struct cgroup *cgroup, size_t length, char *directory,
			   size_t size);

/* That directory's owner, mode and times. False if it is not in sight. */
bool cgroup_stat(const struct cgroup *cgroup, size_t length, struct stat *status);
