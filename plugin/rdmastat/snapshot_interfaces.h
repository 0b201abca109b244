/* SPDX-License-Identifier: MIT */
/*
 * Files for a snapshot that are made by asking an interface's driver. Each function is given a live
 * sysfs and the file's path in it, and returns as snapshot_source_read() does.
 */
#pragma once

#include "ethtool.h"
#include "snapshot_source.h"

/* The interface in whose directory the file @real is. */
int snapshot_find_interface(const struct snapshot_source *source, const char *real,
			    struct interface_id *interface);

/* The same number as in sysfs, by netlink, which sleeps where the file would spin. */
int snapshot_ask_speed(const struct snapshot_source *source, const char *real,
		       char bytes[MAX_SAVED_FILE_SIZE]);
/* These are the files of saved_values.h. */
int snapshot_ask_statistics(const struct snapshot_source *source, const char *real,
			    char bytes[MAX_SAVED_FILE_SIZE]);
int snapshot_ask_link_values(const struct snapshot_source *source, const char *real,
			     char bytes[MAX_SAVED_FILE_SIZE]);
int snapshot_ask_health(const struct snapshot_source *source, const char *real,
			char bytes[MAX_SAVED_FILE_SIZE]);
