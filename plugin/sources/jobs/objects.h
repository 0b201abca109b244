/* SPDX-License-Identifier: MIT */
/* One device's objects of one kind, each with its job. */
#pragma once

#include "nldev_objects.h"
#include "thread_jobs.h"

#define HELD_KIND_COUNT (OBJECT_CONTEXT + 1)

/* The gauge that counts each kind. */
extern const enum job_gauge object_counts[HELD_KIND_COUNT];

struct held_object {
	uint32_t id;
	uint32_t pid;
	uint32_t parent;
	bool has_parent;
	uint16_t port;
	uint8_t state;
	/* The kernel's own regions may well have a length of 0. */
	bool is_modules;
	uint64_t length;
	/* NULL if it is not known. */
	struct job *job;
};

/* In order of id. Zeroed, it is empty; its owner frees @items. */
struct object_list {
	struct held_object *items;
	size_t count;
	size_t capacity;
};

/* Replaces the list with a complete one of QPs, CQs, MRs or contexts; on failure leaves it as it
 * was. */
int object_list_read(struct object_list *objects, struct thread_jobs *threads,
		     const struct device_view *device, enum object_kind kind);

const struct held_object *object_list_find(const struct object_list *objects, uint32_t id);

void object_list_hold_jobs(const struct object_list *objects);

/* Adds each object to the sums of its job, or of job-other. */
void object_list_add_up(const struct object_list *objects, struct job_table *table,
			enum object_kind kind);
