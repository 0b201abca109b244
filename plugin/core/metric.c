/* SPDX-License-Identifier: MIT */
#include "metric.h"

const char *const group_names[GROUP_COUNT] = {
	[GROUP_PORT] = "port",
	[GROUP_DRIVER] = "driver",
	[GROUP_RESOURCES] = "resources",
	[GROUP_RDS] = "rds",
	[GROUP_CM] = "cm",
	[GROUP_JOBS] = "jobs",
	[GROUP_MAD] = "mad",
	[GROUP_COMPLETIONS] = "completions",
};

const char *const metric_type_names[METRIC_TYPE_COUNT] = {
	[TYPE_TOTAL_BYTES] = "total_bytes",
	[TYPE_PACKETS] = "packets",
	[TYPE_ERRORS] = "errors",
	[TYPE_DERIVE] = "derive",
	[TYPE_GAUGE] = "gauge",
	[TYPE_COUNT] = "count",
	[TYPE_BYTES] = "bytes",
};

#define TRAFFIC(name, series, type, help)            \
	{                                            \
		name, series, help, type, GROUP_PORT \
	}
#define OF_PORT(name, type, help)                  \
	{                                          \
		name, name, help, type, GROUP_PORT \
	}
#define OF_SELF(name, type, help)                  \
	{                                          \
		name, name, help, type, GROUP_SELF \
	}

const struct metric fixed_metrics[FIXED_METRIC_COUNT] = {
	[METRIC_RX_BYTES] = TRAFFIC("rx_bytes", "rx", TYPE_TOTAL_BYTES, "Bytes received."),
	[METRIC_TX_BYTES] = TRAFFIC("tx_bytes", "tx", TYPE_TOTAL_BYTES, "Bytes sent."),
	[METRIC_RX_PACKETS] = TRAFFIC("rx_packets", "rx", TYPE_PACKETS, "Packets received."),
	[METRIC_TX_PACKETS] = TRAFFIC("tx_packets", "tx", TYPE_PACKETS, "Packets sent."),
	[METRIC_STATE] = OF_PORT(
		"state", TYPE_GAUGE,
		"Logical port state: 1 down, 2 initializing, 3 armed, 4 active, 5 active but deferring."),
	[METRIC_PHYS_STATE] = OF_PORT(
		"phys_state", TYPE_GAUGE,
		"Physical port state: 1 sleeping, 2 polling, 3 disabled, 4 training, 5 link up, 6 recovering, 7 testing."),
	[METRIC_LID] =
		OF_PORT("lid", TYPE_GAUGE,
			"The local identifier given by the subnet manager; 0 until it gives one."),
	[METRIC_LINK_LAYER] = OF_PORT("link_layer", TYPE_GAUGE,
				      "The link layer: 1 InfiniBand, 2 Ethernet, 0 other."),
	[METRIC_COUNTER_SOURCE] =
		OF_PORT("counter_source", TYPE_GAUGE,
			"Where the port counters are read: 1 by MAD, 2 in sysfs."),
	[METRIC_LINK_RATE] =
		OF_PORT("link_rate", TYPE_GAUGE, "The link's rate in bits per second."),
	[METRIC_LINK_LANES] = OF_PORT("link_lanes", TYPE_GAUGE, "Lanes that the link is using."),
	[METRIC_LINK_DEGRADED] =
		OF_PORT("link_degraded", TYPE_GAUGE,
			"1 while the link is up but slower than expected, or than it has been."),
	[METRIC_SATURATED_COUNTERS] =
		OF_PORT("saturated_counters", TYPE_COUNT,
			"Port counters that are stuck at their ceiling and so hide new events."),
	[METRIC_DEVICES] = OF_SELF("devices", TYPE_COUNT, "RDMA devices being watched."),
	[METRIC_STUCK_DEVICES] = OF_SELF("stuck_devices", TYPE_COUNT,
					 "Devices whose driver does not answer in time."),
	[METRIC_READ_ERRORS] =
		OF_SELF("read_errors", TYPE_DERIVE,
			"Reads from the kernel that failed; the log names each cause once."),
	[METRIC_CYCLE_MICROSECONDS] = OF_SELF("cycle_microseconds", TYPE_GAUGE,
					      "Wall time taken to read and deliver all devices."),
};
