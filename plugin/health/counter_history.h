/* SPDX-License-Identifier: MIT */
/* One counter's readings, turned into a bounded list of rises. */
#pragma once

#include "history.h"

struct register_reading {
	int64_t value;
	/* NOT_KNOWN, unless the value is a run's second total: then by how much that rose in the
	 * run. */
	int64_t run_increase;
};

struct counter_reading {
	struct register_reading narrow;
	struct register_reading wide;
	int64_t origin;
	int64_t began_ms;
	int64_t ended_ms;
	/* The driver is known not to have been reloaded, so a fall is a clear or a wrap. */
	bool is_continuous;
	/* Rises from another origin had another meaning. */
	bool origin_ends_rises;
};

bool role_tells_of_health(enum role role);
/* Whether it is a counter with such a role; and whether its total also outlasts a run. */
bool series_tells_of_health(const struct stored_series *series);
bool series_is_remembered(const struct stored_series *series);

/* What a history knows a series by: with labels its flat name, and then its member of a bond. */
#define MEMBER_IN_KEY " on "
struct series_key {
	char text[COUNTER_NAME_SIZE];
};
struct series_key series_key(const struct stored_series *series);
bool series_has_key(const struct stored_series *series, const char *key);
const char *series_counter_name(const struct stored_series *series);

/* ethernet_history.c */

/* CRC, symbol, PCS and FEC errors. @family may be NULL. */
bool family_counts_line_errors(const struct family *family);
/* For a series by direction and priority: whether that has PFC. */
bool series_is_lossless(const struct stored_series *series, const struct seen_port *port);
/* PRIORITY_ALL for a series that is not of one priority. */
unsigned int priority_of(const struct stored_series *series);
/* The bytes that a port has sent by RDMA, or in one priority. */
bool series_is_bytes_sent(const struct stored_series *series);
/*
 * Whether a port's series is to be remembered. It changes @reading where a rise means something
 * only while the link or its settings stay the same.
 */
bool prepare_reading(struct counter_reading *reading, const struct stored_series *series,
		     const struct seen_port *port);

/* peer_history.c */

/*
 * Remembers the far end, and names it in @port. Returns whether its series are its own registers,
 * which they are not once a run has carried them on from another far end.
 */
bool observe_peer(struct port_history *known, const struct stored_subject *stored,
		  struct seen_port *port, const struct options *options, int64_t now_ms);
void port_history_keep_resting(const struct port_history *known, int64_t now_ms,
			       struct options *options);

/* A new one that has never been read; NULL without memory, or past the limit. */
struct counter_history *counter_history_add(struct port_history *port, const char *name);
void counter_history_take(struct port_history *port, const char *name,
			  const struct counter_reading *reading);
/* The next reading of each will only be a baseline. */
void counter_histories_restart(struct port_history *port);
/* Forgets the rises and counters of before @oldest_ms. */
void counter_histories_prune(struct port_history *port, int64_t oldest_ms);
