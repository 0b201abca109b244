/* SPDX-License-Identifier: MIT */
/* The series of collectd's own infiniband plugin: raw, past the ledger, and with its quirks. */
#include "dispatch.h"

/* In a pair of data sources: there is no second, or this one is always 0. */
#define NONE (-1)
#define ZERO (-2)

static const struct {
	const char *type;
	enum port_attribute attribute;
	uint64_t divisor;
} stock_gauges[] = {
	{ "ib_state", ATTRIBUTE_STATE, 1 },
	{ "ib_phys_state", ATTRIBUTE_PHYS_STATE, 1 },
	/* Whole Gb/s, so 2.5 is 2. */
	{ "ib_rate", ATTRIBUTE_RATE, 1000000000 },
	{ "ib_cap_mask", ATTRIBUTE_CAP_MASK, 1 },
	{ "ib_lid", ATTRIBUTE_LID, 1 },
	{ "ib_lid_mask_count", ATTRIBUTE_LMC, 1 },
	{ "ib_sm_lid", ATTRIBUTE_SM_LID, 1 },
	{ "ib_sm_sl", ATTRIBUTE_SM_SL, 1 },
};

static const struct stock_counter {
	const char *type;
	const char *instance;
	int fields[2];
	/* 4 for data on every adapter, although Omni-Path's unit is 8 bytes. */
	uint64_t scale;
} stock_counters[] = {
	{ "ib_octets", "", { PMA_RCV_DATA, PMA_XMIT_DATA }, 4 },
	{ "ib_packets", "total", { PMA_RCV_PACKETS, PMA_XMIT_PACKETS }, 1 },
	{ "ib_packets", "errors", { PMA_RCV_ERRORS, ZERO }, 1 },
	{ "ib_packets", "remote_physical_errors", { PMA_RCV_REMOTE_PHYSICAL_ERRORS, ZERO }, 1 },
	{ "ib_packets", "switch_relay_errors", { PMA_RCV_SWITCH_RELAY_ERRORS, ZERO }, 1 },
	{ "ib_packets", "discards", { ZERO, PMA_XMIT_DISCARDS }, 1 },
	{ "ib_packets",
	  "constraint_errors",
	  { PMA_RCV_CONSTRAINT_ERRORS, PMA_XMIT_CONSTRAINT_ERRORS },
	  1 },
	{ "ib_packets", "vl15_dropped", { PMA_VL15_DROPPED, ZERO }, 1 },
	{ "ib_packets", "unicast", { PMA_UNICAST_RCV, PMA_UNICAST_XMIT }, 1 },
	{ "ib_packets", "multicast", { PMA_MULTICAST_RCV, PMA_MULTICAST_XMIT }, 1 },
	{ "ib_link_error_recovery", "recovered", { PMA_LINK_ERROR_RECOVERY, NONE }, 1 },
	{ "ib_link_error_recovery", "downed", { PMA_LINK_DOWNED, NONE }, 1 },
	{ "ib_errors", "symbol_errors", { PMA_SYMBOL_ERROR, NONE }, 1 },
	{ "ib_errors",
	  "local_link_integrity_errors",
	  { PMA_LOCAL_LINK_INTEGRITY_ERRORS, NONE },
	  1 },
	{ "ib_errors",
	  "excessive_buffer_overrun_errors",
	  { PMA_EXCESSIVE_BUFFER_OVERRUN_ERRORS, NONE },
	  1 },
	{ "ib_xmit_wait", "", { PMA_XMIT_WAIT, NONE }, 1 },
};

/* False unless every field of the list was read. */
static bool fill_values(value_list_t *list, const struct stock_counter *counter,
			const struct port_status *status)
{
	list->values_len = counter->fields[1] == NONE ? 1 : 2;
	for (size_t i = 0; i < list->values_len; i++) {
		int field = counter->fields[i];

		if (field >= 0 && !(status->has_raw & PMA_BIT(field)))
			return false;
		list->values[i].derive =
			field < 0 ? 0 : (derive_t)(status->raw[field] * counter->scale);
	}
	return true;
}

void stock_dispatch_port(void *host, const struct port_status *status,
			 const struct sample_time *time)
{
	value_t values[2];
	value_list_t list = { .values = values, .values_len = 1, .plugin = "infiniband" };

	(void)host;
	value_list_set_time(&list, time);
	text_format(list.plugin_instance, sizeof(list.plugin_instance), "%s:%u",
		    status->subject->device, status->subject->port);

	for (size_t i = 0; i < ARRAY_SIZE(stock_gauges); i++) {
		enum port_attribute attribute = stock_gauges[i].attribute;
		uint64_t value = status->attributes[attribute] / stock_gauges[i].divisor;

		if (!port_status_has(status, attribute))
			continue;
		values[0].gauge = (gauge_t)value;
		text_copy(list.type, sizeof(list.type), stock_gauges[i].type);
		plugin_dispatch_values(&list);
	}
	for (size_t i = 0; i < ARRAY_SIZE(stock_counters); i++) {
		if (!fill_values(&list, &stock_counters[i], status))
			continue;
		text_copy(list.type, sizeof(list.type), stock_counters[i].type);
		text_copy(list.type_instance, sizeof(list.type_instance),
			  stock_counters[i].instance);
		plugin_dispatch_values(&list);
	}
}
