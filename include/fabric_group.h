/* SPDX-License-Identifier: MIT */
/* What the hosts need of the group fabric. A PMA's own counters have the families of the catalog.
 */
#pragma once

#include "group.h"
#include "pma.h"

enum fabric_family {
	/* Of a switch's port. */
	FABRIC_LINK,
	FABRIC_PEER_SILENT,
	FABRIC_STATE,
	FABRIC_PHYS_STATE,
	FABRIC_LINK_RATE,
	FABRIC_LINK_DEGRADED,
	FABRIC_LINK_LANES,
	FABRIC_ENABLED_RATE,
	FABRIC_ENABLED_LANES,
	FABRIC_ERRORS,
	FABRIC_WAIT_SHARE,
	FABRIC_SATURATED_COUNTERS,
	/* In the order of enum pma_fec_field, and then of the causes in their attributes. */
	FABRIC_FEC,
	FABRIC_RCV_ERROR_CAUSES = FABRIC_FEC + PMA_FEC_COUNT,
	FABRIC_DISCARD_CAUSES = FABRIC_RCV_ERROR_CAUSES + PMA_RCV_ERROR_CAUSES,
	/* Of a switch. */
	FABRIC_SWITCH_SILENT = FABRIC_DISCARD_CAUSES + PMA_DISCARD_CAUSES,
	FABRIC_SWITCH_LOSSY,
	FABRIC_LOST_MADS,
	/* Of the poller. */
	FABRIC_UNREADABLE,
	FABRIC_SWITCHES,
	FABRIC_PORTS,
	FABRIC_SILENT_PEERS,
	FABRIC_SMPS_SENT,
	FABRIC_PMA_MADS_SENT,
	FABRIC_READING_TIME,
	FABRIC_FAMILY_COUNT,
};

/* The positions of FABRIC_LINK's labels. */
enum fabric_link_label {
	LINK_PEER_NODE,
	LINK_PEER_PORT,
	LINK_PEER_GUID,
};

extern const struct family fabric_families[FABRIC_FAMILY_COUNT];
extern const struct group fabric_group;

/* For a host that compares two readings, so that each must have every counter. */
void fabric_read_for_judging(struct options *options);
