/* SPDX-License-Identifier: MIT */
/* The latest two values of every series, copied from the core and kept by subject. */
#pragma once

#include "sample.h"

#define NOT_FIXED (-1)

struct point {
	uint64_t value;
	/* When it was read, on a clock that nobody sets. */
	uint64_t steady_ns;
};

struct series {
	/* Its texts are in @texts. The name is unique within its subject and group. */
	struct metric metric;
	/* An enum fixed_metric, or NOT_FIXED. */
	int fixed;
	struct point now;
	struct point before;
	uint64_t wall_ns;
	bool has_before;
	/* Whether the last reading brought @now; a group that is read less often is held. */
	bool fresh;
	/* It came with the last reading, and that was not the first. */
	bool is_new;
	uint64_t readings_left;
	char *texts;
};

/* A port, a device, a job, or a part of the host. */
struct item {
	/* Its texts are owned, and "" where they do not apply. */
	struct subject subject;
	/* Where the core keeps the subject; another address means another device. */
	uintptr_t origin;
	bool stuck;
	/* Zeroed unless @status_readings_left. Its pointers to the subject and lists are NULL. */
	struct port_status status;
	uint64_t status_readings_left;

	struct series *series;
	size_t count;
	size_t capacity;
	size_t cursor;
};

/* A log line, or an event. */
struct message {
	enum severity severity;
	bool is_event;
	/* For an event, the series that shows the same thing: as in struct series. */
	int fixed;
	char *text;
};

/* Zeroed but for the interval, it is empty. */
struct board {
	uint64_t interval_ns;
	uint64_t readings;
	uint64_t wall_offset_ns;
	bool out_of_memory;

	/* Between readings: devices by name, each before its ports, then jobs, then the host. */
	struct item *items;
	size_t count;
	size_t capacity;
	size_t cursor;

	struct message *messages;
	size_t message_count;
	size_t message_capacity;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their first argument. */
#define board_for_each(item, board) \
	for (const struct item *item = (board)->items; board_holds(board, item); (item)++)
#define item_for_each(each, item) \
	for (const struct series *each = (item)->series; item_holds(item, each); (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool board_holds(const struct board *board, const struct item *item)
{
	return item && item < board->items + board->count;
}

static inline bool item_holds(const struct item *item, const struct series *series)
{
	return series && series < item->series + item->count;
}

/* A reading is whatever reaches the sink between board_begin() and board_end(). */
struct sink board_sink(struct board *board);
void board_begin(struct board *board);
void board_end(struct board *board);
void board_clear_messages(struct board *board);
void board_release(struct board *board);

/* Whether the devices could be listed, and if so how many are watched. */
bool board_count_devices(const struct board *board, uint64_t *count);
/* NULL if it is not known. */
const struct series *item_find(const struct item *item, enum fixed_metric metric);

struct item_name {
	char text[SERIES_NAME_SIZE];
};

/* For people, and printable: "mlx5_0:1", "job slurm 123", "host-rds". */
struct item_name item_name(const struct item *item);

/* Both are for counters, and return false if two values that belong together are lacking. */
bool series_increase(const struct series *series, uint64_t *increase);
bool series_rate(const struct series *series, double *per_second);

/* A word for a port's state and, when it is down, for the reason. */
const char *port_state_word(const struct port_status *status);
bool port_is_active(const struct port_status *status);
/* Whether the link is up, and its rate known. */
bool port_has_rate(const struct port_status *status);
bool port_is_degraded(const struct port_status *status);
