/* SPDX-License-Identifier: MIT */
/* What the standards have in common. */
#include "decoder.h"

#include <math.h>
#include <string.h>

static const struct standard *const standards[] = { &sff8472, &sff8636, &cmis };

static const double steps_per_unit[MONITOR_COUNT] = {
	[MONITOR_TEMPERATURE] = 256, [MONITOR_SUPPLY] = 10000,	 [MONITOR_BIAS] = 500,
	[MONITOR_TX_POWER] = 10000,  [MONITOR_RX_POWER] = 10000,
};

const struct standard *standard_of(uint8_t identifier)
{
	for (size_t i = 0; i < ARRAY_SIZE(standards); i++)
		for (const uint8_t *each = standards[i]->identifiers; *each; each++)
			if (*each == identifier)
				return standards[i];
	return NULL;
}

static double number_at(enum monitor monitor, const uint8_t *words, size_t position)
{
	uint16_t word = word_at(words + 2 * position);

	return monitor == MONITOR_TEMPERATURE ? (int16_t)word : word;
}

void monitor_take(struct module_report *report, enum monitor monitor, unsigned int lanes,
		  const uint8_t *values, const uint8_t *thresholds)
{
	struct monitor_values *taken = &report->monitors[monitor];

	taken->lanes = lanes;
	for (size_t lane = 0; lane < MAX_LANES; lane++)
		if (lanes & LANE_BIT(lane))
			taken->values[lane] = number_at(monitor, values, lane);
	taken->has_thresholds = thresholds;
	for (size_t i = 0; thresholds && i < THRESHOLD_COUNT; i++)
		taken->thresholds[i] = number_at(monitor, thresholds, i);
}

void monitor_convert(struct monitor_values *monitor, double (*convert)(double raw, const void *arg),
		     const void *arg)
{
	for (size_t lane = 0; lane < MAX_LANES; lane++) {
		monitor->values[lane] = convert(monitor->values[lane], arg);
		if (!isfinite(monitor->values[lane]))
			monitor->lanes &= ~LANE_BIT(lane);
	}
	for (size_t i = 0; i < THRESHOLD_COUNT; i++) {
		monitor->thresholds[i] = convert(monitor->thresholds[i], arg);
		if (!isfinite(monitor->thresholds[i]))
			monitor->has_thresholds = false;
	}
}

unsigned int monitor_lanes_above(const struct monitor_values *monitor, double floor)
{
	unsigned int lanes = 0;

	for (size_t lane = 0; lane < MAX_LANES; lane++)
		if (monitor->values[lane] > floor)
			lanes |= LANE_BIT(lane);
	return lanes & monitor->lanes;
}

static double divide(double raw, const void *divisor)
{
	return raw / *(const double *)divisor;
}

/* Modules leave blank the thresholds that they lack, and some have only those of the alarms. */
static void check_thresholds(struct monitor_values *monitor)
{
	double *limit = monitor->thresholds;

	if (limit[HIGH_ALARM] <= limit[LOW_ALARM])
		monitor->has_thresholds = false;
	if (limit[HIGH_WARNING] <= limit[LOW_WARNING] || limit[HIGH_WARNING] > limit[HIGH_ALARM] ||
	    limit[LOW_WARNING] < limit[LOW_ALARM]) {
		limit[HIGH_WARNING] = limit[HIGH_ALARM];
		limit[LOW_WARNING] = limit[LOW_ALARM];
	}
}

static void take_text(char text[MODULE_TEXT_LENGTH + 1], const uint8_t *bytes)
{
	size_t length = MODULE_TEXT_LENGTH;

	while (length && (bytes[length - 1] == ' ' || bytes[length - 1] == 0 ||
			  bytes[length - 1] == UINT8_MAX))
		length--;
	for (size_t i = 0; i < length; i++)
		text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?');
	text[length] = '\0';
}

void module_decode(const struct standard *standard, const struct module_memory *memory,
		   struct module_report *report)
{
	memset(report, 0, sizeof(*report));
	take_text(report->vendor, memory->bytes[PAGE_0] + standard->vendor);
	take_text(report->part, memory->bytes[PAGE_0] + standard->part);
	take_text(report->serial, memory->bytes[PAGE_0] + standard->serial);
	standard->decode(memory, report);
	for (size_t i = 0; i < MONITOR_COUNT; i++) {
		monitor_convert(&report->monitors[i], divide, &steps_per_unit[i]);
		check_thresholds(&report->monitors[i]);
	}
}
