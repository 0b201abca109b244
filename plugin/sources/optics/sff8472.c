/* SPDX-License-Identifier: MIT */
/* SFF-8472: SFP, SFP28 and SFP56. Its flags are bytes 112 to 117 at the second address. */
#include "decoder.h"

#include <math.h>
#include <string.h>

/* Offsets in page 0. */
enum {
	CABLE = 8,
	MONITORING = 92,
};

/* Offsets at the second address. Values and thresholds are in the order of enum monitor. */
enum {
	THRESHOLDS = 0,
	RX_POWER_COEFFICIENTS = 56,
	CALIBRATION_END = 92,
	VALUES = 96,
	STATUS = 110,
};

/* A slope in 256ths, and then a signed offset. */
static const uint8_t calibrations[] = {
	[MONITOR_BIAS] = 76,
	[MONITOR_TX_POWER] = 80,
	[MONITOR_TEMPERATURE] = 84,
	[MONITOR_SUPPLY] = 88,
};

#define RX_POWER_COEFFICIENT_COUNT 5
#define CABLE_PASSIVE 0x04
#define HAS_MONITORS 0x40
#define NEEDS_CALIBRATION 0x10
/* Its second address answers only after a write. */
#define NEEDS_ADDRESS_CHANGE 0x04
#define STATUS_NOT_READY 0x01
/* By the pin, or by software. */
#define STATUS_TX_DISABLED 0xc0

static bool offers_monitors(const struct module_memory *memory)
{
	const uint8_t *page = memory->bytes[PAGE_0];

	return (page[MONITORING] & (HAS_MONITORS | NEEDS_ADDRESS_CHANGE)) == HAS_MONITORS &&
	       !(page[CABLE] & CABLE_PASSIVE);
}

static bool has_monitors(const struct module_memory *memory)
{
	return memory->has[SECOND_ADDRESS];
}

static double calibrate_signed(double raw, const void *constants)
{
	const uint8_t *slope = constants, *offset = slope + 2;

	return word_is_blank(slope) ? NAN : raw * word_at(slope) / 256 + (int16_t)word_at(offset);
}

/* An offset can take the reading of darkness a little below zero. */
static double calibrate_unsigned(double raw, const void *constants)
{
	double value = calibrate_signed(raw, constants);

	return value < 0 ? 0 : value;
}

/* A polynomial of big-endian floats, from the fourth power down. */
static double calibrate_rx_power(double raw, const void *constants)
{
	const uint8_t *bytes = constants;
	bool depends_on_reading = false;
	double value = 0;

	for (size_t i = 0; i < RX_POWER_COEFFICIENT_COUNT; i++, bytes += sizeof(float)) {
		uint32_t bits = (uint32_t)word_at(bytes) << 16 | word_at(bytes + 2);
		float coefficient;

		memcpy(&coefficient, &bits, sizeof(coefficient));
		depends_on_reading |= bits && i + 1 < RX_POWER_COEFFICIENT_COUNT;
		value = value * raw + coefficient;
	}
	if (!depends_on_reading || !isfinite(value))
		return NAN;
	return value < 0 ? 0 : value;
}

static void calibrate(const uint8_t *page, struct module_report *report)
{
	for (size_t i = 0; i < ARRAY_SIZE(calibrations); i++)
		monitor_convert(&report->monitors[i],
				i == MONITOR_TEMPERATURE ? calibrate_signed : calibrate_unsigned,
				page + calibrations[i]);
	monitor_convert(&report->monitors[MONITOR_RX_POWER], calibrate_rx_power,
			page + RX_POWER_COEFFICIENTS);
}

static void decode(const struct module_memory *memory, struct module_report *report)
{
	const uint8_t *page = memory->bytes[SECOND_ADDRESS];

	if (!has_monitors(memory))
		return;
	report->is_starting = page[STATUS] & STATUS_NOT_READY;
	if (report->is_starting || word_is_blank(page + VALUES + sizeof(uint16_t) * MONITOR_SUPPLY))
		return;
	for (size_t i = 0; i < MONITOR_COUNT; i++)
		monitor_take(report, (enum monitor)i, LANE_BIT(0),
			     page + VALUES + sizeof(uint16_t) * i,
			     page + THRESHOLDS + sizeof(uint16_t) * THRESHOLD_COUNT * i);
	if (memory->bytes[PAGE_0][MONITORING] & NEEDS_CALIBRATION)
		calibrate(page, report);
	if (page[STATUS] & STATUS_TX_DISABLED)
		report->lanes_off = LANE_BIT(0);
}

static const struct span facts[] = {
	{ PAGE_0, 0, MONITORING + 1, NULL },
	{ SECOND_ADDRESS, THRESHOLDS, CALIBRATION_END - THRESHOLDS, offers_monitors },
	{ 0 },
};

static const struct span values[] = {
	{ SECOND_ADDRESS, VALUES, STATUS + 1 - VALUES, has_monitors },
	{ 0 },
};

const struct standard sff8472 = {
	.identifiers = { 0x03 },
	.facts = facts,
	.values = values,
	.vendor = 20,
	.part = 40,
	.serial = 68,
	.decode = decode,
};
