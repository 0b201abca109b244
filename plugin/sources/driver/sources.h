/* SPDX-License-Identifier: MIT */
/* The parts of the group driver. Its settings are the selection of OptionalCounter. */
#pragma once

#include "counter_files.h"
#include "driver_group.h"

extern const struct source optional_counters_source, port_counters_source, device_counters_source;

/* Whether the driver has stopped updating a port's counters. Zeroed, it has not. */
struct freeze {
	bool is_known;
	uint64_t witness;
	uint64_t reference;
	unsigned int lone_rises;
	struct fault fault;
};

/* Whether the counter must be read to tell, selected or not. */
bool freeze_watches(const struct driver_traits *traits, const struct counter *counter);
/* Call after each reading: takes back the fresh values that are frozen. */
void freeze_withhold(struct freeze *freeze, struct counter_set *set, struct visit *visit);

void optional_counters_review(const struct options *options, const struct device *const devices[],
			      size_t count, const struct sink *sink);
