/* SPDX-License-Identifier: MIT */
/* What each job has been given of the devices' counters, and its series. */
#pragma once

#include "job_table.h"

/* A job's totals: the traffic in its own order, these two, and then the faults as they are met. */
enum port_total_id {
	PORT_TIME = TRAFFIC_COUNT,
	PORT_SHARED_TIME,
	FIRST_PORT_FAULT,
};
#define NO_PORT_TOTAL SIZE_MAX

/* The id for a device's counter, or NO_PORT_TOTAL. @faults has their families, and no values. */
size_t port_total_id(struct counter_set *faults, struct visit *visit, const char *name,
		     const struct counter_info *info);

/* The job gets this series, if it has any. */
void port_total_begin(struct job *job, size_t id);
/* Adds what was counted in @interval, with times in nanoseconds. False without memory. */
bool port_total_add(struct job *job, size_t id, uint64_t amount, struct time_span interval);

/*
 * Before publishing, for each device whose next traffic would be the job's: when its last was read,
 * or 0 if it is overdue.
 */
void port_totals_depend_on(struct job *job, uint64_t counted_ns);

/*
 * After job_table_review(). What jobs without series were given goes to job-other. All that the
 * devices had read by @listed_ns has been added.
 */
void port_totals_publish(struct job_table *table, struct counter_set *faults, struct visit *visit,
			 uint64_t listed_ns);

/* The families of the faults. */
void port_totals_list_families(const struct catalog *catalog, family_entry_fn visit, void *arg);
