/* SPDX-License-Identifier: MIT */
/*
 * A lane runs readers in its own threads for one of the host's callbacks. Devices and host-wide
 * sources each have one, so that neither can delay the other.
 */
#pragma once

#include <pthread.h>

#include "pool.h"
#include "report.h"

/* The selected devices, passed from the device lane to the threads of the other. */
struct directory {
	pthread_mutex_t lock;
	struct device_views views;
	bool known;
};

#define MAX_SPARE_SOCKETS 4

struct lane {
	struct context *context;
	struct directory *directory;
	struct pool *pool;
	uint64_t deadline_ns;
	/* Read by the other lane's callback too. */
	atomic_uint_fast64_t read_errors;
	bool spawn_error_logged;

	/* Guards what follows. */
	pthread_mutex_t lock;
	struct nldev *spare_sockets[MAX_SPARE_SOCKETS];
	size_t spare_count;
	bool keeps_sockets;
};

/* One unit of work, embedded as the first member of what it reads. */
struct reader {
	struct task task;
	struct lane *lane;
	/* In one of the lane's threads. */
	void (*work)(struct reader *reader, struct visit *visit);
	/* Afterwards, in the callback's. It may free the reader. */
	void (*finish)(struct reader *reader, const struct sink *sink);
	/* GROUP_BITs: those that it reads, and those whose turn it is in this run. */
	unsigned int groups;
	unsigned int due;

	/* While it is busy, these are its thread's. */
	struct report report;
	uint64_t took_ns;

	/* The callback's alone. */
	uint64_t runs;
	bool busy;
	bool stuck;
	unsigned int stuck_groups;
};

int lane_init(struct lane *lane, struct context *context, struct directory *directory,
	      unsigned int threads, uint64_t deadline_ns);
/* False if a thread had to be abandoned; see pool_free(). */
bool lane_release(struct lane *lane, uint64_t deadline_ns);

/* Whether netlink sockets stay open between readings; each one pins ib_core. */
void lane_keep_sockets(struct lane *lane, bool keep);

/* Does nothing if the reader is busy. One that was stuck last time is not waited for. */
void lane_start(struct lane *lane, struct reader *reader);

/* Finishes the started readers as they come in, until all have or the deadline passes. */
void lane_finish(struct lane *lane, uint64_t deadline_ns, const struct sink *sink);

/* GROUP_BITs of the groups for which a finished reader took too long to give true rates. */
unsigned int reader_mistimed_groups(const struct reader *reader);

/* Delivers a finished reader's report and counts its errors. */
void reader_deliver(struct reader *reader, const struct sink *sink);

/* Updates @reader->stuck, and returns whether it changed. */
bool reader_check_stuck(struct reader *reader, uint64_t now_ns);
