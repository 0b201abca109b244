/* SPDX-License-Identifier: MIT */
/* What one device adds to the jobs' sums, and what becomes of them when it cannot say. */
#pragma once

#include "bound_sets.h"
#include "shares.h"

#define KIND_BIT(kind) (1U << (kind))
/* The kinds that are held, and counter sets. */
#define PART_COUNT (HELD_KIND_COUNT + 1)

/* Zeroed but for its index, it is new. */
struct job_device {
	uint32_t index;
	bool is_listed;
	struct object_list objects[HELD_KIND_COUNT];
	uint64_t contexts_listed_ns;
	struct bound_sets sets;
	struct part_state {
		struct share share;
		bool has_answered;
		struct fault fault;
		/* The driver or the kernel has no way to list it, which is no fault. */
		bool is_unsupported;
	} parts[PART_COUNT];
	/* The KIND_BITs in each share_state, in this reading. */
	unsigned int kinds[SHARE_LEFT_OUT + 1];
	bool no_qps_logged;
	struct job_device *next;
};

/* The kernel is too old to list them. */
static inline bool job_device_lacks_contexts(const struct job_device *device)
{
	return device->parts[OBJECT_CONTEXT].is_unsupported;
}

/* Lists the objects of the @wanted KIND_BITs. */
void job_device_read(struct job_device *device, struct thread_jobs *threads,
		     const struct device_view *view, unsigned int wanted);

/* Between the group's turns. It changes no sum. */
void job_device_read_contexts(struct job_device *device, struct thread_jobs *threads,
			      const struct device_view *view);

/* The two halves of adding up, before and after job_table_review(). */
void job_device_hold_jobs(struct job_device *device, struct visit *visit, unsigned int published);
void job_device_add_up(struct job_device *device, struct job_table *table, struct visit *visit);

void job_device_release(struct job_device *device, struct visit *visit);
