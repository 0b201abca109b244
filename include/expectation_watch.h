/* SPDX-License-Identifier: MIT */
/* Series and alarms for the ports that a profile or ExpectRate counts on. */
#pragma once

#include "collector.h"
#include "profile.h"

struct expectation_watch {
	/* Borrowed. */
	const struct options *options;
	const struct profile *profile;
	uint64_t interval_ns;
	/* Whether it has series to give, for which the host's sink must fill the inventory. */
	bool expects_ports;
	/* The host releases it. */
	struct inventory inventory;

	/* The text of each alarm that is on. */
	char missing[256];
	char mismatched[256];
};

void expectation_watch_init(struct expectation_watch *watch, const struct options *options,
			    const struct profile *profile, uint64_t interval_ns);

/* As collector_read_devices(); then it ends the inventory's cycle, and gives its own series. */
bool expectation_watch_read(struct expectation_watch *watch, struct collector *collector,
			    const struct sink *sink);
