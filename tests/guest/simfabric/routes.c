/* SPDX-License-Identifier: MIT */
/* Where a request ends up: along its directed route, or by the shortest way to its LID. */
#include "simfabric.h"

static struct port *follow_path(struct port *origin, uint8_t *mad)
{
	struct port *entry = origin;

	/* The kernel lets no path through that is too long, or that leaves by another port. */
	for (int hop = 1; entry && hop <= mad[MAD_HOP_COUNT]; hop++) {
		const struct node *node = entry->node;
		uint8_t way_out = mad[MAD_PATH + hop];

		if (way_out > node->port_count || (hop > 1 && !node->is_switch))
			return NULL;
		entry = node->ports[way_out].far;
		mad[MAD_RETURN_PATH + hop] = entry ? entry->number : 0;
	}
	return entry;
}

/* Marks the ports that have a LID and can be reached, breadth first. */
static void search(struct port *origin, bool for_smps)
{
	static struct node *switches[MAX_NODES];
	struct port *first = origin, *last = origin;
	size_t found = 0;

	fabric.search_origin = origin;
	fabric.search_was_for_smps = for_smps;
	origin->search = ++fabric.search;
	for (size_t done = 0;; done++) {
		for (const struct port *port = first; port <= last; port++) {
			struct node *node = port->far ? port->far->node : NULL;

			if (!node || !(for_smps || port->is_active))
				continue;
			if (!node->is_switch) {
				port->far->search = fabric.search;
			} else if (node->ports[0].search != fabric.search) {
				node->ports[0].search = fabric.search;
				node->entry = port->far;
				switches[found++] = node;
			}
		}
		if (done == found)
			return;
		first = &switches[done]->ports[1];
		last = &switches[done]->ports[switches[done]->port_count];
	}
}

struct port *route(struct port *origin, struct wire_packet *packet)
{
	struct port *owner = fabric.lid_owners[packet->far_lid % LIDS];
	bool is_smp = packet->qp == 0;

	/* A route that begins by LID is not simulated. */
	if (packet->mad[MAD_CLASS] == CLASS_DIRECTED_SMP)
		return packet->far_lid == LIDS - 1 ? follow_path(origin, packet->mad) : NULL;
	if (fabric.search_origin != origin || fabric.search_was_for_smps != is_smp)
		search(origin, is_smp);
	if (!owner || owner->search != fabric.search)
		return NULL;
	return owner->node->is_switch ? owner->node->entry : owner;
}
