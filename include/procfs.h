/* SPDX-License-Identifier: MIT */
/* What /proc says about a thread and its cgroups. */
#pragma once

#include <limits.h>

#include "base.h"

/* A line for each of cgroup v1's hierarchies, with the longest path in every one. */
#define CGROUP_FILE_SIZE (16 * PATH_MAX)

struct thread_status {
	/* On the clock of procfs_ticks(). */
	uint64_t start_ticks;
	/* From then on, cgroup v1 shows it in the root. */
	bool is_exiting;
};

/* Clock ticks since boot; and how many make @ns. */
uint64_t procfs_ticks(void);
uint64_t procfs_ticks_in(uint64_t ns);

/* False if /proc is missing or is another PID namespace's, whose numbers mean other processes. */
bool procfs_is_ours(void);

/* Both results are of one thread, even if its number is reused meanwhile. */
int procfs_read_thread(uint32_t pid, struct thread_status *status, char *cgroups, size_t size);

/* The text of /proc/PID/stat. */
int procfs_parse_stat(const char *text, struct thread_status *status);

struct cgroup {
	/* "cpu,cpuacct" or "name=systemd"; "" for cgroup v2. */
	const char *controllers;
	const char *path;
};

/* Splits the text of /proc/PID/cgroup in place. Returns the number of lines, or -EBADMSG. */
int procfs_parse_cgroups(char *text, struct cgroup *cgroups, size_t capacity);
