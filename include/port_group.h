/* SPDX-License-Identifier: MIT */
/* What other groups and the hosts need of the group port. */
#pragma once

#include "source.h"

/* The four traffic series come first, in the order of enum traffic. */
enum port_family {
	FAMILY_STATE = TRAFFIC_COUNT,
	FAMILY_PHYS_STATE,
	FAMILY_LID,
	FAMILY_LINK_LAYER,
	FAMILY_COUNTER_SOURCE,
	FAMILY_LINK_RATE,
	FAMILY_LINK_LANES,
	FAMILY_LINK_DEGRADED,
	FAMILY_SATURATED_COUNTERS,
	FAMILY_ROLE,
	PORT_FAMILY_COUNT,
};
extern const struct family port_families[PORT_FAMILY_COUNT];
extern const struct group port_group;

/* As visit_wants() and visit_add(), also heeding the Naming and VirtualFunctions options. */
bool port_wants(const struct visit *visit, unsigned int family);
void port_add(struct visit *visit, unsigned int family, uint64_t value);

enum access_choice {
	CHOOSE_AUTO,
	CHOOSE_MAD,
	CHOOSE_SYSFS,
};

struct expected_rate {
	struct matcher port;
	uint64_t bits_per_second;
};

struct port_settings {
	enum access_choice access;
	bool clear_saturating;
	struct expected_rate *expected_rates;
	size_t expected_rate_count;
	/* The file that the host is to load, or NULL. */
	char *profile;
	/* Each port's status says what its adapter is. */
	bool describes_adapters;
	/* And on Ethernet how often its carrier was lost, which costs files in each cycle. */
	bool counts_carrier_losses;
};

static inline const struct port_settings *port_settings_of(const struct options *options)
{
	return options_settings(options, &port_group);
}

/* For doctor: sets those two, and keeps the traffic series. */
void port_read_for_judging(struct options *options);

/* Bits per second, or 0 if no ExpectRate matches. */
uint64_t port_expected_rate(const struct options *options, const struct subject *port);
