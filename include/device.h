/* SPDX-License-Identifier: MIT */
/* A device and its ports, as sources see them. */
#pragma once

#include "catalog.h"
#include "port_status.h"

enum traffic_owner {
	TRAFFIC_UNCLAIMED,
	TRAFFIC_FROM_PMA,
	TRAFFIC_FROM_DRIVER,
};

/* What the group peer last found. Zeroed, it has found nothing. */
struct far_end_note {
	char title[FAR_END_SIZE];
	/* The port's at that time. */
	unsigned int link_changes;
	/* What both ends have enabled, in bits per second, if the link ran below that. */
	uint64_t missed_rate;
};

/* Sources run in the order of their table, and leave here what later ones need. */
struct port {
	unsigned int number;
	struct subject subject;
	struct port_status status;

	/* Since the last reading: a new state, LID or subnet manager; a rise of link_downed. */
	bool changed;
	bool flapped;
	/* The state says active, but was read before link_downed told of a drop. */
	bool just_dropped;
	/* Readings in which it had changed or flapped, for a source that misses some. */
	unsigned int link_changes;
	struct far_end_note far_end;
	/* ATTRIBUTE_BITs of those read in this cycle. One that failed keeps its last value. */
	unsigned int fresh_attributes;
	uint64_t best_rate;
	/* The first to count a common series keeps it: the other's total would be a jump. */
	enum traffic_owner traffic[TRAFFIC_COUNT];

	/* The collector's own, for a representor. */
	bool is_in_use;
	uint64_t use_checked_ns;
};

struct device {
	struct device_name name;
	/* Without an index, or once it is gone, netlink cannot be asked about it. */
	bool has_index;
	uint32_t index;
	/* Of its directory; 0 in a saved tree. */
	uint64_t inode;
	/* The catalog's name for its driver, or "". */
	const char *driver;
	struct driver_traits traits;
	bool is_virtual_function;
	/* It shows the errors of a port whose physical function is on this host too. */
	bool repeats_port_errors;
	/* It sits on no function, as Soft-RoCE. */
	bool is_software;
	/* Whatever ports are selected, only its first is a link. */
	bool has_one_link;
	/* Only its state and the common series are wanted. */
	bool traffic_only;
	/* Never 0; it changes whenever any device comes, goes or is renamed. */
	uint64_t list_version;
	/* It rises when its sources take over alarms, as from an earlier registration. */
	unsigned int returns;
	struct subject subject;

	/* The selected ones. */
	struct port *ports;
	size_t port_count;
};

/* A selected device, for host-wide sources, whose threads cannot touch the device itself. */
struct device_view {
	uint32_t index;
	struct device_name name;
	const char *driver;
	bool traffic_only;
	/* Asking its driver anything would block, or its ports cannot be found. */
	bool stuck;
	bool port_selected[MAX_PORT_NUMBER + 1];
	/* A selected uplink whose number is beyond those, or 0. */
	unsigned int far_port;
};

static inline bool device_view_selects(const struct device_view *view, unsigned int port)
{
	return port > MAX_PORT_NUMBER ? port == view->far_port : view->port_selected[port];
}

/* Zeroed, it is empty; its owner frees @items. */
struct device_views {
	struct device_view *items;
	size_t count;
	size_t capacity;
	/* When the cycle of the devices that gave this list ended, on the monotonic clock. */
	uint64_t listed_ns;
};
