/* SPDX-License-Identifier: MIT */
/* One device's per-process counter sets, and what each adds to its job's totals. */
#pragma once

#include "objects.h"

struct bound_set;

/* Zeroed, it is empty. */
struct bound_sets {
	/* In order of id. */
	struct bound_set *items;
	size_t count;
	size_t capacity;
	/* Describes the counters that the sets have; holds no values. */
	struct counter_set names;
	uint64_t dumped_ns;
	bool was_dumped;
	/* A set that is not among @items began after the last reading. */
	bool knows_all;
};

/* @qps name the job of a set whose thread has gone. A failure loses no count. */
int bound_sets_read(struct bound_sets *sets, struct thread_jobs *threads,
		    const struct device_view *device, const struct object_list *qps);

void bound_sets_hold_jobs(const struct bound_sets *sets);

/* Adds what has been read to the totals of each set's job, and of job-other if it stands in. */
void bound_sets_credit(struct bound_sets *sets, struct job_table *table, struct visit *visit);

/* The families of the totals. */
void bound_sets_list_families(const struct catalog *catalog, family_entry_fn visit, void *arg);

void bound_sets_release(struct bound_sets *sets, struct visit *visit);
