/* SPDX-License-Identifier: MIT */
/* Limits on sizes that the kernel or a file controls. docs/limits.md lists them. */
#pragma once

/* Sizes count the terminator. The first two are the kernel's own. */
#define DEVICE_NAME_SIZE 64
#define NETDEV_NAME_SIZE 16
#define COUNTER_NAME_SIZE 256
/* collectd's DATA_MAX_NAME_LEN; a longer name is shortened and gets a hash. */
#define FLAT_NAME_SIZE 128
/* A device's reduced name, with room for a hash. */
#define SAFE_DEVICE_NAME_SIZE (DEVICE_NAME_SIZE + 9)
/* A node's name, with its port and GUID. */
#define FAR_END_SIZE 128

#define MAX_DEVICES 4096
#define MAX_PORT_NUMBER 255
#define LAST_UNICAST_LID 0xbfff
/* In switchdev mode it comes after a port for each function, which mlx5 numbers with 16 bits. */
#define MAX_UPLINK_NUMBER 65535
/* No function has more. Any ports beyond stand for other functions. */
#define MAX_PHYSICAL_PORTS 4
#define MAX_BOND_MEMBERS 16
/* Functions from an adapter up to its root port: seven switches deep. */
#define MAX_PCI_DEPTH 16
#define MAX_SENSORS 16
#define MAX_COUNTERS_PER_SET 4096
#define MAX_DRIVER_STATISTICS 262144
#define MAX_DUMP_MESSAGES 1000000
#define MAX_FABRIC_NODES 65536
/* Of all nodes, with or without a cable. */
#define MAX_FABRIC_PORTS 262144
#define MAX_CONFIG_BYTES 1048576
