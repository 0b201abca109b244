/* SPDX-License-Identifier: MIT */
/* What top shows. It is a copy, so that it can stand still while the readings go on. */
#pragma once

#include <time.h>

#include "health.h"
#include "series_names.h"
#include "terminal.h"

#define TOP_EVENT_COUNT 32
#define NO_RATE (-1.0)

struct top_cell {
	char text[24];
	enum colour colour;
};

/* From the weakest sign to the surest. */
enum congestion {
	CONGESTION_NONE,
	CONGESTION_WAIT,
	CONGESTION_ECN,
	CONGESTION_PAUSE_FRAMES,
	CONGESTION_PAUSE_TIME,
};

/* A port, a device that is stuck, or the totals. Rates are of a second, or NO_RATE. */
struct top_row {
	struct subject_title name;
	/* Its place in the order of names. */
	size_t position;
	struct top_cell link;
	/* 0 if it is not known. */
	double link_bits;
	double rx_bits;
	double tx_bits;
	double packets;
	/* For the totals: a port whose traffic is not known may have had some. */
	bool is_partial;

	enum congestion congestion;
	double congestion_rate;
	struct top_cell congestion_cell;

	/* The name of the error that rose fastest, or a word in its place. */
	char error[COUNTER_NAME_SIZE];
	enum colour error_colour;
	double error_rate;

	char peer[FAR_END_SIZE];
};

struct top_event {
	time_t time;
	enum severity severity;
	char text[400];
};

/* Newest first. */
struct top_events {
	struct top_event all[TOP_EVENT_COUNT];
	size_t count;
};

/* Zeroed, it is empty. */
struct top_view {
	time_t time;
	struct top_row *rows;
	size_t count;
	size_t capacity;
	struct top_row totals;
	bool has_peers;
	/* Its own: the lines of the table of jobs, with their headings; or NULL. */
	char *jobs;
	struct top_events events;
};

/* What it lacks memory for, allocation_failures() tells. */
void top_view_update(struct top_view *view, const struct sample_store *store);
void top_view_release(struct top_view *view);
void top_events_add(struct top_events *events, enum severity severity, const char *text);

struct top_order {
	char key;
	const char *name;
	/* The highest comes first. */
	double (*value_of)(const struct top_row *row);
};
/* The first is the order of names. It ends with a row that has no key. */
extern const struct top_order top_orders[];

void top_view_sort(struct top_view *view, const struct top_order *order);
