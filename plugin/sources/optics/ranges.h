/* SPDX-License-Identifier: MIT */
/* Which of a module's values are one port's, and how they stand to its thresholds. */
#pragma once

#include "decoder.h"

struct link_state {
	bool is_switched_off;
	bool has_carrier;
};

/* What a port has shown with its present module. Zeroed, nothing. */
struct lane_history {
	bool had_carrier;
	/* LANE_BITs of those that were dark while the link was up, and have been ever since. */
	unsigned int foreign;
};

/* Takes out of @report the lanes and monitors that the state of the link shows to be unused. */
void ranges_select(struct module_report *report, struct link_state link,
		   struct lane_history *history);

/* False if there are no thresholds, or the value is low because its lane is switched off. */
bool ranges_judge(const struct module_report *report, enum monitor monitor, size_t lane,
		  enum range_level *level);
/* The threshold that a value at @level, other than IN_RANGE, has passed. */
double ranges_threshold(const struct monitor_values *monitor, enum range_level level);

/* -30 dBm, in milliwatts: no more than a receiver shows with nothing plugged in. */
#define DARKNESS 0.001
