/* SPDX-License-Identifier: MIT */
/*
 * A device's directory in sysfs. Its path has the device's name in it, which can change or pass to
 * another device at any moment. So it is opened, checked by its inode, and read through that
 * descriptor; but only in a reading that has a file to open.
 */
#pragma once

#include "source.h"

struct device_directory {
	struct sysfs_anchor anchor;
	const struct visit *visit;
	/* Under which it was last found. */
	char name[DEVICE_NAME_SIZE];
	/* 0 where there is nothing but the name to go by, as in a saved tree. */
	uint64_t inode;
	/* NULL for a thread that needs no pass, as there is only one of it. */
	struct directory_passes *passes;

	bool was_tried;
	/* Or the error of that try. */
	int fd;
};

/* For the length of @visit. */
void device_directory_init(struct device_directory *directory, const struct visit *visit,
			   const char *name, uint64_t inode, struct directory_passes *passes);
/* Gives up the descriptor, if there is one, until a file is next opened. */
void device_directory_close(struct device_directory *directory);

/* 0 if it can be opened. */
int device_directory_check(struct device_directory *directory);
struct sysfs_dir device_directory_top(struct device_directory *directory);
