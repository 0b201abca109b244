/* SPDX-License-Identifier: MIT */
/* What doctor remembers of each port: what it is, and when its fault counters rose. */
#pragma once

#include <stdio.h>

#include "inventory.h"
#include "sample_store.h"

#define HISTORY_FORMAT 1
#define MAX_RISES 64
/* For a register that has no reading to compare with; and the port of a device's own counters. */
#define NOT_KNOWN (-1)

/*
 * Times are in milliseconds on the history's own clock, which runs with the uptime and bridges a
 * reboot. Nobody can set it.
 */
struct rise {
	int64_t count;
	/* It happened between these two readings. */
	int64_t from_ms;
	int64_t to_ms;
};

/* The last reading of one register. */
struct register_history {
	int64_t value;
	/* As in the ledger: readings in a row that were a little below it. */
	int64_t low_readings;
	/* It is a run's total, which is above the register if that was cleared during the run. */
	bool may_be_high;
};

struct counter_history {
	char name[COUNTER_NAME_SIZE];
	/* A PMA counter may also have a wide register, which only MADs show. */
	struct register_history narrow;
	struct register_history wide;
	/* Readings from different origins do not compare. */
	int64_t origin;
	int64_t read_ms;
	int64_t watched_from_ms;
	/* Oldest first. */
	struct rise rises[MAX_RISES];
	size_t rise_count;
	/* Not saved: the last reading had it. */
	bool is_current;
};

struct port_history {
	struct device_name device;
	int64_t number;
	struct adapter_facts adapter;
	/* As last known while the link was up, or 0. */
	int64_t bits_per_second;
	/* The most that it has had, and on how many lanes. */
	int64_t best_rate;
	int64_t best_lanes;
	int64_t seen_ms;
	bool was_used;
	/* It comes and goes as a matter of course. */
	bool is_transient;
	/* The far end as last known; without a GUID, none. */
	char peer_node[FAR_END_SIZE];
	char peer_guid[DEVICE_NAME_SIZE];
	int64_t peer_port;
	/* When an SMP last went unanswered, or 0. */
	int64_t refused_ms;

	struct counter_history *counters;
	size_t count;
	size_t capacity;

	/* Not saved: its device's registration in the last reading, or 0 if it was not there. */
	uint64_t registration;
};

/* An instant, by the clocks that can tell how long ago it was. */
struct moment {
	char boot_id[40];
	int64_t uptime_ms;
	int64_t wall_ms;
};

struct moment moment_now(void);

/* Zeroed, it is empty. */
struct history {
	/* The history's clock, and the others at the same instant. */
	int64_t now_ms;
	struct moment now;

	struct port_history *ports;
	size_t count;
	size_t capacity;
};

/* One reading, and when it began and ended. */
struct observation {
	const struct options *options;
	const struct sample_store *store;
	struct inventory *inventory;
	struct moment began;
	struct moment ended;
};

/* Takes in a reading that has ended by @now, and tells the inventory which ports have been used. */
void history_observe(struct history *history, const struct observation *observation,
		     const struct moment *now);
/* Before a run's first reading: tells the group peer where an earlier run was refused of late. */
void history_keep_resting(struct history *history, const struct moment *now,
			  struct options *options);
void history_release(struct history *history);

/* Of a port or device of the last reading, or NULL. */
struct port_history *history_find(const struct history *history, const struct subject *subject);

/* What a counter did in a window that ends now. */
struct window_count {
	uint64_t count;
	/* How much of the window was watched. */
	int64_t watched_ms;
	/* A rise that may lie on either side of the window's start, and how long ago its span began
	 * and ended. */
	uint64_t unplaced;
	int64_t unplaced_from_ms;
	int64_t unplaced_to_ms;
};

/* False if @port, which may be NULL, has no such counter. */
bool history_count(const struct history *history, const struct port_history *port,
		   const char *counter, int64_t window_ms, struct window_count *count);

/* The state file, which a history outlives a run in. */

struct state_file {
	/* NULL for none. */
	const char *path;
	uint64_t lock_timeout_ns;
	/* Why it cannot be used, or "". It is then left alone, and the history is kept in memory.
	 */
	struct error failure;
	/* What was done about a damaged one, or "". */
	struct error repair;
	/* The lock was not to be had. The file was read once more, and the run goes on in memory.
	 */
	bool has_missed_turn;
};

/* Loads the history, observes and saves, as one step for all the runs that share the file. */
void state_file_update(struct state_file *file, struct history *history,
		       const struct observation *observation);

/* Only loads it, without the lock and without a word of what is wrong with the file. */
void state_file_peek(const char *path, struct history *history);

/* -EINVAL for a damaged text, -ERANGE for a later format, -ENOMSG for another kind of file. */
int history_parse(struct history *history, const char *text, struct error *error);
int history_print(const struct history *history, FILE *out);
