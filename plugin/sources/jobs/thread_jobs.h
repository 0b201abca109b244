/* SPDX-License-Identifier: MIT */
/* From the thread that made an object to its job. Each thread is looked up once in a reading. */
#pragma once

#include "job_table.h"
#include "owner_lookup.h"

struct thread_jobs {
	struct job_table *table;
	struct visit *visit;
	/* For tsearch(): the threads of this reading. */
	void *found;
	struct owner_lookup lookup;
};

/* These enclose a reading, and the first must come before its dumps. */
void thread_jobs_begin(struct thread_jobs *threads, struct job_table *table, struct visit *visit);
void thread_jobs_end(struct thread_jobs *threads);

/* The job of a thread: the table's "other" if it is in none, and NULL if that cannot be known. */
struct job *thread_jobs_find(struct thread_jobs *threads, uint32_t pid);
