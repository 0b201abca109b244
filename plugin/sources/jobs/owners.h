/* SPDX-License-Identifier: MIT */
/* From the thread that made an object to its job. Each thread is looked up once in a reading. */
#pragma once

#include "identity.h"
#include "table.h"

struct owners {
	struct job_table *table;
	struct visit *visit;
	/* When the reading began. */
	uint64_t now_ticks;
	bool procfs_is_ours;
	/* For tsearch(): the threads of this reading. */
	void *threads;

	struct fault procfs_fault;
	bool unreadable_logged;
	bool namespace_checked;
	struct job_identity identity;
	char text[CGROUP_FILE_SIZE];
};

/* These enclose a reading, and the first must come before its dumps. */
void owners_begin(struct owners *owners, struct job_table *table, struct visit *visit);
void owners_end(struct owners *owners);

/* The job of a thread: the table's "other" if it is in none, and NULL if that cannot be known. */
struct job *owners_find(struct owners *owners, uint32_t pid);
