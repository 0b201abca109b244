/* SPDX-License-Identifier: MIT */
/* A thread that accepts processes at once, since one that has ended no longer shows its job. */
#pragma once

#include "clients.h"

enum refusal {
	REFUSED_CONNECTION,
	REFUSED_OFFER,
	REFUSED_COUNT,
	REFUSED_SERIES,
	REFUSED_NOTIFICATION,
	REFUSAL_COUNT,
};

struct refusals {
	uint64_t counts[REFUSAL_COUNT];
	/* Whose was the last. */
	uid_t users[REFUSAL_COUNT];
};

static inline void refusals_add(struct refusals *refusals, enum refusal refusal, uid_t user)
{
	refusals->counts[refusal]++;
	refusals->users[refusal] = user;
}

struct listener;

/* The errors are those of socket_file_open(). @options must outlive it. */
int listener_start(struct listener **started, const struct options *options, const char *path);
/* Accepts NULL. */
void listener_stop(struct listener *listener);

/*
 * Calls @visit for each client that has a page, and then forgets those that had ended. Copies the
 * listener's own refusals so far, and returns how many clients with a page are left.
 */
size_t listener_visit(struct listener *listener, void (*visit)(void *arg, struct client *client),
		      void *arg, struct refusals *refusals);
