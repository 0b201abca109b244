/* SPDX-License-Identifier: MIT */
/* A device and its ports, as sources see them. */
#pragma once

#include "sample.h"

enum traffic_owner {
	TRAFFIC_UNCLAIMED,
	TRAFFIC_FROM_PMA,
	TRAFFIC_FROM_DRIVER,
};

/* Sources run in the order of their table, and leave here what later ones need. */
struct port {
	unsigned int number;
	struct subject subject;
	struct port_status status;

	/* Since the last reading: a new state, LID or subnet manager; a rise of link_downed. */
	bool changed;
	bool flapped;
	/* ATTRIBUTE_BITs of those read in this cycle. One that failed keeps its last value. */
	unsigned int fresh_attributes;
	uint64_t best_rate;
	/* The first to count a common series keeps it: the other's total would be a jump. */
	enum traffic_owner traffic[TRAFFIC_METRIC_COUNT];
};

struct device {
	char name[DEVICE_NAME_SIZE];
	/* Its directory in sysfs. */
	char *path;
	/* Without an index, or once it is gone, netlink cannot be asked about it. */
	bool has_index;
	uint32_t index;
	/* The catalog's name for its driver, or "". */
	const char *driver;
	bool is_virtual_function;
	/* Only its state and the common series are wanted. */
	bool traffic_only;
	/* Devices came, went or were renamed since its ports were last read. */
	bool neighbours_changed;
	struct subject subject;

	/* The selected ones. */
	struct port *ports;
	size_t port_count;
};

/* A selected device, for host-wide sources, whose threads cannot touch the device itself. */
struct device_view {
	uint32_t index;
	char name[DEVICE_NAME_SIZE];
	/* The reduced name, for subject_set_port(). */
	char series[DEVICE_SERIES_SIZE];
	const char *driver;
	bool traffic_only;
	/* Asking its driver anything would block. */
	bool stuck;
	bool port_selected[MAX_PORT_NUMBER + 1];
};

/* Zeroed, it is empty; its owner frees @items. */
struct device_views {
	struct device_view *items;
	size_t count;
	size_t capacity;
};
