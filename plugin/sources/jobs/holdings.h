/* SPDX-License-Identifier: MIT */
/* One device's objects of one kind, each with its job. */
#pragma once

#include "nldev_objects.h"
#include "owners.h"

struct holding {
	uint32_t id;
	uint32_t pid;
	uint32_t parent;
	bool has_parent;
	uint8_t port;
	uint8_t state;
	uint64_t length;
	/* NULL if it is not known. */
	struct job *job;
};

/* In order of id. Zeroed, it is empty; its owner frees @items. */
struct holdings {
	struct holding *items;
	size_t count;
	size_t capacity;
};

/* Replaces the list with a complete one of QPs, CQs or MRs; on failure leaves it as it was. */
int holdings_read(struct holdings *holdings, struct owners *owners,
		  const struct device_view *device, enum object_kind kind);

const struct holding *holdings_find(const struct holdings *holdings, uint32_t id);

void holdings_hold_jobs(const struct holdings *holdings);

/* Adds each object to the gauges of its job, or of job-other. */
void holdings_tally(const struct holdings *holdings, struct job_table *table,
		    enum object_kind kind);
