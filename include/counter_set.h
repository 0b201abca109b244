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
	/* It has read other than 0, so it is believed whatever the catalog says. */
	bool has_been_filled;
	/* It has been part of a common series. */
	bool has_fed;
	/* By the Counter option; known once the set is settled. */
	bool selected;
	/* Its name had to be changed, so it is the one to get a hash in a collision. */
	bool is_renamed;
	/* Owned by counter_files. */
	bool has_file;
	struct counter_file file;
	/* Its metric's, unless that is of a group's own family. */
	struct family family;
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

/* How to make the family of a counter that the kernel names. */
struct counter_kind {
	enum scope scope;
	/* For the catalog, which is asked about the name without @prefix. */
	const char *driver;
	/* Goes in front of the name, as "job_" does; may be NULL. */
	const char *prefix;
	/* Optional: whether the subject has such a series already. The name then gets "hw_". */
	bool (*is_taken)(const char *name);
	/* If set, the catalog is not asked; @help must outlive the set. */
	const struct counter_info *info;
};

/* Gives the family of one such counter, for a group's list. */
void counter_kind_list_one(const struct catalog *catalog, const struct counter_kind *kind,
			   const char *name, const char *note, family_entry_fn visit, void *arg);
/* Gives each that the catalog names for the kind's driver; if that is NULL, for any adapter's. */
void counter_kind_list(const struct catalog *catalog, const struct counter_kind *kind,
		       const char *note, family_entry_fn visit, void *arg);

/*
 * Finds or adds a counter, in constant time if names come in the same order each cycle. Returns
 * NULL, having logged why, past a limit.
 */
struct counter *counter_set_get(struct counter_set *set, struct visit *visit,
				const struct counter_kind *kind, const char *name);

/* The same for a member of one of the group's own families. @values are those of its labels. */
struct counter *counter_set_get_member(struct counter_set *set, struct visit *visit,
				       const struct family *family, const char *const values[]);

/* Passes a reading through the ledger, unless it is a gauge's. A second in one cycle is ignored. */
void counter_record(struct counter *counter, uint64_t raw);

/* Gets and records a counter that the kernel names. */
void counter_set_record(struct counter_set *set, struct visit *visit,
			const struct counter_kind *kind, const char *name, uint64_t raw);

/* Names and selects the new counters; together, so that collisions do not depend on order. */
void counter_set_settle(struct counter_set *set, const struct visit *visit);

/* Ends a cycle: reports what is fresh and selected, or nothing if @subject is NULL. */
void counter_set_publish(struct counter_set *set, struct visit *visit,
			 const struct subject *subject);

/* The kernel counts from zero again for the names that start with @prefix; totals carry on. */
void counter_set_restart(struct counter_set *set, const char *prefix);

/* Leaves it empty, with its files closed. */
void counter_set_release(struct counter_set *set, struct visit *visit);
