/* SPDX-License-Identifier: MIT */
#include "link_values.h"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "ethtool_request.h"

/* From linux/ethtool_netlink.h, which older systems do not have. */
enum {
	COMMAND_GET_LINK_STATE = 6,
	COMMAND_GET_PAUSE = 21,
	COMMAND_GET_FEC = 29,
	COMMAND_GET_STATISTICS = 32,
};
enum {
	LINK_STATE_EXTENDED = 5,
	LINK_STATE_SUBSTATE = 6,
	PAUSE_RX = 3,
	PAUSE_TX = 4,
	PAUSE_STATISTICS = 5,
	PAUSE_TX_FRAMES = 2,
	PAUSE_RX_FRAMES = 3,
	FEC_ACTIVE = 4,
	FEC_STATISTICS = 5,
	FEC_CORRECTED = 2,
	FEC_UNCORRECTABLE = 3,
	FEC_CORRECTED_BITS = 4,
};
enum {
	STATISTICS_HEADER = 2,
	STATISTICS_GROUPS = 3,
	STATISTICS_GROUP = 4,
	GROUP_ID = 2,
	GROUP_STATISTIC = 4,
	GROUP_PHY = 0,
	GROUP_MAC = 1,
	PHY_SYMBOL_ERRORS = 0,
	MAC_FCS_ERRORS = 4,
	BITSET_NO_MASK = 1,
	BITSET_SIZE = 2,
	BITSET_VALUE = 4,
};

static const struct nlattr *at_top(struct nlmsghdr *reply, int unused, int type)
{
	(void)unused;
	return generic_find(reply, type);
}

static const struct nlattr *in_nest(struct nlmsghdr *reply, int nest, int type)
{
	return netlink_find_nested(generic_find(reply, nest), type);
}

/* Each group is a nest, in which each statistic has a nest of its own. */
static const struct nlattr *in_group(struct nlmsghdr *reply, int wanted, int type)
{
	struct nlattr *group, *statistic;
	int groups_left, statistics_left;

	nlmsg_for_each_attr(group, reply, GENERIC_HEADER_SIZE, groups_left) {
		uint32_t id;

		if (nla_type(group) != STATISTICS_GROUP ||
		    !netlink_get_u32(netlink_find_nested(group, GROUP_ID), &id) ||
		    id != (uint32_t)wanted)
			continue;
		nla_for_each_nested(statistic, group, statistics_left)
			if (nla_type(statistic) == GROUP_STATISTIC &&
			    netlink_find_nested(statistic, type))
				return netlink_find_nested(statistic, type);
	}
	return NULL;
}

static const struct nlattr *in_dcb_nest(struct nlmsghdr *reply, int nest, int type)
{
	return netlink_find_nested(nlmsg_find_attr(reply, sizeof(struct dcbmsg), nest), type);
}

/* FEC's counts go on after the total, with one for each lane. */
#define FIRST_U64 0, sizeof(uint64_t)
#define FIRST_U32 0, sizeof(uint32_t)
#define FIRST_U8 0, sizeof(uint8_t)

static const struct place {
	const char *name;
	enum link_query query;
	const struct nlattr *(*find)(struct nlmsghdr *reply, int outer, int type);
	int outer;
	int type;
	size_t offset;
	size_t size;
} places[LINK_VALUE_COUNT] = {
	[LINK_OBEYS_PAUSE] = { "obeys_pause", QUERY_PAUSE, at_top, 0, PAUSE_RX, FIRST_U8 },
	[LINK_SENDS_PAUSE] = { "sends_pause", QUERY_PAUSE, at_top, 0, PAUSE_TX, FIRST_U8 },
	[LINK_RX_PAUSE_FRAMES] = { "rx_pause_frames", QUERY_PAUSE, in_nest, PAUSE_STATISTICS,
				   PAUSE_RX_FRAMES, FIRST_U64 },
	[LINK_TX_PAUSE_FRAMES] = { "tx_pause_frames", QUERY_PAUSE, in_nest, PAUSE_STATISTICS,
				   PAUSE_TX_FRAMES, FIRST_U64 },
	[LINK_FEC_MODE] = { "fec_mode", QUERY_FEC, at_top, 0, FEC_ACTIVE, FIRST_U32 },
	[LINK_FEC_CORRECTED] = { "fec_corrected", QUERY_FEC, in_nest, FEC_STATISTICS, FEC_CORRECTED,
				 FIRST_U64 },
	[LINK_FEC_UNCORRECTABLE] = { "fec_uncorrectable", QUERY_FEC, in_nest, FEC_STATISTICS,
				     FEC_UNCORRECTABLE, FIRST_U64 },
	[LINK_FEC_CORRECTED_BITS] = { "fec_corrected_bits", QUERY_FEC, in_nest, FEC_STATISTICS,
				      FEC_CORRECTED_BITS, FIRST_U64 },
	[LINK_FCS_ERRORS] = { "fcs_errors", QUERY_IEEE_ERRORS, in_group, GROUP_MAC, MAC_FCS_ERRORS,
			      FIRST_U64 },
	[LINK_SYMBOL_ERRORS] = { "symbol_errors", QUERY_IEEE_ERRORS, in_group, GROUP_PHY,
				 PHY_SYMBOL_ERRORS, FIRST_U64 },
	[LINK_DOWN_STATE] = { "down_state", QUERY_DOWN_REASON, at_top, 0, LINK_STATE_EXTENDED,
			      FIRST_U8 },
	[LINK_DOWN_SUBSTATE] = { "down_substate", QUERY_DOWN_REASON, at_top, 0, LINK_STATE_SUBSTATE,
				 FIRST_U8 },
	[LINK_PFC_MASK] = { "pfc_mask", QUERY_PFC, in_dcb_nest, DCB_ATTR_IEEE, DCB_ATTR_IEEE_PFC,
			    offsetof(struct ieee_pfc, pfc_en), sizeof(uint8_t) },
};

const char *link_value_name(enum link_value value)
{
	return places[value].name;
}

enum link_query link_value_query(enum link_value value)
{
	return places[value].query;
}

void link_values_parse(struct nlmsghdr *reply, enum link_query query, struct link_values *values)
{
	for (size_t i = 0; i < LINK_VALUE_COUNT; i++) {
		const struct place *place = &places[i];
		const struct nlattr *attribute =
			place->query == query ? place->find(reply, place->outer, place->type)
					      : NULL;
		const uint8_t *bytes;

		if (!attribute || (size_t)nla_len(attribute) < place->offset + place->size)
			continue;
		bytes = (const uint8_t *)nla_data(attribute) + place->offset;
		values->has[i] = true;
		if (place->size == sizeof(values->values[i]))
			memcpy(&values->values[i], bytes, place->size);
		else if (place->size == sizeof(uint32_t))
			values->values[i] = nla_get_u32(attribute);
		else
			values->values[i] = *bytes;
	}
}

struct answer {
	enum link_query query;
	struct link_values *values;
};

static int on_answer(void *arg, struct nlmsghdr *reply)
{
	const struct answer *answer = arg;

	link_values_parse(reply, answer->query, answer->values);
	return 0;
}

/* It goes by name alone, but asks for no module. */
static int ask_dcb(struct ethtool *ethtool, const struct interface_id *interface,
		   struct answer *answer)
{
	struct dcbmsg header = { .dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET };
	struct netlink_request request;

	netlink_request_init(&request, RTM_GETDCB, &header, sizeof(header));
	netlink_put(&request, DCB_ATTR_IFNAME, interface->name, strlen(interface->name) + 1);
	return netlink_ask(ethtool->route, &request, on_answer, answer);
}

bool driver_keeps_first_pfc_mask(const char *driver)
{
	return strcmp(driver, "bnxt_en") == 0;
}

static void choose_groups(struct netlink_request *request)
{
	size_t nest = netlink_nest_begin(request, STATISTICS_GROUPS);

	netlink_put(request, BITSET_NO_MASK, NULL, 0);
	netlink_put_u32(request, BITSET_SIZE, GROUP_MAC + 1);
	netlink_put_u32(request, BITSET_VALUE, 1U << GROUP_PHY | 1U << GROUP_MAC);
	netlink_nest_end(request, nest);
}

int link_values_ask(struct ethtool *ethtool, const struct interface_id *interface,
		    enum link_query query, struct link_values *values)
{
	static const struct {
		uint8_t command;
		uint16_t header;
		uint32_t flags;
	} requests[LINK_QUERY_COUNT] = {
		[QUERY_PAUSE] = { COMMAND_GET_PAUSE, ETHTOOL_USUAL_HEADER,
				  ETHTOOL_WITH_STATISTICS },
		[QUERY_FEC] = { COMMAND_GET_FEC, ETHTOOL_USUAL_HEADER, ETHTOOL_WITH_STATISTICS },
		[QUERY_IEEE_ERRORS] = { COMMAND_GET_STATISTICS, STATISTICS_HEADER, 0 },
		[QUERY_DOWN_REASON] = { COMMAND_GET_LINK_STATE, ETHTOOL_USUAL_HEADER, 0 },
	};
	struct answer answer = { query, values };
	struct netlink_request request;
	int status;

	if (query == QUERY_PFC)
		return ask_dcb(ethtool, interface, &answer);
	status = ethtool_request_init(ethtool, &request, requests[query].command,
				      requests[query].header, interface, requests[query].flags);
	if (status)
		return status;
	if (query == QUERY_IEEE_ERRORS)
		choose_groups(&request);
	return netlink_ask(ethtool->family.socket, &request, on_answer, &answer);
}

#define MAX_SUBSTATE 6

const char *link_down_reason(const struct link_values *values)
{
	/* By the kernel's extended state and then its substate, which is 0 if there is none. */
	static const char *const reasons[][MAX_SUBSTATE + 1] = {
		{ "autonegotiation", "no_partner", "autonegotiation_no_ack",
		  "autonegotiation_next_page", "no_partner_at_forced_speed", "fec_mismatch",
		  "no_common_speed" },
		{ "link_training", "link_training_no_frame_lock", "link_training_timeout",
		  "link_training_partner_not_ready", "remote_fault" },
		{ "logical_mismatch", "no_block_lock", "no_marker_lock", "lanes_not_aligned",
		  "fc_fec_not_locked", "rs_fec_not_locked" },
		{ "bad_signal", "too_many_errors", "unsupported_rate", "reference_clock_lost",
		  "signal_lost" },
		{ "no_cable" },
		{ "cable_fault", "unsupported_cable", "cable_test_failed" },
		{ "module_eeprom_fault" },
		{ "calibration_failed" },
		{ "power_budget_exceeded" },
		{ "overheated" },
		{ "module_fault", "module_not_ready" },
	};
	uint64_t state = values->values[LINK_DOWN_STATE];
	uint64_t substate =
		values->has[LINK_DOWN_SUBSTATE] ? values->values[LINK_DOWN_SUBSTATE] : 0;

	if (!values->has[LINK_DOWN_STATE])
		return NULL;
	if (state >= ARRAY_SIZE(reasons))
		return "other";
	return reasons[state][substate <= MAX_SUBSTATE && reasons[state][substate] ? substate : 0];
}
