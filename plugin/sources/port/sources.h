/* SPDX-License-Identifier: MIT */
/* The parts of the group port. */
#pragma once

#include "../pma_families.h"

extern const struct source state_source, pma_source, link_alarm_source, rate_source, role_source,
	adapter_source, stock_attributes_source;

/* The end of a notification about a link: "; its far end is ...", or "" if none was ever known. */
struct far_end_clause {
	char text[FAR_END_SIZE + 32];
};
struct far_end_clause far_end_clause(const struct port *port);

/* A port's other files ask the driver the same question as its state, which may have just failed.
 */
static inline bool port_is_worth_asking(const struct port *port)
{
	return port_status_has(&port->status, ATTRIBUTE_STATE) && !port->just_dropped;
}
