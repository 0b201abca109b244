/* SPDX-License-Identifier: MIT */
/* The devices being watched. Everything here runs in the device callback's thread. */
#pragma once

#include "device_reader.h"

struct roster_entry;
struct departure;

struct roster {
	/* First, so that its reader leads back here. */
	struct discovery discovery;
	struct lane *lane;
	TAILQ_HEAD(, roster_entry) entries;
	/* The devices have been listed at least once. */
	bool listed;
	bool netns_exclusive;
	bool stopping;
	bool options_reviewed;
	/* A ring of the latest to leave, so that their return can be recognised. */
	struct departure *departures;
	size_t next_departure;
};

void roster_init(struct roster *roster, struct lane *lane);

/* One cycle: finds the devices, reads them and delivers what is ready by the deadline. */
void roster_read(struct roster *roster, const struct sink *sink);

/* Selected devices, and how many of them are stuck. */
void roster_count(const struct roster *roster, uint64_t *devices, uint64_t *stuck);

/* Starts closing every device that is not busy. Returns true once nothing is left to close. */
bool roster_stop(struct roster *roster);

/* Only once the lane's threads are gone. */
void roster_release(struct roster *roster);
