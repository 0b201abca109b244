/* SPDX-License-Identifier: MIT */
/* Counters whose names are learnt while running: typed, named, selected and kept in ledgers. */
#pragma once

#include "ledger.h"
#include "source.h"

/* A counter's file in sysfs, as counter_files.h reads it. */
struct counter_file {
	struct sysfs_file file;
	struct fault fault;
	/* Of this cycle's read, until it is clear whether the file or its whole group is at fault.
	 */
	int error;
};

struct counter {
	struct metric metric;
	struct counter_info info;
	struct ledger ledger;
	/* Scaled; valid while @fresh. */
	uint64_t value;
	/* Since the set was last published: it was recorded; and with a usable value. */
	bool seen;
	bool fresh;
	/* By the Counter option; known once the set is settled. */
	bool selected;
	/* Its name had to be changed, so it is the one to get a hash in a collision. */
	bool yields_name;
	/* Owned by counter_files. */
	bool has_file;
	struct counter_file file;
	/* The name that it was added by. */
	char key[];
};

/* Zeroed, it is empty. Counters keep their address until the set is released. */
struct counter_set {
	struct counter **counters;
	size_t count;
	size_t capacity;
	size_t settled;
	size_t selected_count;
	size_t cursor;
	bool refusal_logged;
};

/* How to describe a counter that is new to its set. */
struct counter_kind {
	enum group group;
	/* For the catalog, which is asked about the name without @prefix. */
	const char *driver;
	/* Goes in front of the name, as "job_" does; may be NULL. */
	const char *prefix;
	/* If set, the catalog is not asked; @help must outlive the set. */
	const struct counter_info *info;
};

/*
 * Finds or adds a counter, in constant time if names come in the same order each cycle. Returns
 * NULL, having logged why, past a limit.
 */
struct counter *counter_set_get(struct counter_set *set, struct visit *visit,
				const struct counter_kind *kind, const char *name);

/* Passes a reading through the ledger, unless it is a gauge's. A second in one cycle is ignored. */
void counter_record(struct counter *counter, uint64_t raw);

/* Both of the above. */
void counter_set_record(struct counter_set *set, struct visit *visit,
			const struct counter_kind *kind, const char *name, uint64_t raw);

/* Names and selects the new counters; together, so that collisions do not depend on order. */
void counter_set_settle(struct counter_set *set, const struct visit *visit);

/* Ends a cycle: reports what is fresh and selected, or nothing if @subject is NULL. */
void counter_set_publish(struct counter_set *set, struct visit *visit,
			 const struct subject *subject);

/* Leaves it empty, with its files closed. */
void counter_set_release(struct counter_set *set, struct visit *visit);
