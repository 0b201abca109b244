/* SPDX-License-Identifier: MIT */
/* The latest two values of every series, copied from the core and kept by subject. */
#pragma once

#include "group.h"

struct point {
	union value value;
	/* When it was read, on a clock that nobody sets. */
	uint64_t steady_ns;
};

struct stored_series {
	const struct group *group;
	/* A copy unless @copy is NULL. Its name is unique within its subject, group and labels. */
	struct metric metric;
	/* Only for comparing with a group's own families. */
	const struct family *origin;
	struct point now;
	struct point before;
	uint64_t wall_ns;
	bool has_before;
	/* Whether the last reading brought @now; a group that is read less often is held. */
	bool fresh;
	/* It came with the last reading, and that was not the first. */
	bool is_new;
	uint64_t readings_left;
	struct metric_copy *copy;
};

/* A port, a device, a job, a part of the host, a switch or its port. */
struct stored_subject {
	/* It points into @copy. */
	struct subject subject;
	struct subject_copy *copy;
	/* For a device: the last reading found it, and stuck. */
	bool present;
	bool stuck;
	/* Zeroed unless @status_readings_left. Its pointers to the subject, adapter and lists are
	 * NULL. */
	struct port_status status;
	uint64_t status_readings_left;

	struct stored_series *series;
	size_t count;
	size_t capacity;
	size_t cursor;
};

/* Zeroed but for the interval, it is empty. What it lacks memory for, allocation_failures() tells.
 */
struct sample_store {
	uint64_t interval_ns;
	uint64_t readings;
	uint64_t wall_offset_ns;
	/* While this stays the same, so do the set of series, their labels and their addresses. */
	uint64_t layout;

	/* Of the groups that run apart: how many readings they take, and since they last came. */
	uint64_t apart_period;
	uint64_t readings_without_apart;

	/* Between readings: devices by name, each before its ports, then jobs, the host and
	 * switches. */
	struct stored_subject *subjects;
	size_t count;
	size_t capacity;
	size_t cursor;
	/* A hash table of the first @indexed subjects: each one's position plus 1. */
	uint32_t *index;
	size_t index_size;
	size_t indexed;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their first argument. */
#define for_each_subject(each, store)                                                         \
	for (const struct stored_subject *each = (store)->subjects; store_holds(store, each); \
	     (each)++)
#define for_each_series(each, stored)                                                          \
	for (const struct stored_series *each = (stored)->series; subject_holds(stored, each); \
	     (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool store_holds(const struct sample_store *store,
			       const struct stored_subject *stored)
{
	return stored && stored < store->subjects + store->count;
}

static inline bool subject_holds(const struct stored_subject *stored,
				 const struct stored_series *series)
{
	return series && series < stored->series + stored->count;
}

/* A reading is what is taken between these two. It must have a cycle of the devices. */
void store_begin(struct sample_store *store);
void store_end(struct sample_store *store);
/* What a sink's functions of the same names are given. */
void store_take_sample(struct sample_store *store, const struct sample *sample,
		       const struct sample_time *time);
void store_take_port(struct sample_store *store, const struct port_status *status,
		     const struct sample_time *time);
void store_take_device(struct sample_store *store, const struct subject *device, bool is_stuck);

void store_release(struct sample_store *store);

/* Whether the devices could be listed, and if so how many are watched. */
bool store_count_devices(const struct sample_store *store, uint64_t *count);
/* The series of one of a group's own families, or NULL. */
const struct stored_series *subject_find(const struct stored_subject *stored,
					 const struct family *family);

/* Both are for counters, and return false if two values that belong together are lacking. */
bool series_increase(const struct stored_series *series, uint64_t *increase);
bool series_rate(const struct stored_series *series, double *per_second);
