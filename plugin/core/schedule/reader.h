/* SPDX-License-Identifier: MIT */
/*
 * A reader is one unit of work for a scheduler: a device, a host-wide group, or finding the
 * devices. It is slow while a group takes longer than its budget, and stuck while the kernel does
 * not answer.
 */
#pragma once

#include "../samples/reading.h"
#include "thread_pool.h"

/* Embedded in what it reads. */
struct reader {
	struct task task;
	/* In one of the scheduler's threads. */
	void (*work)(struct reader *reader, struct visit *visit);
	/* Afterwards, in the callback's. It may free the reader. */
	void (*finish)(struct reader *reader, const struct sink *sink);
	struct context *context;
	/* Borrowed. Only a reader that has it alone may dump. */
	struct netlink_socket *netlink;

	/* GROUP_BITs: those that it reads, whose turn it is in this run, and that are called in it.
	 */
	uint32_t groups;
	uint32_t turns;
	uint32_t due;
	/* This run is a cycle's second, and only for deferred work. */
	bool is_follow_up;
	/* A longer silence in this run means that it is stuck. */
	uint64_t silence_limit_ns;

	/* While it is busy, these are its thread's. */
	struct reading reading;
	uint64_t answered_ns;
	/* GROUP_BITs of those that wait for deferred work. */
	uint32_t deferring;
	/* Another place for that time, or NULL. */
	atomic_uint_fast64_t *shared_heard_ns;
	uint64_t spent_ns[MAX_GROUPS];
	/* The callback may look at these at any time. The first is 0 until a run begins. */
	atomic_uint_fast64_t silent_from_ns;
	atomic_uint_fast64_t longest_silence_ns;
	atomic_bool owes_cleanup;
	/* A struct progress, for show only: its parts may be from different moments. */
	_Atomic(const char *) progress_what;
	atomic_uint_fast64_t progress_done;
	atomic_uint_fast64_t progress_total;

	/* The callback's alone. */
	LIST_ENTRY(reader) busy_link;
	uint64_t runs;
	bool busy;
	bool stuck;
	/* GROUP_BITs: to be read out of turn; over their budget; and so far over as to lose
	 * counters. */
	uint32_t due_next;
	uint32_t slow_groups;
	uint32_t mistimed_groups;
};

/* How long from one reading of a group to the next. */
uint64_t group_interval_ns(const struct context *context, unsigned int group);
/* Whether a group's counters, read at some time within so long, would give false rates. */
bool doubt_is_too_long(const struct context *context, unsigned int group, uint64_t doubt_ns);

/* In the callback's thread, before each run. */
void reader_prepare(struct reader *reader, bool is_follow_up);
/* A cycle passes while a reader of one group is busy. A turn that comes meanwhile is kept for it.
 */
void reader_miss_cycle(struct reader *reader);
/* The run itself. */
void reader_run(struct reader *reader);
/* During it: one call of a source, whose time is charged to the group @payer. */
void reader_call(struct visit *visit, unsigned int payer,
		 void (*step)(void *state, struct visit *visit), void *state);
/* Sends what the sources of @groups have queued. */
void reader_exchange(struct visit *visit, uint32_t groups);

/* How long it has been waiting for the kernel's next answer. */
uint64_t reader_silence_ns(const struct reader *reader, uint64_t now_ns);
/* Whether its current or last run has had too long a silence. */
bool reader_fell_silent(const struct reader *reader, uint64_t now_ns);
/* Updates @reader->stuck, and returns whether it changed. */
bool reader_check_stuck(struct reader *reader, uint64_t now_ns);

/* Delivers a finished run, and logs under @name when it turns slow or recovers. */
void reader_deliver(struct reader *reader, const char *name, struct alarms *alarms,
		    const struct sink *sink);
