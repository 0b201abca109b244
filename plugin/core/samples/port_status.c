/* SPDX-License-Identifier: MIT */
#include "port_status.h"

const char *const link_layer_names[] = { "other", "InfiniBand", "Ethernet" };

const char *port_state_word(const struct port_status *status)
{
	static const char *const logical[] = { NULL, "down", "init", "armed", "active", "active" };
	static const char *const physical[] = { NULL, "sleeping", "polling", "disabled",
						"training" };
	uint64_t state = status->attributes[ATTRIBUTE_STATE];
	uint64_t phys_state = status->attributes[ATTRIBUTE_PHYS_STATE];

	if (!port_status_has(status, ATTRIBUTE_STATE) || !state || state >= ARRAY_SIZE(logical))
		return "unknown";
	if (state == PORT_DOWN && port_status_has(status, ATTRIBUTE_PHYS_STATE) && phys_state &&
	    phys_state < ARRAY_SIZE(physical))
		return physical[phys_state];
	return logical[state];
}

bool port_is_active(const struct port_status *status)
{
	return port_status_has(status, ATTRIBUTE_STATE) &&
	       port_state_is_active(status->attributes[ATTRIBUTE_STATE]);
}

static bool is_up(const struct port_status *status)
{
	return port_status_has(status, ATTRIBUTE_STATE) &&
	       status->attributes[ATTRIBUTE_STATE] > PORT_DOWN;
}

bool port_has_rate(const struct port_status *status)
{
	return is_up(status) && port_status_has(status, ATTRIBUTE_RATE) &&
	       status->attributes[ATTRIBUTE_RATE];
}

uint64_t port_rate(const struct port_status *status)
{
	return port_has_rate(status) ? status->attributes[ATTRIBUTE_RATE] : 0;
}

bool port_is_degraded(const struct port_status *status)
{
	return (is_up(status) && status->members_up < status->members) ||
	       (port_has_rate(status) &&
		status->attributes[ATTRIBUTE_RATE] < status->expected_rate);
}
