/* SPDX-License-Identifier: MIT */
/*
 * What a device's thread hands to that of the group: in each cycle its totals, and the contexts
 * that were open around their reading. So the two are of one instant, however late they are taken.
 */
#pragma once

#include <sys/queue.h>

#include "nldev.h"
#include "source.h"

/* While the group's thread takes nothing, further records of a device are folded into the last. */
#define MAX_WAITING_RECORDS 16
/* And with so many closed feeds waiting, no new one opens. */
#define MAX_CLOSED_FEEDS 256

/* A traffic or fault counter of one port, or of the device. It lasts as long as its feed. */
struct fed_counter {
	/* Its @feeds says which traffic it is, or FEEDS_NOTHING for a fault. */
	struct counter_info info;
	/* From here to the name, it is the device's thread's alone. */
	const struct port *port;
	const struct family *origin;
	uint64_t last_total;
	/* It is the device's, and a port has one of that name, which may count the same events. */
	bool is_shadowed;
	char name[];
};

enum total_state {
	TOTAL_UNREAD,
	/* A down port's totals are given again between their readings. */
	TOTAL_REPEATED,
	TOTAL_READ,
};

struct fed_total {
	const struct fed_counter *counter;
	enum total_state state;
	uint64_t total;
};

/* Zeroed, it is empty; its owner frees @items. */
struct id_list {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

/* One reading of a device: the end of one interval, and the start of the next. */
struct port_record {
	TAILQ_ENTRY(port_record) link;
	/* From the first listing of contexts to the last; and when the traffic was read. */
	struct time_span span;
	uint64_t counted_ns;
	/* It was the turn of the group that reads the traffic. */
	bool is_traffics_turn;
	/* @contexts does not tell who may have caused the counts. */
	bool is_blind;
	/* In order: those that were open before the totals were read, or after. */
	struct id_list contexts;
	/* A counter has the same position in each record of its feed. */
	size_t count;
	struct fed_total totals[];
};

/* One device's, for as long as its totals carry on. */
struct port_feed {
	uint32_t device_index;
	/* Under the lock. */
	TAILQ_ENTRY(port_feed) link;
	TAILQ_HEAD(port_records, port_record) records;
	size_t record_count;
	bool is_claimed;
	bool is_closed;
	/* The device's thread's alone, until it is closed. */
	struct fed_counter **counters;
	size_t counter_count;
	size_t counter_capacity;
};

/* What the group's sources share. */
struct port_feeds;

void *port_feeds_new(void);
void port_feeds_free(void *shared);

/* For a device's thread. */

/* NULL if it cannot be had for now. */
struct port_feed *port_feed_open(struct port_feeds *feeds, uint32_t device_index);
/* Adds the ids of the device's open contexts, and puts the list in order. No driver is asked. */
int port_feed_list_contexts(struct port_feeds *feeds, const struct port_feed *feed,
			    struct id_list *contexts);
/* Takes over @record. */
void port_feed_add(struct port_feeds *feeds, struct port_feed *feed, struct port_record *record);
/* The device's thread must not use @feed after this. */
void port_feed_close(struct port_feeds *feeds, struct port_feed *feed);

/* For the group's thread. */

/* Gives each feed once, and then NULL. */
struct port_feed *port_feed_claim(struct port_feeds *feeds);
/* Hands over the oldest record, if it was complete by @until_ns. */
struct port_record *port_feed_take(struct port_feeds *feeds, struct port_feed *feed,
				   uint64_t until_ns);
/* Frees @feed, and returns true, if it is closed and empty. */
bool port_feed_retire(struct port_feeds *feeds, struct port_feed *feed);

bool id_list_has(const struct id_list *list, uint32_t id);
void port_record_free(struct port_record *record);
