/* SPDX-License-Identifier: MIT */
/* A collector, and what its readings have brought. */
#pragma once

#include "expectation_watch.h"
#include "health.h"

struct session {
	/* The collector's, and valid as long as it is. */
	const struct options *options;
	struct collector *collector;
	struct sample_store store;
	struct expectation_watch watch;

	struct notice *notices;
	size_t notice_count;
	size_t notice_capacity;

	/* Optional: as in a sink, whose host is this session. */
	void (*show_progress)(void *session, const struct progress *progress);
	/* More readings are to come, so what waits for a lock can come with one of those. */
	bool keeps_interval;
	/* It stays true, so that a group whose module has gone is read again and lets go. */
	bool has_host_work;
	/* A reading waits no longer than the timeout; what a slow device gives comes later. */
	bool has_deadline;
	/* Another collector of this process may have left a thread behind. */
	bool may_be_stuck;
};

/*
 * Takes over @options. It returns in a child process, as process_start() does, and whatever it
 * returns, session_end() must follow.
 */
int session_start(struct session *session, struct options *options, const struct profile *profile,
		  uint64_t interval_ns, uint64_t timeout_ns, struct error *error);
/* The same in this process, for a further collector; session_close() must follow a success. */
int session_open(struct session *session, struct options *options, const struct profile *profile,
		 uint64_t interval_ns, uint64_t timeout_ns, struct error *error);
/* Undoes what the options changed on the host, and ends the process. */
_Noreturn void session_end(struct session *session, int status);
/* All of that but the end. Returns whether it went without trouble, of which it @tells. */
bool session_close(struct session *session, bool tells);

/* Reads all that answers, however long that takes. Fails if any part had to be left out. */
int session_read(struct session *session, struct error *error);
/* Whether it is a line of the log, or with @with_events an event that the log does not repeat. */
bool notice_is_shown(const struct notice *notice, bool with_events);
/* Says those on standard error; then forgets all. */
void session_pass_on_notices(struct session *session, bool with_events);
/* Says once that there is none. */
bool session_has_device(const struct session *session, bool *absence_told);
/* Says which names of --counter match nothing, as counter_selection_review() finds them. */
void session_review_counters(const struct session *session, bool must_be_read);
/* For a command that shows no reading: says which selections match nothing, reading if it must. */
void session_review_selections(struct session *session);
void session_clear_notices(struct session *session);
