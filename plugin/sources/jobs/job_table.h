/* SPDX-License-Identifier: MIT */
/* The jobs that are known, and when they are forgotten. */
#pragma once

#include "counter_set.h"
#include "job_identity.h"

/* The kernel's ib_qp_state, from RESET to ERR. */
#define QP_STATE_COUNT 7

enum job_gauge {
	GAUGE_QPS,
	GAUGE_QPS_IN_STATE,
	GAUGE_CQS = GAUGE_QPS_IN_STATE + QP_STATE_COUNT,
	GAUGE_MRS,
	GAUGE_MR_BYTES,
	GAUGE_CONTEXTS,
	GAUGE_DEVICES_LEFT_OUT,
	JOB_GAUGE_COUNT,
};

struct job_settings {
	unsigned int max_jobs;
	uint64_t min_age_ns;
	struct selection background;
};

/* What a job has been given of the devices' own counters. It is port_totals.c's. */
struct job_ports {
	struct port_total *totals;
	size_t count;
	size_t capacity;
	/* When that was counted which has not been published yet. */
	struct time_span news;
	/* The time that its last samples bore. */
	uint64_t published_ns;
	/* The end of the last cycle that they covered, and of the last that its traffic did. */
	uint64_t listed_ns;
	uint64_t traffic_listed_ns;
	/* Those that its next traffic would come from, and the times of their last. */
	struct port_devices {
		unsigned int count;
		double sum_ns;
		bool is_behind;
	} devices;

	/* These are tenancy.c's. */
	uint64_t last_record;
	bool is_judged;
	bool is_background;
};

struct job {
	struct subject subject;
	/* What the subject's safe name points to. */
	char safe_id[FLAT_NAME_SIZE];
	/* Namesakes of different origins are different jobs, of which one can have series. */
	struct job_origin origin;
	bool has_series;
	/* The earliest time at which it is known to have existed; 0 for a kernel module. */
	uint64_t start_ticks;
	/* Its cgroup, or NULL if that was never found. */
	char *directory;
	uint64_t located_ns;

	/* Set in each reading by whatever points to the job, which keeps it from being freed. */
	bool is_held;
	uint64_t held_ns;
	/* These too keep it from being freed, but earn it no series and keep no place. */
	unsigned int pins;
	bool has_news;

	struct job_sums {
		uint64_t gauges[JOB_GAUGE_COUNT];
		/* The kernel does not say how long one of its regions is. */
		bool has_unsized_region;
		/* KIND_BITs of the objects that it may have on devices that are left out. */
		unsigned int lacks;
		/* The last device on which it was found to hold something. */
		const void *seen_on;
	} sums;
	/* Each counter's value is the job's total, which is kept with or without a series. */
	struct counter_set totals;
	bool totals_published;
	struct job_ports ports;
};

/* The series that have begun for one user's sessions and claimed jobs. */
struct user_ration {
	uid_t user;
	unsigned int used;
	uint64_t since_ns;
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
	struct user_ration *rations;
	size_t ration_count;
	size_t ration_capacity;
	bool overflow_logged;
	bool ration_logged;
};

/* Finds or adds a job; NULL without memory. @kind must outlive the table. */
struct job *job_table_get(struct job_table *table, const char *kind, const char *id,
			  struct job_origin origin);
/* NULL if there is none. */
struct job *job_table_find(const struct job_table *table, const char *kind, const char *id,
			   struct job_origin origin);

/* An order by kind, id and origin. */
int job_compare(const struct job *left, const struct job *right);

/* The visit's settings must be a struct job_settings. It forgets the jobs that have ended, gives
 * series to those that are due one, and zeroes sums. */
void job_table_review(struct job_table *table, struct visit *visit, uint64_t now_ticks);

/* Where @job, which may be NULL, is reported. */
static inline struct job *job_or_other(struct job_table *table, struct job *job)
{
	return job && job->has_series ? job : &table->other;
}

/* It has held nothing for a minute. */
static inline bool job_is_idle(const struct job *job, const struct visit *visit)
{
	return !job->is_held && visit_minute_passed(visit, job->held_ns);
}

static inline void job_hold(struct job *job)
{
	if (job)
		job->is_held = true;
}

void job_table_release(struct job_table *table, struct visit *visit);
