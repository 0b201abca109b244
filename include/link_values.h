/* SPDX-License-Identifier: MIT */
/* What netlink tells of any Ethernet link, in the same terms whatever its driver. */
#pragma once

#include "ethtool.h"

/* Each is one request. */
enum link_query {
	QUERY_PAUSE,
	QUERY_FEC,
	QUERY_IEEE_ERRORS,
	QUERY_DOWN_REASON,
	QUERY_PFC,
	LINK_QUERY_COUNT,
};

enum link_value {
	LINK_OBEYS_PAUSE,
	LINK_SENDS_PAUSE,
	LINK_RX_PAUSE_FRAMES,
	LINK_TX_PAUSE_FRAMES,
	/* The active one, as a bit's number among ethtool's link modes. */
	LINK_FEC_MODE,
	LINK_FEC_CORRECTED,
	LINK_FEC_UNCORRECTABLE,
	LINK_FEC_CORRECTED_BITS,
	LINK_FCS_ERRORS,
	LINK_SYMBOL_ERRORS,
	LINK_DOWN_STATE,
	LINK_DOWN_SUBSTATE,
	LINK_PFC_MASK,
	LINK_VALUE_COUNT,
};

/* A driver leaves out what it does not count. */
struct link_values {
	bool has[LINK_VALUE_COUNT];
	uint64_t values[LINK_VALUE_COUNT];
};

/* In a saved tree. */
const char *link_value_name(enum link_value value);
enum link_query link_value_query(enum link_value value);

/* Both add to @values. */
int link_values_ask(struct ethtool *ethtool, const struct interface_id *interface,
		    enum link_query query, struct link_values *values);
void link_values_parse(struct nlmsghdr *reply, enum link_query query, struct link_values *values);

/*
 * Such a driver asks its firmware once, and gives that mask to everyone from then on. Without a
 * link it would be the one from before the switch has sent its own.
 */
bool driver_keeps_first_pfc_mask(const char *driver);

/* A word such as "no_cable", or NULL if the driver gave no reason. */
const char *link_down_reason(const struct link_values *values);
