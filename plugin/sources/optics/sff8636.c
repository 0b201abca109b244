/* SPDX-License-Identifier: MIT */
/* SFF-8636: QSFP+, QSFP28 and most QSFP56. Its latched flags are bytes 3 to 21. */
#include "decoder.h"

#define ALL_LANES 0x0f

/* Offsets in page 0. */
enum {
	REVISION = 1,
	STATUS = 2,
	TEMPERATURE = 22,
	SUPPLY = 26,
	RX_POWER = 34,
	BIAS = 42,
	TX_POWER = 50,
	VALUES_END = 58,
	TX_DISABLE = 86,
	POWER_CONTROL = 93,
	IDENTITY = 128,
	POWER_CLASS = 129,
	TECHNOLOGY = 147,
	MONITORS = 220,
};

/* Offsets in page 3. */
enum {
	TEMPERATURE_THRESHOLDS = 128,
	SUPPLY_THRESHOLDS = 144,
	RX_POWER_THRESHOLDS = 176,
	BIAS_THRESHOLDS = 184,
	TX_POWER_THRESHOLDS = 192,
	THRESHOLDS_END = 200,
};

/* From revision 2.8 on, a module says whether it measures temperature and supply. */
#define REVISION_2_8 8
#define STATUS_NOT_READY 0x01
#define STATUS_NO_PAGES 0x04
#define POWER_FORCED_LOW 0x03
/* A module of class 1 works in low power. */
#define POWER_CLASS_ABOVE_1 0xe3
#define TECHNOLOGY_FIRST_COPPER 0xa0
#define TECHNOLOGY_FIRST_ACTIVE_COPPER 0xc0
#define HAS_TEMPERATURE 0x20
#define HAS_SUPPLY 0x10
/* Without this bit, received power is either another kind of measurement or none. */
#define HAS_AVERAGE_RX_POWER 0x08
#define HAS_TX_POWER 0x04
/* In darkness, many modules give one step so that the value has a logarithm. */
#define LEAST_POWER 1

static bool is_optical(const struct module_memory *memory)
{
	return memory->bytes[PAGE_0][TECHNOLOGY] < TECHNOLOGY_FIRST_COPPER;
}

static bool is_active(const struct module_memory *memory)
{
	return is_optical(memory) ||
	       memory->bytes[PAGE_0][TECHNOLOGY] >= TECHNOLOGY_FIRST_ACTIVE_COPPER;
}

static bool has_thresholds(const struct module_memory *memory)
{
	return is_active(memory) && !(memory->bytes[PAGE_0][STATUS] & STATUS_NO_PAGES);
}

static void take(const struct module_memory *memory, struct module_report *report,
		 enum monitor monitor, size_t values, size_t thresholds)
{
	monitor_take(report, monitor, monitor < FIRST_LANE_MONITOR ? LANE_BIT(0) : ALL_LANES,
		     memory->bytes[PAGE_0] + values,
		     memory->has[PAGE_3] ? memory->bytes[PAGE_3] + thresholds : NULL);
}

/* A module need not say which of these it measures, nor that a pin holds it in low power. */
static void decode_lanes(const struct module_memory *memory, struct module_report *report)
{
	struct monitor_values *bias = &report->monitors[MONITOR_BIAS];
	struct monitor_values *tx_power = &report->monitors[MONITOR_TX_POWER];
	struct monitor_values *rx_power = &report->monitors[MONITOR_RX_POWER];
	const uint8_t *page = memory->bytes[PAGE_0];
	unsigned int alive;

	take(memory, report, MONITOR_BIAS, BIAS, BIAS_THRESHOLDS);
	take(memory, report, MONITOR_RX_POWER, RX_POWER, RX_POWER_THRESHOLDS);
	if (page[MONITORS] & HAS_TX_POWER)
		take(memory, report, MONITOR_TX_POWER, TX_POWER, TX_POWER_THRESHOLDS);
	report->lanes_off = page[TX_DISABLE] & ALL_LANES;
	if (!monitor_lanes_above(bias, 0) && report->lanes_off != ALL_LANES)
		bias->lanes = 0;
	if (!monitor_lanes_above(rx_power, 0) && !(page[MONITORS] & HAS_AVERAGE_RX_POWER))
		rx_power->lanes = 0;
	/* A lane that neither sends nor receives is asleep, or is not there, as 2 to 4 of a DR1. */
	alive = report->lanes_off | monitor_lanes_above(bias, 0) |
		monitor_lanes_above(tx_power, LEAST_POWER) |
		monitor_lanes_above(rx_power, LEAST_POWER);
	bias->lanes &= alive;
	tx_power->lanes &= alive;
	rx_power->lanes &= alive;
}

static void decode(const struct module_memory *memory, struct module_report *report)
{
	const uint8_t *page = memory->bytes[PAGE_0];
	bool says_which = page[REVISION] >= REVISION_2_8;
	bool is_in_low_power = (page[POWER_CONTROL] & POWER_FORCED_LOW) == POWER_FORCED_LOW &&
			       page[POWER_CLASS] & POWER_CLASS_ABOVE_1;

	if (!is_active(memory))
		return;
	report->is_starting = page[STATUS] & STATUS_NOT_READY;
	if (report->is_starting ||
	    (word_is_blank(page + TEMPERATURE) && word_is_blank(page + SUPPLY)))
		return;
	if (says_which ? page[MONITORS] & HAS_TEMPERATURE : !word_is_blank(page + TEMPERATURE))
		take(memory, report, MONITOR_TEMPERATURE, TEMPERATURE, TEMPERATURE_THRESHOLDS);
	if ((!says_which || page[MONITORS] & HAS_SUPPLY) && !word_is_blank(page + SUPPLY))
		take(memory, report, MONITOR_SUPPLY, SUPPLY, SUPPLY_THRESHOLDS);
	if (is_optical(memory) && !is_in_low_power)
		decode_lanes(memory, report);
}

static const struct span facts[] = {
	{ PAGE_0, IDENTITY, MONITORS + 1 - IDENTITY, NULL },
	{ PAGE_3, TEMPERATURE_THRESHOLDS, THRESHOLDS_END - TEMPERATURE_THRESHOLDS, has_thresholds },
	{ 0 },
};

static const struct span values[] = {
	{ PAGE_0, TEMPERATURE, VALUES_END - TEMPERATURE, is_active },
	{ PAGE_0, TX_DISABLE, POWER_CONTROL + 1 - TX_DISABLE, is_optical },
	{ 0 },
};

const struct standard sff8636 = {
	.identifiers = { 0x0c, 0x0d, 0x11 },
	.facts = facts,
	.values = values,
	.vendor = 148,
	.part = 168,
	.serial = 196,
	.decode = decode,
};
