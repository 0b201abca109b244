/* SPDX-License-Identifier: MIT */
/* What to read of a module under each standard, and what it means. Nothing here has side effects.
 */
#pragma once

#include "optics_group.h"

#define MAX_LANES 8
#define LANE_BIT(lane) (1U << (lane))
#define MODULE_TEXT_LENGTH 16
#define AREA_SIZE 256

enum area {
	PAGE_0,
	PAGE_1,
	PAGE_2,
	PAGE_3,
	PAGE_11H,
	SECOND_ADDRESS,
	AREA_COUNT,
};

/* By the standards' own offsets. What has not been read is 0. */
struct module_memory {
	uint8_t bytes[AREA_COUNT][AREA_SIZE];
	/* Whether the area's facts could be read. */
	bool has[AREA_COUNT];
};

struct span {
	enum area area;
	uint8_t offset;
	/* 0 ends a list. */
	uint8_t length;
	/* Optional: whether to read it, given the spans before it. */
	bool (*applies)(const struct module_memory *memory);
};

/* In the order in which every standard has them. */
enum threshold {
	HIGH_ALARM,
	LOW_ALARM,
	HIGH_WARNING,
	LOW_WARNING,
	THRESHOLD_COUNT,
};

/* In the unit of its family. */
struct monitor_values {
	/* LANE_BITs of the values that exist. One for the whole module is the first. */
	unsigned int lanes;
	double values[MAX_LANES];
	bool has_thresholds;
	double thresholds[THRESHOLD_COUNT];
};

struct module_report {
	/* Printable ASCII. */
	char vendor[MODULE_TEXT_LENGTH + 1];
	char part[MODULE_TEXT_LENGTH + 1];
	char serial[MODULE_TEXT_LENGTH + 1];
	/* It says that its memory is not valid yet. */
	bool is_starting;
	/* LANE_BITs of the lanes that the host has switched off. */
	unsigned int lanes_off;
	struct monitor_values monitors[MONITOR_COUNT];
};

/* No span may cover a latched flag: reading one clears it for the firmware that waits for it. */
struct standard {
	/* The values of byte 0 that mean it, up to a 0. */
	uint8_t identifiers[8];
	/* What lasts as long as the module, and what is read each time. */
	const struct span *facts;
	const struct span *values;
	/* Offsets in page 0. */
	uint8_t vendor;
	uint8_t part;
	uint8_t serial;
	void (*decode)(const struct module_memory *memory, struct module_report *report);
};

extern const struct standard sff8472, sff8636, cmis;

/* NULL if there is none. */
const struct standard *standard_of(uint8_t identifier);
void module_decode(const struct standard *standard, const struct module_memory *memory,
		   struct module_report *report);

/* For the standards' own files. */

static inline uint16_t word_at(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/* What a register holds when nothing has filled it. */
static inline bool word_is_blank(const uint8_t *bytes)
{
	return word_at(bytes) == 0 || word_at(bytes) == UINT16_MAX;
}

/*
 * Takes a word for each of @lanes from @values, and four from @thresholds unless that is NULL. They
 * stay in the standards' own steps until the standard's function returns.
 */
void monitor_take(struct module_report *report, enum monitor monitor, unsigned int lanes,
		  const uint8_t *values, const uint8_t *thresholds);
/* Puts each value and threshold through @convert. A result that is not finite is left out. */
void monitor_convert(struct monitor_values *monitor, double (*convert)(double raw, const void *arg),
		     const void *arg);
/* The LANE_BITs of its values that are above @floor. */
unsigned int monitor_lanes_above(const struct monitor_values *monitor, double floor);
