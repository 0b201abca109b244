/* SPDX-License-Identifier: MIT */
/* Whether a total of errors is rising by enough for an alarm. Pure; all state starts zeroed. */
#pragma once

#include "base.h"

/* Errors come in bursts, and each must not be an alarm of its own. */
#define QUIET_READINGS 10

struct rise_alarm {
	bool is_raised;
	/* What has been counted in the present hour, or since the alarm ended. */
	uint64_t count;

	bool has_started;
	uint8_t quiet_readings;
	uint64_t total;
	uint64_t since_ns;
};

/*
 * It is raised at @level within an hour, and ends after QUIET_READINGS without a rise. Unless
 * @rise_counts, the total is only a new baseline. Returns whether that is a change, or the first.
 */
bool rise_alarm_take(struct rise_alarm *alarm, uint64_t total, bool rise_counts, uint64_t level,
		     uint64_t now_ns);
