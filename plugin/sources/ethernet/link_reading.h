/* SPDX-License-Identifier: MIT */
/* One reading of an interface's raw values, from its driver or from a saved tree. */
#pragma once

#include "../port_interfaces.h"
#include "link_values.h"
#include "registers.h"

/* The requests of a reading: netlink's, and then this. */
#define QUERY_STATISTICS LINK_QUERY_COUNT
#define QUERY_COUNT (QUERY_STATISTICS + 1)

/* The result of a query that was not made. */
#define NOT_ASKED 1

/* Zeroed before the first. */
struct link_reading {
	/* Before each reading, 0 for the queries to make, and else NOT_ASKED; then their results.
	 */
	int results[QUERY_COUNT];
	/* The PFC mask is not to be asked for, even if the driver's strings have changed. */
	bool withholds_pfc;
	struct link_values values;
	/* They are those of the last reading in which QUERY_STATISTICS worked. */
	struct registers registers;
	/* Only ever set here; the caller clears it. */
	bool has_moved_queue;
	struct mapping mapping;
};

/* The statistics' result is -ENODATA if all are 0, and -EAGAIN if their list keeps changing. */
int link_reading_ask(struct link_reading *reading, const struct port_interface *interface,
		     struct ethtool *ethtool);
int link_reading_replay(struct link_reading *reading, const struct port_interface *interface,
			const struct sysfs_dir *dir);
