/* SPDX-License-Identifier: MIT */
/*
 * A driver's own statistics, as ethtool -S shows them. The count, the names and the values are
 * three requests, and the list can change between any two.
 */
#pragma once

#include "ethtool.h"

/* It fills this if it has no terminator. */
#define STATISTIC_NAME_SIZE 32

struct statistic_name {
	char text[STATISTIC_NAME_SIZE];
};

/* Returns at least 1, or -EOPNOTSUPP; the kernel warns if it is asked for an empty list. */
int ethtool_count_statistics(struct ethtool *ethtool, const struct interface_id *interface);

/* Each gives an array that lasts until its next call, or -EAGAIN if there are no longer @count. */
int ethtool_get_names(struct ethtool *ethtool, const struct interface_id *interface, size_t count,
		      const struct statistic_name **names);
int ethtool_get_values(struct ethtool *ethtool, const struct interface_id *interface, size_t count,
		       const uint64_t **values);
