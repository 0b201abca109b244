/* SPDX-License-Identifier: MIT */
/* The state of each source that one reader calls, and the calling of them in order. */
#pragma once

#include "reader.h"

/* Zeroed, it is empty. */
struct source_states {
	struct source_state *items;
	size_t count;
};

/* GROUP_BITs of the collected groups that need sources for the host, or else for devices. */
uint32_t groups_with_sources(const struct options *options, bool for_host);

/* For the sources that serve @groups: those for the host if @device is NULL. */
int source_states_open(struct source_states *states, const struct options *options, uint32_t groups,
		       const struct device *device);

/*
 * For the sources of @scope that are due, and at a port for the visited one. The first returns the
 * GROUP_BITs of those that queued requests.
 */
uint32_t source_states_request(struct source_states *states, struct visit *visit, enum scope scope);
void source_states_read(struct source_states *states, struct visit *visit, enum scope scope);

/* Whether any would be called for the visited port. */
bool source_states_want_port(const struct source_states *states, const struct visit *visit);

/* Closes every source, and leaves it empty. */
void source_states_close(struct source_states *states, struct visit *visit);
