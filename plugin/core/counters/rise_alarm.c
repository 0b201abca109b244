/* SPDX-License-Identifier: MIT */
#include "rise_alarm.h"

#define WINDOW_NS NS_PER_HOUR

bool rise_alarm_take(struct rise_alarm *alarm, uint64_t total, bool rise_counts, uint64_t level,
		     uint64_t now_ns)
{
	const struct rise_alarm before = *alarm;
	uint64_t rise = before.has_started && rise_counts && total > before.total
				? total - before.total
				: 0;

	alarm->has_started = true;
	alarm->total = total;
	alarm->quiet_readings =
		rise ? 0 : (uint8_t)MIN_OF(before.quiet_readings + 1, QUIET_READINGS);
	if (before.is_raised ? alarm->quiet_readings == QUIET_READINGS
			     : !before.count || now_ns - before.since_ns >= WINDOW_NS) {
		alarm->count = 0;
		alarm->since_ns = now_ns;
	}
	alarm->count += MIN_OF(rise, UINT64_MAX - alarm->count);
	alarm->is_raised = alarm->count >= level;
	return !before.has_started || alarm->is_raised != before.is_raised;
}
