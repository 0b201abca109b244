/* SPDX-License-Identifier: MIT */
/*
 * CMIS: QSFP112, QSFP-DD, OSFP and others, as far as bank 0. Its latched flags are bytes 8 to 13,
 * and 134 to 153 of page 11h.
 */
#include "decoder.h"

#define ALL_LANES 0xff

/* Offsets in page 0. */
enum {
	MEMORY_MODEL = 2,
	MODULE_STATE = 3,
	TEMPERATURE = 14,
	SUPPLY = 16,
	FIRST_APPLICATIONS = 86,
	IDENTITY = 128,
	UNSUPPORTED_LANES = 210,
};

/* Offsets in page 1. */
enum {
	MODULE_MONITORS = 159,
	LANE_MONITORS = 160,
	MEDIA_LANE_CHOICES = 176,
	FURTHER_APPLICATIONS = 223,
	ADVERTISING_END = 251,
};

/* Offsets in page 2. */
enum {
	TEMPERATURE_THRESHOLDS = 128,
	SUPPLY_THRESHOLDS = 136,
	TX_POWER_THRESHOLDS = 176,
	BIAS_THRESHOLDS = 184,
	RX_POWER_THRESHOLDS = 192,
	THRESHOLDS_END = 200,
};

/* Offsets in page 11h. The states and applications are by host lane, and the rest by media lane. */
enum {
	PATH_STATES = 128,
	TX_POWER = 154,
	BIAS = 170,
	RX_POWER = 186,
	ACTIVE_APPLICATIONS = 206,
};

/* An application's descriptor. */
enum {
	LANE_COUNTS = 2,
	HOST_LANE_CHOICES = 3,
	DESCRIPTOR_SIZE = 4,
};
#define FIRST_APPLICATION_COUNT 8

#define NO_PAGES 0x80
#define MODULE_READY 3
#define MODULE_FAULT 5
#define PATH_ACTIVATED 4
#define LAST_PATH_STATE 7
#define HAS_TEMPERATURE 0x01
#define HAS_SUPPLY 0x02
#define HAS_BIAS 0x01
#define HAS_TX_POWER 0x02
#define HAS_RX_POWER 0x04
#define RESERVED_BIAS_SCALE 3

static bool has_pages(const struct module_memory *memory)
{
	return !(memory->bytes[PAGE_0][MEMORY_MODEL] & NO_PAGES);
}

static bool has_monitors(const struct module_memory *memory)
{
	return has_pages(memory) && memory->has[PAGE_1];
}

/* In low power, and on the way in and out of it, the lanes' monitors do not work. */
static bool measures_lanes(const struct module_memory *memory)
{
	unsigned int state = memory->bytes[PAGE_0][MODULE_STATE] >> 1 & 7;

	return (state == MODULE_READY || state == MODULE_FAULT) && has_monitors(memory) &&
	       memory->bytes[PAGE_1][LANE_MONITORS] & (HAS_BIAS | HAS_TX_POWER | HAS_RX_POWER);
}

/* @application counts from 0. */
static const uint8_t *descriptor_of(const struct module_memory *memory, size_t application)
{
	if (application < FIRST_APPLICATION_COUNT)
		return memory->bytes[PAGE_0] + FIRST_APPLICATIONS + DESCRIPTOR_SIZE * application;
	return memory->bytes[PAGE_1] + FURTHER_APPLICATIONS +
	       DESCRIPTOR_SIZE * (application - FIRST_APPLICATION_COUNT);
}

/* A data path that has an application's Nth choice of host lanes has its Nth of media lanes. */
static unsigned int media_lanes_of(const struct module_memory *memory, size_t application,
				   unsigned int host_lane)
{
	const uint8_t *descriptor = descriptor_of(memory, application);
	unsigned int choices = memory->bytes[PAGE_1][MEDIA_LANE_CHOICES + application];
	unsigned int count = descriptor[LANE_COUNTS] & 0x0f;
	unsigned int earlier = (unsigned int)__builtin_popcount(descriptor[HOST_LANE_CHOICES] &
								(LANE_BIT(host_lane) - 1));
	unsigned int first = earlier * count;

	if (count == 0)
		return ALL_LANES;
	for (unsigned int i = 0; i < earlier; i++)
		choices &= choices - 1;
	if (choices)
		first = (unsigned int)__builtin_ctz(choices);
	return first < MAX_LANES ? (LANE_BIT(count) - 1) << first & ALL_LANES : 0;
}

/* Returns the media lanes that belong to a data path, and notes those that it has not lit. */
static unsigned int find_lanes(const struct module_memory *memory, struct module_report *report)
{
	const uint8_t *page = memory->bytes[PAGE_11H];
	unsigned int used = 0, lit = 0;

	for (unsigned int lane = 0, width; lane < MAX_LANES; lane += width) {
		unsigned int state = page[PATH_STATES + lane / 2] >> (lane % 2 * 4) & 0x0f;
		size_t selected = page[ACTIVE_APPLICATIONS + lane] >> 4;
		unsigned int media;

		width = 1;
		if (selected == 0 || state > LAST_PATH_STATE)
			continue;
		width = MAX_OF(descriptor_of(memory, selected - 1)[LANE_COUNTS] >> 4U, 1U);
		media = media_lanes_of(memory, selected - 1, lane);
		used |= media;
		lit |= state == PATH_ACTIVATED ? media : 0;
	}
	report->lanes_off = used & ~lit;
	return used & ~(unsigned int)memory->bytes[PAGE_0][UNSUPPORTED_LANES];
}

static const uint8_t *thresholds_at(const struct module_memory *memory, size_t offset)
{
	return memory->has[PAGE_2] ? memory->bytes[PAGE_2] + offset : NULL;
}

static double scale_bias(double raw, const void *exponent)
{
	return raw * (1U << *(const unsigned int *)exponent);
}

static void decode_lanes(const struct module_memory *memory, struct module_report *report)
{
	unsigned int monitors = memory->bytes[PAGE_1][LANE_MONITORS];
	unsigned int lanes = find_lanes(memory, report), bias_exponent = monitors >> 3 & 3;
	const uint8_t *page = memory->bytes[PAGE_11H];

	if (monitors & HAS_BIAS && bias_exponent != RESERVED_BIAS_SCALE)
		monitor_take(report, MONITOR_BIAS, lanes, page + BIAS,
			     thresholds_at(memory, BIAS_THRESHOLDS));
	monitor_convert(&report->monitors[MONITOR_BIAS], scale_bias, &bias_exponent);
	if (monitors & HAS_TX_POWER)
		monitor_take(report, MONITOR_TX_POWER, lanes, page + TX_POWER,
			     thresholds_at(memory, TX_POWER_THRESHOLDS));
	if (monitors & HAS_RX_POWER)
		monitor_take(report, MONITOR_RX_POWER, lanes, page + RX_POWER,
			     thresholds_at(memory, RX_POWER_THRESHOLDS));
}

static void decode(const struct module_memory *memory, struct module_report *report)
{
	unsigned int monitors = memory->bytes[PAGE_1][MODULE_MONITORS];
	const uint8_t *page = memory->bytes[PAGE_0];
	bool is_blank = word_is_blank(page + TEMPERATURE) && word_is_blank(page + SUPPLY);

	if (!has_monitors(memory))
		return;
	if (monitors & HAS_TEMPERATURE && !is_blank)
		monitor_take(report, MONITOR_TEMPERATURE, LANE_BIT(0), page + TEMPERATURE,
			     thresholds_at(memory, TEMPERATURE_THRESHOLDS));
	if (monitors & HAS_SUPPLY && !word_is_blank(page + SUPPLY))
		monitor_take(report, MONITOR_SUPPLY, LANE_BIT(0), page + SUPPLY,
			     thresholds_at(memory, SUPPLY_THRESHOLDS));
	if (measures_lanes(memory))
		decode_lanes(memory, report);
}

static const struct span facts[] = {
	{ PAGE_0, IDENTITY, UNSUPPORTED_LANES + 1 - IDENTITY, NULL },
	{ PAGE_0, FIRST_APPLICATIONS, FIRST_APPLICATION_COUNT *DESCRIPTOR_SIZE, has_pages },
	{ PAGE_1, MODULE_MONITORS, ADVERTISING_END - MODULE_MONITORS, has_pages },
	{ PAGE_2, TEMPERATURE_THRESHOLDS, THRESHOLDS_END - TEMPERATURE_THRESHOLDS, has_monitors },
	{ 0 },
};

static const struct span values[] = {
	/* Not with the bytes before it, since in an SFF-8636 module it would be a latched flag. */
	{ PAGE_0, MODULE_STATE, 1, has_monitors },
	{ PAGE_0, TEMPERATURE, SUPPLY + 2 - TEMPERATURE, has_monitors },
	{ PAGE_11H, PATH_STATES, MAX_LANES / 2, measures_lanes },
	{ PAGE_11H, TX_POWER, ACTIVE_APPLICATIONS + MAX_LANES - TX_POWER, measures_lanes },
	{ 0 },
};

const struct standard cmis = {
	.identifiers = { 0x18, 0x19, 0x1b, 0x1e, 0x1f, 0x20 },
	.facts = facts,
	.values = values,
	.vendor = 129,
	.part = 148,
	.serial = 166,
	.decode = decode,
};
