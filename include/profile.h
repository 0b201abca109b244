/* SPDX-License-Identifier: MIT */
/* What a kind of node should have, and how many faults it may have. docs/doctor.md has the format.
 */
#pragma once

#include <stdio.h>

#include "inventory.h"

#define PROFILE_FORMAT 1
#define DEFAULT_WINDOW_MS INT64_C(3600000)
#define MAX_WINDOW_MS (DEFAULT_WINDOW_MS * 24 * 7)

/* Limits take these like counters' names, though no series has them. */
#define BIT_ERROR_RATE "bit_error_rate"
#define CARRIER_LOSSES "carrier_losses"
#define RX_PAUSE_SHARE "rx_pause_share"
#define TX_PAUSE_SHARE "tx_pause_share"
#define LOSSLESS_DISCARDS "lossless_discards"

/* So many ports of one kind. What is zeroed is left open. */
struct expected_ports {
	uint64_t count;

	/* These say which ports are of the kind. */
	struct selection names;
	bool has_link_layer;
	enum link_layer link_layer;
	struct selection drivers;
	struct selection boards;

	/* These say what each must have, at least. */
	uint64_t bits_per_second;
	uint64_t lanes;
	uint64_t members;
	struct selection firmware;
	struct wanted_setup setup;
};

/* A finding is raised at this many or more within the window; at 0, never. */
struct limit {
	double warning;
	double critical;
	int64_t window_ms;
};

struct counter_limit {
	struct selection counters;
	struct limit limit;
	unsigned int line;
};

/* Zeroed, it expects nothing and has the default limits. */
struct profile {
	struct expected_ports *ports;
	size_t port_count;
	struct counter_limit *limits;
	size_t limit_count;
	/* For limits that have none of their own. */
	int64_t window_ms;
};

/* The file of the option Profile, if that is set. Whatever it returns, @profile needs releasing. */
int profile_load(struct profile *profile, const struct options *options, struct error *error);
/* @origin names the text in a refusal. */
int profile_parse(struct profile *profile, const char *text, const char *origin,
		  const struct catalog *catalog, struct error *error);
void profile_release(struct profile *profile);

/* The last that matches, or else the default for a counter of that name and role. */
struct limit profile_limit(const struct profile *profile, const char *counter, enum role role);

bool profile_has_limit(const struct profile *profile, const char *counter);
/* For limits that have none of their own. */
int64_t profile_window(const struct profile *profile);

/* The built-in family of a counter, which with labels goes by its flat name; or NULL. */
const struct family *counter_family(const char *counter);

/* Whether it rises by one each time that the link goes down. */
bool counter_counts_drops(const char *counter);

struct default_limit {
	/* A shell pattern; NULL in the last row, which is for every other fault. */
	const char *counter;
	struct limit limit;
	bool counts_drops;
	/* `rdmastat profile` leaves it out, since a healthy port of the same board may lack it. */
	bool is_optional;
	/* A port without PFC may have nothing to count. */
	bool needs_pfc;

	/* For what is worked out from counters: their family, and a shell pattern for them. */
	const char *family;
	const char *sources;
	/* Its levels are fractions, such as this one, and not counts. */
	const char *fraction;
};
extern const struct default_limit default_limits[];

/* The row of a limit that is worked out from counters, or NULL. */
const struct default_limit *derived_limit(const char *name);
/* Whether a limit of this name is on the counter, or is worked out from it. */
bool limit_rests_on(const struct matcher *name, const char *counter, const struct family *family);
