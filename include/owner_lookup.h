/* SPDX-License-Identifier: MIT */
/* From a thread that the kernel names to the job that it is in. */
#pragma once

#include "job_identity.h"
#include "source.h"

/* Zeroed, it is ready for owner_lookup_begin(). It says once what keeps it from seeing a thread. */
struct owner_lookup {
	struct visit *visit;
	/* When the reading began, on the clock of procfs_ticks(). */
	uint64_t now_ticks;

	/* Of the thread last found in a job. */
	struct job_identity identity;
	/* The job existed by then, whatever its user may have done to look older. */
	uint64_t start_ticks;

	bool procfs_is_ours;
	struct fault procfs_fault;
	bool unreadable_logged;
	bool namespace_checked;
	bool cgroups_checked;
	bool claim_logged;
	struct cgroup cgroups[64];
	char text[CGROUP_FILE_SIZE];
};

/* In each reading, before the kernel is asked for any thread's number. */
void owner_lookup_begin(struct owner_lookup *lookup, struct visit *visit);

enum owner {
	OWNER_UNKNOWN,
	OWNER_IN_NO_JOB,
	OWNER_IN_JOB,
};

enum owner owner_lookup_find(struct owner_lookup *lookup, uint32_t pid);
/*
 * The same outside any reading, and without a word. The caller must make sure afterwards that the
 * number has not passed to another process.
 */
enum owner owner_lookup_find_now(struct owner_lookup *lookup, const struct options *options,
				 uint32_t pid);
