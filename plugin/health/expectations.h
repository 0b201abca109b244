/* SPDX-License-Identifier: MIT */
/* Where a node's ports fall short of its profile. */
#pragma once

#include "profile.h"

enum shortfall_kind {
	/* No one port can be named for these. */
	SHORTFALL_ABSENT,
	SHORTFALL_NOT_ACTIVE,
	/* Its rate, lanes or bond members. */
	SHORTFALL_LINK,
	SHORTFALL_FIRMWARE,
	/* The port does not tell something that the profile asks for. */
	SHORTFALL_UNKNOWN,
	/* An item of its set-up differs; or no sample tells it, as when its group is not collected.
	 */
	SHORTFALL_SETUP,
	SHORTFALL_SETUP_UNSEEN,
};

struct shortfall {
	enum shortfall_kind kind;
	/* NULL, or the one port that it is about. */
	struct seen_port *port;
	uint64_t count;
	/* Without the port's name. */
	const char *text;
	/* For absent ones: more ports of the kind are down than are missing. */
	bool has_candidates;
	enum setup_item item;
};

typedef void (*shortfall_fn)(void *arg, const struct shortfall *shortfall);

/*
 * Gives each row of the profile the ports that fit it best, and marks those as expected. False
 * without memory.
 */
bool expectations_compare(const struct profile *profile, struct inventory *inventory,
			  shortfall_fn on_shortfall, void *arg);

/* Whether the Port option leaves out the port that a plain name stands for. */
bool name_is_left_out(const struct options *options, const struct matcher *name);
