/* SPDX-License-Identifier: MIT */
/* Which rises of an Ethernet port's counters can be believed. */
#include "counter_history.h"

#include <string.h>

#include "ethernet_families.h"
#include "port_group.h"

bool family_counts_line_errors(const struct family *family)
{
	return family == &ethernet_families[ETH_CRC_ERRORS] ||
	       family == &ethernet_families[ETH_SYMBOL_ERRORS] ||
	       family == &ethernet_families[ETH_PCS_ERRORS] ||
	       family == &ethernet_families[ETH_FEC_UNCORRECTABLE];
}

unsigned int priority_of(const struct stored_series *series)
{
	unsigned int priority = 0;

	while (priority < PRIORITY_ALL &&
	       strcmp(series->metric.labels->values[1], priority_names[priority]) != 0)
		priority++;
	return priority;
}

bool series_is_lossless(const struct stored_series *series, const struct seen_port *port)
{
	unsigned int mask = setup_pfc_of(&port->setup, metric_member(series->metric));

	/* The mask has no bit for PRIORITY_ALL. */
	return mask >> priority_of(series) & 1;
}

bool series_is_bytes_sent(const struct stored_series *series)
{
	return series->origin == &port_families[TRAFFIC_TX_BYTES] ||
	       (series->origin == &ethernet_families[ETH_PRIORITY_BYTES] &&
		strcmp(series->metric.labels->values[0], direction_names[DIRECTION_TX]) == 0);
}

static unsigned int any_pfc(const struct seen_port *port)
{
	unsigned int mask = 0;

	for (size_t i = 0; i < MAX_BOND_MEMBERS; i++)
		mask |= setup_pfc_of(&port->setup, port->setup.pfc[i].member);
	return mask;
}

bool prepare_reading(struct counter_reading *reading, const struct stored_series *series,
		     const struct seen_port *port)
{
	const struct port_status *status = &port->status;

	if (series_is_bytes_sent(series)) {
		reading->origin = any_pfc(port);
		reading->origin_ends_rises = true;
		return reading->origin;
	}
	if (series->origin == &ethernet_families[ETH_DISCARDS]) {
		reading->origin = series_is_lossless(series, port);
		reading->origin_ends_rises = true;
	}
	/* A link makes a burst of these as it trains, so only a span that it was up for counts. */
	if (family_counts_line_errors(series->origin)) {
		reading->origin =
			(int64_t)((status->carrier_origin + (status->carrier_losses << 32)) &
				  INT64_MAX);
		if (!port_is_active(status) ||
		    member_is_lost(status, metric_member(series->metric)))
			reading->narrow.value = NOT_KNOWN;
	}
	return series->group != &port_group && series_is_remembered(series);
}
