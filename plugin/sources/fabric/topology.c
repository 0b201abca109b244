/* SPDX-License-Identifier: MIT */
#include "topology.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "port_counters.h"

static int compare_guids(const void *first, const void *second)
{
	const struct smp_node *a = first, *b = second;

	return (a->guid > b->guid) - (a->guid < b->guid);
}

struct fabric_node *topology_find(const struct topology *topology, uint64_t guid)
{
	struct smp_node **found =
		tfind(&(struct smp_node){ .guid = guid }, &topology->by_guid, compare_guids);

	return found ? container_of(*found, struct fabric_node, identity) : NULL;
}

int topology_add(struct topology *topology, const struct smp_node *identity,
		 struct fabric_node **added)
{
	struct fabric_node **nodes, *node;

	if (topology->count == MAX_FABRIC_NODES ||
	    topology->port_count + identity->port_count > MAX_FABRIC_PORTS)
		return -E2BIG;
	nodes = array_reserve(topology->nodes, &topology->capacity, topology->count + 1,
			      sizeof(struct fabric_node *));
	if (!nodes)
		return -ENOMEM;
	topology->nodes = nodes;
	node = allocate(sizeof(*node) + (identity->port_count + 1U) * sizeof(node->ports[0]));
	if (!node)
		return -ENOMEM;
	node->identity = *identity;
	if (!allocation_note(tsearch(&node->identity, &topology->by_guid, compare_guids))) {
		free(node);
		return -ENOMEM;
	}
	node->topology = topology;
	node->heard_ns = topology->now_ns;
	for (unsigned int number = 0; number <= identity->port_count; number++)
		node->ports[number] =
			(struct fabric_port){ .node = node, .number = (uint8_t)number };
	node_examine(node);
	topology->port_count += identity->port_count;
	topology->needs_names = true;
	*added = nodes[topology->count++] = node;
	return 0;
}

static void unlink_port(struct fabric_port *port)
{
	struct fabric_port *far = port->far;

	if (!far)
		return;
	port->far = far->far = NULL;
	far->is_vacated = true;
	port_examine(far);
}

void ports_link(struct fabric_port *one, struct fabric_port *other)
{
	struct fabric_port *ends[] = { one, other };

	if (one->far != other) {
		unlink_port(one);
		unlink_port(other);
		one->far = other;
		other->far = one;
	}
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		ends[i]->held_until_ns = 0;
		ends[i]->is_doubted = ends[i]->is_unanswered = ends[i]->is_vacated = false;
	}
}

void port_uncable(struct fabric_port *port)
{
	unlink_port(port);
	port_counters_free(port->counters);
	port->counters = NULL;
	port->is_cabled = port->is_vacated = false;
	port->was_probed = true;
}

void topology_forget(struct fabric_node *node)
{
	for_each_node_port(port, node)
		unlink_port(port);
	tdelete(&node->identity, &node->topology->by_guid, compare_guids);
	node->is_forgotten = true;
}

static void free_node(struct fabric_node *node)
{
	for_each_node_port(port, node)
		port_counters_free(port->counters);
	free(node->poll);
	free(node->name);
	free(node);
}

/* NULL if it is not. */
static const char *why_gone(const struct fabric_node *node)
{
	const struct topology *topology = node->topology;

	if (topology->origin && node == topology->origin->node)
		return NULL;
	if (node_is_switch(node) && topology->now_ns - node->heard_ns > FORGET_AFTER_NS)
		return "it has answered no SMP for a week";
	for (unsigned int number = 1; number <= node->identity.port_count; number++)
		if (node->ports[number].far)
			return NULL;
	/* All its cables are elsewhere, but it may have others that are yet to be noticed. */
	return node->heard_ns == topology->now_ns ? NULL : "its cables lead to other nodes";
}

void topology_prune(struct topology *topology,
		    void (*tell)(const struct fabric_node *dropped, const char *why))
{
	size_t kept = 0;

	for_each_node(node, topology) {
		const char *why;

		for_each_node_port(port, node)
			if (port->is_cabled && port->down_since_ns &&
			    topology->now_ns - port->down_since_ns > FORGET_AFTER_NS)
				port_uncable(port);
		why = node->is_forgotten ? NULL : why_gone(node);
		if (why) {
			tell(node, why);
			topology_forget(node);
		}
		if (!node->is_forgotten) {
			topology->nodes[kept++] = node;
			continue;
		}
		topology->port_count -= node->identity.port_count;
		topology->needs_names = true;
		free_node(node);
	}
	topology->count = kept;
}

void topology_release(struct topology *topology)
{
	for_each_node(node, topology) {
		if (!node->is_forgotten)
			tdelete(&node->identity, &topology->by_guid, compare_guids);
		free_node(node);
	}
	free(topology->nodes);
	*topology = (struct topology){ 0 };
}

void port_examine(struct fabric_port *port)
{
	if (node_is_switch(port->node) || port == port->node->topology->origin)
		port->step = EXAM_STATE;
}

void port_note_change(struct fabric_port *port)
{
	port->changed_cycle = port->node->topology->cycle;
	port->is_stale = port->is_doubted = true;
	port->held_until_ns = 0;
	port->fec = FEC_NOT_ASKED;
	if (port->far && port->far->node->smps.strikes)
		port->far->node->smps = (struct smp_record){ 0 };
	port_examine(port);
}

void node_examine(struct fabric_node *node)
{
	node->needs_lid = node->needs_description = node_is_switch(node);
	for_each_node_port(port, node)
		port_examine(port);
}

bool port_may_be_degraded(const struct fabric_port *port)
{
	return link_bits_per_second(port->info.rate) <
	       link_bits_per_second(link_best_rate(port->info.enabled, port->info.enabled));
}

struct link_rate port_enabled_rate(const struct fabric_port *port)
{
	if (!port_may_be_degraded(port))
		return port->info.rate;
	if (!port->far || !port->far->has_info || port->is_doubted)
		return (struct link_rate){ 0 };
	return link_best_rate(port->info.enabled, port->far->info.enabled);
}
