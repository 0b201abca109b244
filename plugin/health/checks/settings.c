/* SPDX-License-Identifier: MIT */
/* An Ethernet port's MTU, PFC and address: against the profile, or else against its like. */
#include "under_port.h"

#include <string.h>

#include "ethernet_families.h"

#define ROCE_HEADER_BYTES 96
#define LARGEST_PATH_MTU 4096
#define OR_USE_A_PROFILE "; if this port is meant to differ, use a profile"

static const char *const advice[SETUP_COUNT] = {
	[SETUP_MTU] = "set the interface's MTU with ip link, and the switch's port to match",
	[SETUP_PFC] = "set the priorities with dcb pfc, or see what the switch sends by DCBX",
	[SETUP_GID] = "give the port's interface, or a VLAN on it, an IP address",
	[SETUP_PCIE_SPEED] = CHECK_SLOT,
	[SETUP_PCIE_LANES] = CHECK_SLOT,
};

void check_profile_setup(struct examination *exam, const struct shortfall *shortfall)
{
	if (shortfall->kind == SHORTFALL_SETUP)
		advise(find(exam, HEALTH_WARNING, shortfall->port, "%s", shortfall->text), "%s",
		       advice[shortfall->item]);
}

/* NULL unless it is a working Ethernet port of the node's own, and tells. */
static const struct setup_value *value_of(const struct seen_port *port, enum setup_item item)
{
	const struct setup_value *values[MAX_BOND_MEMBERS], *highest = NULL;
	size_t count = setup_values(&port->setup, &port->status, item, values);

	if (!seen_port_works(port) || seen_port_is_virtual(port) ||
	    port->status.link_layer != LINK_ETHERNET)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (!highest || values[i]->value > highest->value)
			highest = values[i];
	return highest;
}

/* It is cabled, but has no address, has never been used, and is not the node's only way out. */
static bool is_spare(const struct examination *exam, const struct seen_port *port)
{
	const struct setup_value *gid = value_of(port, SETUP_GID);

	return gid && gid->value < ROCE_V2_ROUTABLE && !port_has_carried_data(&port->status) &&
	       exam->active_ports > 1 && !port_is_required(exam, port);
}

/* A storage or front-end port often has the board of the rails, but seldom their rate. */
static const struct setup_value *value_of_like(const struct examination *exam,
					       const struct seen_port *port,
					       const struct seen_port *other, enum setup_item item)
{
	if ((other != port && is_spare(exam, other)) || !are_siblings(exam, port, other) ||
	    port->status.members != other->status.members ||
	    port_rate(&port->status) != port_rate(&other->status))
		return NULL;
	return value_of(other, item);
}

static const struct seen_port *find_highest(const struct examination *exam,
					    const struct seen_port *port, enum setup_item item)
{
	const struct seen_port *best = port;

	for_each_port(other, exam->evidence->inventory) {
		const struct setup_value *value = value_of_like(exam, port, other, item);

		if (value && value->value > value_of(best, item)->value)
			best = other;
	}
	return best;
}

static void tell_of_difference(struct examination *exam, enum health severity,
			       const struct seen_port *port, const struct seen_port *other,
			       enum setup_item item)
{
	struct finding *finding = find(
		exam, is_spare(exam, port) ? HEALTH_OK : severity, port,
		"%s is %s, but %s on %s of the same board and rate", setup_kinds[item].title,
		setup_text(item, value_of(port, item)->value).text,
		setup_text(item, value_of(other, item)->value).text, seen_port_title(other).text);

	advise(finding, "%s" OR_USE_A_PROFILE, advice[item]);
}

static unsigned int path_mtu(const struct seen_port *port)
{
	unsigned int size = LARGEST_PATH_MTU;

	while (size && size + ROCE_HEADER_BYTES > value_of(port, SETUP_MTU)->value)
		size /= 2;
	return size;
}

/* It is a fault only where it makes RDMA's packets smaller. */
void check_mtu(struct examination *exam, const struct seen_port *port)
{
	const struct seen_port *best =
		value_of(port, SETUP_MTU) ? find_highest(exam, port, SETUP_MTU) : port;

	if (best != port)
		tell_of_difference(exam,
				   path_mtu(port) < path_mtu(best) ? HEALTH_WARNING : HEALTH_OK,
				   port, best, SETUP_MTU);
}

static void compare_members(struct examination *exam, const struct seen_port *port)
{
	const struct setup_value *members[MAX_BOND_MEMBERS], *best = value_of(port, SETUP_PFC);
	size_t count = setup_values(&port->setup, &port->status, SETUP_PFC, members);

	for (size_t i = 0; i < count; i++)
		if (members[i]->value < best->value)
			advise(find(exam, HEALTH_WARNING, port,
				    "the bond's members differ: PFC is %s on %s, but %s on %s",
				    setup_text(SETUP_PFC, members[i]->value).text,
				    members[i]->member, setup_text(SETUP_PFC, best->value).text,
				    best->member),
			       "%s", advice[SETUP_PFC]);
}

/* PFC that is off may have been lost on any number of ports, so it has no votes. */
static size_t votes_for(const struct examination *exam, const struct seen_port *port)
{
	double mask = value_of(port, SETUP_PFC)->value;
	size_t votes = 0;

	for_each_port(other, exam->evidence->inventory) {
		const struct setup_value *value = value_of_like(exam, port, other, SETUP_PFC);

		votes += mask > 0 && value && value->value == mask;
	}
	return votes;
}

/* The most common mask is taken for the right one, and in a tie the first port's. */
void check_pfc(struct examination *exam, const struct seen_port *port)
{
	const struct seen_port *best = port;
	size_t most = 0;

	if (!value_of(port, SETUP_PFC) || profile_states(port, SETUP_PFC))
		return;
	compare_members(exam, port);
	for_each_port(other, exam->evidence->inventory) {
		size_t votes =
			value_of_like(exam, port, other, SETUP_PFC) ? votes_for(exam, other) : 0;

		if (votes > most) {
			most = votes;
			best = other;
		}
	}
	if (value_of(best, SETUP_PFC)->value != value_of(port, SETUP_PFC)->value)
		tell_of_difference(exam, HEALTH_WARNING, port, best, SETUP_PFC);
}

void check_roce_gid(struct examination *exam, const struct seen_port *port)
{
	const struct setup_value *gid = value_of(port, SETUP_GID);
	const struct seen_port *best;

	if (!gid || gid->value >= ROCE_V2_ROUTABLE || profile_states(port, SETUP_GID))
		return;
	best = find_highest(exam, port, SETUP_GID);
	if (best != port)
		tell_of_difference(exam, HEALTH_WARNING, port, best, SETUP_GID);
	/* A node whose containers have the addresses needs none of its own. */
	else if (gid->value >= ROCE_V2_LINK_LOCAL)
		find(exam, HEALTH_OK, port,
		     "the port's only RoCE v2 GIDs are link-local: its interface has no IP address");
	/* ConnectX-3 has only RoCE v1. */
	else
		advise(find(exam,
			    strcmp(port->status.driver, "mlx4") == 0 || is_spare(exam, port)
				    ? HEALTH_OK
				    : HEALTH_WARNING,
			    port, "the port has no RoCE v2 GID"),
		       "%s, and check that RoCE is enabled on the adapter", advice[SETUP_GID]);
}
