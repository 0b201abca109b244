/* SPDX-License-Identifier: MIT */
/* The jobs that are known, which of them have series of their own, and when they are forgotten. */
#pragma once

#include "counter_set.h"

/* The kernel's ib_qp_state, from RESET to ERR. */
#define QP_STATE_COUNT 7

enum job_gauge {
	GAUGE_QPS,
	GAUGE_QPS_IN_STATE,
	GAUGE_CQS = GAUGE_QPS_IN_STATE + QP_STATE_COUNT,
	GAUGE_MRS,
	GAUGE_MR_BYTES,
	JOB_GAUGE_COUNT,
};

struct job {
	struct subject subject;
	bool has_series;
	/* When the oldest of its threads that we have met began; 0 for a kernel module. */
	uint64_t start_ticks;
	/* Its cgroup, or NULL if that was never found. */
	char *directory;
	uint64_t located_ns;

	/* Set in each reading by whatever points to the job, which keeps it from being freed. */
	bool is_held;
	uint64_t held_ns;

	uint64_t gauges[JOB_GAUGE_COUNT];
	/* Each counter's value is the job's total, which is kept with or without a series. */
	struct counter_set totals;
	bool totals_published;
};

/* Zeroed, it is empty. */
struct job_table {
	struct job **jobs;
	size_t count;
	size_t capacity;
	/* For tsearch(). */
	void *index;
	/* Not among @jobs. */
	struct job other;
	bool overflow_logged;
};

/* Finds or adds a job; NULL without memory. @kind must outlive the table. */
struct job *job_table_get(struct job_table *table, const char *kind, const char *id);

/* Forgets the jobs that have ended, gives series to those that are due one, and zeroes gauges. */
void job_table_review(struct job_table *table, struct visit *visit, uint64_t now_ticks);

/* Where @job, which may be NULL, is reported. */
static inline struct job *job_or_other(struct job_table *table, struct job *job)
{
	return job && job->has_series ? job : &table->other;
}

static inline void job_hold(struct job *job)
{
	if (job)
		job->is_held = true;
}

void job_table_release(struct job_table *table, struct visit *visit);
