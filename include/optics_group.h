/* SPDX-License-Identifier: MIT */
/* The group optics, for those that judge its samples or save a tree for it. */
#pragma once

#include "ethtool.h"
#include "group.h"

enum monitor {
	MONITOR_TEMPERATURE,
	MONITOR_SUPPLY,
	/* The rest are by lane. */
	MONITOR_BIAS,
	MONITOR_TX_POWER,
	MONITOR_RX_POWER,
	MONITOR_COUNT,
};
#define FIRST_LANE_MONITOR MONITOR_BIAS

/* The values of the label "monitor". */
extern const char *const monitor_names[MONITOR_COUNT];

/* The values of optics_out_of_range, which are doubles. */
enum range_level {
	BELOW_ALARM = -2,
	BELOW_WARNING = -1,
	IN_RANGE = 0,
	ABOVE_WARNING = 1,
	ABOVE_ALARM = 2,
};

/* Before these, each monitor has the family of its own number. MEMBER_LABEL ends all labels. */
enum {
	/* By vendor, part and serial. */
	OPTICS_INFO = MONITOR_COUNT,
	/* Both are optics_out_of_range: by monitor, and by monitor and lane. */
	OPTICS_MODULE_OUT_OF_RANGE,
	OPTICS_LANE_OUT_OF_RANGE,
	OPTICS_FAMILY_COUNT,
};

extern const struct family optics_families[OPTICS_FAMILY_COUNT];
extern const struct group optics_group;

/* In an interface's directory of a saved tree; see docs/optics.md. */
#define SAVED_MODULE "module_eeprom"

/* Reads the interface's module as the group does, and returns the length of that file's text. */
int optics_save_module(struct ethtool *ethtool, const struct interface_id *interface,
		       const char *driver, char *text, size_t size);
