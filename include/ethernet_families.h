/* SPDX-License-Identifier: MIT */
/* The series of the group ethernet, to which the catalog maps each driver's strings. */
#pragma once

#include "family.h"

enum ethernet_family {
	ETH_PAUSE_FRAMES,
	ETH_PAUSE_MICROSECONDS,
	ETH_LINK_PAUSE_FRAMES,
	ETH_LINK_PAUSE_MICROSECONDS,
	ETH_PAUSE_STORMS,
	ETH_PAUSE_STORM_WARNINGS,
	ETH_PRIORITY_BYTES,
	ETH_DISCARDS,
	ETH_PORT_DISCARDS,
	ETH_BUFFER_DISCARDS,
	ETH_CONGESTION_DISCARDS,
	ETH_CRC_ERRORS,
	ETH_SYMBOL_ERRORS,
	ETH_PCS_ERRORS,
	ETH_FEC_CORRECTED,
	ETH_FEC_CORRECTED_BITS,
	ETH_FEC_UNCORRECTABLE,
	ETH_PCIE_READ_STALLS,
	ETH_PCIE_WRITE_STALLS,
	/* No string can be mapped to those that follow. */
	ETH_MAPPED_COUNT,
	ETH_CARRIER_LOSSES = ETH_MAPPED_COUNT,
	ETH_LINK_DOWN,
	ETH_PFC_MASK,
	ETH_ROCE_V2_GID,
	ETH_HEALTH_IN_ERROR,
	ETH_HEALTH_ERRORS,
	ETH_FAMILY_COUNT,
};
extern const struct family ethernet_families[ETH_FAMILY_COUNT];

/* A family that has both labels has them in this order. */
enum direction {
	DIRECTION_RX,
	DIRECTION_TX,
	DIRECTION_COUNT,
};
extern const char *const direction_names[DIRECTION_COUNT];

/* After the eight comes their sum, for a driver that has no more than that. */
#define PRIORITY_ALL 8
extern const char *const priority_names[PRIORITY_ALL + 1];

/* The values of eth_roce_v2_gid. */
enum roce_v2_gid {
	ROCE_V2_NONE,
	ROCE_V2_LINK_LOCAL,
	ROCE_V2_ROUTABLE,
};
