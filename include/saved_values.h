/* SPDX-License-Identifier: MIT */
/* Files of a saved tree that hold what is not in sysfs: "name: number" lines, as ethtool -S prints.
 */
#pragma once

#include "ethtool_statistics.h"
#include "sysfs.h"

/* In an interface's directory. */
#define SAVED_STATISTICS "ethtool_statistics"
#define SAVED_LINK_VALUES "ethtool_values"
/* In a function's. Each reporter has two lines, whose names end so. */
#define SAVED_HEALTH "devlink_health"
#define SAVED_IN_ERROR ".in_error"
#define SAVED_ERRORS ".errors"

struct saved_values {
	struct statistic_name *names;
	uint64_t *values;
	size_t count;
};

/* Lines of any other form are passed over. Whatever they return, @saved needs releasing. */
int saved_values_read(struct saved_values *saved, const struct sysfs_dir *dir, const char *file);
/* It cuts up @text. */
int saved_values_parse(struct saved_values *saved, char *text);
void saved_values_release(struct saved_values *saved);

bool saved_values_find(const struct saved_values *saved, const char *name, uint64_t *value);
