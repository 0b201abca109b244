/* SPDX-License-Identifier: MIT */
/* Limits on sizes that the kernel or a file controls. docs/limits.md lists them. */
#pragma once

/* Sizes count the terminator. The first two are the kernel's own. */
#define DEVICE_NAME_SIZE 64
#define NETDEV_NAME_SIZE 16
#define COUNTER_NAME_SIZE 256
/* collectd's DATA_MAX_NAME_LEN; a longer name is shortened and gets a hash. */
#define SERIES_NAME_SIZE 128
/* A device's reduced name, with room for a hash. */
#define DEVICE_SERIES_SIZE (DEVICE_NAME_SIZE + 9)

#define MAX_DEVICES 4096
#define MAX_PORT_NUMBER 255
#define MAX_COUNTERS_PER_SET 4096
#define MAX_DUMP_MESSAGES 1000000
#define MAX_CATALOG_BYTES 1048576
#define MAX_PATTERN_LENGTH 1024
