/* SPDX-License-Identifier: MIT */
#include "ranges.h"

/* One step of power, in milliwatts; it is less than one step of bias. */
#define LEAST_READING 0.0001

/*
 * No driver says which lanes of a split cage are a port's, or that a link uses only some. But a
 * link that is up has light on all of its own, and a monitor that sees none at all is a dummy.
 */
void ranges_select(struct module_report *report, struct link_state link,
		   struct lane_history *history)
{
	const struct monitor_values *rx_power = &report->monitors[MONITOR_RX_POWER];
	unsigned int lit = monitor_lanes_above(rx_power, DARKNESS);

	history->had_carrier |= link.has_carrier;
	history->foreign &= ~lit;
	if (link.has_carrier && lit)
		history->foreign = rx_power->lanes & ~lit;
	for (size_t i = FIRST_LANE_MONITOR; i < MONITOR_COUNT; i++) {
		struct monitor_values *monitor = &report->monitors[i];

		monitor->lanes &= ~history->foreign;
		if (link.has_carrier && !monitor_lanes_above(monitor, LEAST_READING))
			monitor->lanes = 0;
	}
	if (link.is_switched_off)
		report->lanes_off = LANE_BIT(MAX_LANES) - 1;
}

double ranges_threshold(const struct monitor_values *monitor, enum range_level level)
{
	if (level < IN_RANGE)
		return monitor->thresholds[level == BELOW_ALARM ? LOW_ALARM : LOW_WARNING];
	return monitor->thresholds[level == ABOVE_ALARM ? HIGH_ALARM : HIGH_WARNING];
}

bool ranges_judge(const struct module_report *report, enum monitor monitor, size_t lane,
		  enum range_level *level)
{
	const double *limit = report->monitors[monitor].thresholds;
	double value = report->monitors[monitor].values[lane];
	bool is_off = monitor >= FIRST_LANE_MONITOR && report->lanes_off & LANE_BIT(lane);

	*level = (enum range_level)((value > limit[HIGH_ALARM]) + (value > limit[HIGH_WARNING]) -
				    (value < limit[LOW_WARNING]) - (value < limit[LOW_ALARM]));
	return report->monitors[monitor].has_thresholds && !(is_off && *level < IN_RANGE);
}
