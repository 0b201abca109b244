/* SPDX-License-Identifier: MIT */
#include "ethernet_families.h"

#include <string.h>

const char *const direction_names[] = { "rx", "tx" };
const char *const priority_names[] = { "0", "1", "2", "3", "4", "5", "6", "7", "all" };

static bool has_direction(const char *const values[])
{
	return strcmp(values[0], direction_names[DIRECTION_RX]) == 0 ||
	       strcmp(values[0], direction_names[DIRECTION_TX]) == 0;
}

static bool has_priority(const char *const values[])
{
	for (size_t i = 0; i < ARRAY_SIZE(priority_names); i++)
		if (strcmp(values[1], priority_names[i]) == 0)
			return has_direction(values);
	return false;
}

#define PLAIN(own) .name = (own), .scope = SCOPE_PORT, .labels = LABELS(MEMBER_LABEL)
#define BY_DIRECTION(own)                                                                \
	.name = (own), .scope = SCOPE_PORT, .labels = LABELS("direction", MEMBER_LABEL), \
	.flat = own "_{direction}", .has_values = has_direction
#define BY_PRIORITY(own)                                         \
	.name = (own), .scope = SCOPE_PORT,                      \
	.labels = LABELS("direction", "priority", MEMBER_LABEL), \
	.flat = own "_{direction}_prio{priority}", .has_values = has_priority
#define BY_REPORTER(own)                                                                \
	.name = (own), .scope = SCOPE_PORT, .labels = LABELS("reporter", MEMBER_LABEL), \
	.flat = own "_{reporter}"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the macros join a name and its blanks. */
const struct family ethernet_families[] = {
	[ETH_PAUSE_FRAMES] = {
		BY_PRIORITY("eth_pause_frames"),
		.help = "PFC frames. Received, the switch is holding this port back; sent, this host cannot take packets as fast as they come.",
		.type = TYPE_PACKETS, .role = ROLE_CONGESTION,
	},
	[ETH_PAUSE_MICROSECONDS] = {
		BY_PRIORITY("eth_pause_microseconds"),
		.help = "The time for which PFC frames of this direction stopped the priority.",
		.type = TYPE_DERIVE, .unit = UNIT_MICROSECONDS, .role = ROLE_CONGESTION,
		.prometheus_name = "eth_pause_seconds",
	},
	[ETH_LINK_PAUSE_FRAMES] = {
		BY_DIRECTION("eth_link_pause_frames"),
		.help = "Pause frames that stop the whole link, whatever the priority.",
		.type = TYPE_PACKETS, .role = ROLE_CONGESTION,
	},
	[ETH_LINK_PAUSE_MICROSECONDS] = {
		BY_DIRECTION("eth_link_pause_microseconds"),
		.help = "The time for which pause frames of this direction stopped the whole link.",
		.type = TYPE_DERIVE, .unit = UNIT_MICROSECONDS, .role = ROLE_CONGESTION,
		.prometheus_name = "eth_link_pause_seconds",
	},
	[ETH_PAUSE_STORMS] = {
		PLAIN("eth_pause_storms"),
		.help = "The adapter paused the switch for so long that it gave up and dropped packets; this host has stopped taking them.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
	[ETH_PAUSE_STORM_WARNINGS] = {
		PLAIN("eth_pause_storm_warnings"),
		.help = "The adapter paused the switch for long, and came near to giving up.",
		.type = TYPE_DERIVE, .role = ROLE_CONGESTION,
	},
	[ETH_PRIORITY_BYTES] = {
		BY_PRIORITY("eth_priority_bytes"),
		.help = "Bytes on the wire in one priority, of RDMA and of all other traffic.",
		.type = TYPE_TOTAL_BYTES,
	},
	[ETH_DISCARDS] = {
		BY_PRIORITY("eth_discards"),
		.help = "Packets of one priority that were dropped for want of buffer. With PFC on that priority there should be none.",
		.type = TYPE_PACKETS, .role = ROLE_CONGESTION,
	},
	[ETH_PORT_DISCARDS] = {
		BY_DIRECTION("eth_port_discards"),
		.help = "Packets of all priorities that the port dropped although they were sound.",
		.type = TYPE_PACKETS, .role = ROLE_CONGESTION,
	},
	[ETH_BUFFER_DISCARDS] = {
		PLAIN("eth_buffer_discards"),
		.help = "Received packets that were dropped because the adapter's buffer for their queue or host was full.",
		.type = TYPE_PACKETS, .role = ROLE_CONGESTION,
	},
	[ETH_CONGESTION_DISCARDS] = {
		PLAIN("eth_congestion_discards"),
		.help = "Received packets that the adapter dropped early because this host was slow to take them.",
		.type = TYPE_PACKETS, .role = ROLE_CONGESTION,
	},
	[ETH_CRC_ERRORS] = {
		PLAIN("eth_crc_errors"),
		.help = "Frames that arrived with a wrong checksum, from a bad cable or module, or through a cut-through switch from another link.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
	[ETH_SYMBOL_ERRORS] = {
		PLAIN("eth_symbol_errors"),
		.help = "Frames in which the line carried an invalid symbol; the cable or a module is bad.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
	[ETH_PCS_ERRORS] = {
		PLAIN("eth_pcs_errors"),
		.help = "Symbol errors that FEC did not correct, whether or not a frame was on the line.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
	[ETH_FEC_CORRECTED] = {
		PLAIN("eth_fec_corrected"),
		.help = "Blocks that FEC corrected. Nothing was lost, and a fast link has them all the time.",
		.type = TYPE_DERIVE,
	},
	[ETH_FEC_CORRECTED_BITS] = {
		PLAIN("eth_fec_corrected_bits"),
		.help = "Bits that FEC corrected. Their rate over the link's speed is the bit error rate before FEC.",
		.type = TYPE_DERIVE,
	},
	[ETH_FEC_UNCORRECTABLE] = {
		PLAIN("eth_fec_uncorrectable"),
		.help = "Blocks with more errors than FEC can correct, so that frames were lost; the cable or a module is bad.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
	[ETH_PCIE_READ_STALLS] = {
		PLAIN("eth_pcie_read_stalls"),
		.help = "Seconds in which the adapter's reads from memory waited for PCIe more than 30% of the time.",
		.type = TYPE_DERIVE, .role = ROLE_CONGESTION,
	},
	[ETH_PCIE_WRITE_STALLS] = {
		PLAIN("eth_pcie_write_stalls"),
		.help = "Seconds in which the adapter's writes to memory waited for PCIe more than 30% of the time.",
		.type = TYPE_DERIVE, .role = ROLE_CONGESTION,
	},
	[ETH_CARRIER_LOSSES] = {
		PLAIN("eth_carrier_losses"),
		.help = "The interface lost its carrier, also when it was switched off or its driver set it up anew.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
	[ETH_LINK_DOWN] = {
		.name = "eth_link_down_info",
		.help = "Why the link is down, as its driver says.",
		.scope = SCOPE_PORT, .type = TYPE_INFO, .labels = LABELS("reason", MEMBER_LABEL),
		.flat = "eth_link_down_{reason}", .alias = "eth_link_down",
	},
	[ETH_PFC_MASK] = {
		PLAIN("eth_pfc_mask"),
		.help = "The priorities that have PFC, a bit for each: 8 is priority 3 alone.",
		.type = TYPE_GAUGE,
	},
	[ETH_ROCE_V2_GID] = {
		.name = "eth_roce_v2_gid",
		.help = "2 if the RoCE port has a RoCE v2 GID with an IP address, 1 if it has only link-local ones, and 0 if it has none.",
		.scope = SCOPE_PORT, .type = TYPE_GAUGE,
	},
	[ETH_HEALTH_IN_ERROR] = {
		BY_REPORTER("eth_health_in_error"),
		.help = "1 while one of devlink's health reporters, such as the firmware's, has an error from which it has not recovered.",
		.type = TYPE_GAUGE, .blame = BLAME_HARDWARE,
	},
	[ETH_HEALTH_ERRORS] = {
		BY_REPORTER("eth_health_errors"),
		.help = "Errors that one of devlink's health reporters has had, whether or not it recovered.",
		.type = TYPE_ERRORS, .blame = BLAME_HARDWARE,
	},
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
