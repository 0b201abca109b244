/* SPDX-License-Identifier: MIT */
/* What no counter tells of is looked at in turns, with the few MADs that a cycle has to spare. */
#include "caution.h"
#include "fabric.h"

/* Beyond its counters, a cycle may send one MAD for so many ports. */
#define PORTS_PER_SPARE_MAD 20
#define LEAST_SPARE_MADS 6

bool port_has_fec(const struct fabric_port *port)
{
	const struct switch_poll *poll = port->node->poll;

	return port->fec == FEC_REED_SOLOMON && port_is_up(port) && port->counters && poll &&
	       poll->capabilities & PMA_HAS_RS_FEC &&
	       !(poll->lacks & ATTRIBUTE_BIT(PMA_EXTENDED_SPEEDS_COUNTERS));
}

/* In every shard, since a new switch for this one can be cabled to any. */
static bool is_down(const struct fabric_port *port)
{
	return port->has_info && !port_state_is_active(port->info.state);
}

/* It would look the same if its link had dropped, and link_downed were full or had been cleared. */
static bool is_quiet(const struct fabric_port *port)
{
	return port->counters && !is_down(port) &&
	       (port->counters->is_idle || port->is_stale ||
		port->counters->totals.saturated & PMA_BIT(PMA_LINK_DOWNED));
}

static bool (*const takes_part[ROUND_COUNT])(const struct fabric_port *port) = {
	[ROUND_DOWN] = is_down,
	[ROUND_FEC] = port_has_fec,
	[ROUND_QUIET] = is_quiet,
};

static bool has_turns(const struct fabric_node *node)
{
	return node_is_switch(node) && node->poll && !node->poll->pma_silent_cycle &&
	       !node_is_held(node) && !node->needs_lid;
}

/* At least @count ports must take part. */
static void choose(struct fabric *fabric, enum round round, size_t count)
{
	struct port_cursor *cursor = &fabric->cursors[round];

	while (count) {
		struct fabric_node *node =
			fabric->topology.nodes[cursor->node % fabric->topology.count];
		struct fabric_port *port;

		if (!has_turns(node) || cursor->port >= node->identity.port_count) {
			*cursor = (struct port_cursor){ (cursor->node + 1) % fabric->topology.count,
							0 };
			continue;
		}
		port = &node->ports[++cursor->port];
		if (!takes_part[round](port))
			continue;
		if (round == ROUND_FEC)
			port->counters->wants_fec = true;
		else
			port->wants_glance = true;
		count--;
	}
}

static void count_turns(const struct fabric *fabric, size_t members[ROUND_COUNT],
			size_t turns[ROUND_COUNT])
{
	/* Our own port's state, and whose each LID is, are asked in any case. */
	size_t ports = 0, spent = 1, later = 0, spare;

	for_each_node(node, &fabric->topology) {
		bool node_has_turns = has_turns(node);

		spent += node->is_in_shard;
		for_each_node_port(port, node) {
			ports += port->counters != NULL;
			for (size_t round = 0; node_has_turns && round < ROUND_COUNT; round++)
				members[round] += takes_part[round](port);
		}
	}
	spare = MAX_OF(ports / PORTS_PER_SPARE_MAD, spent + LEAST_SPARE_MADS) - spent;
	for (size_t round = 0; round < ROUND_COUNT; round++)
		later += members[round];
	/* Each round leaves a third to those after it. */
	for (size_t round = 0; round < ROUND_COUNT; round++) {
		later -= members[round];
		turns[round] = MIN_OF(members[round], spare - MIN_OF(later, (spare + 1) / 3));
		spare -= turns[round];
	}
}

uint64_t rounds_fec_period(const struct fabric *fabric)
{
	size_t members[ROUND_COUNT] = { 0 }, turns[ROUND_COUNT];

	count_turns(fabric, members, turns);
	return turns[ROUND_FEC] ? (members[ROUND_FEC] + turns[ROUND_FEC] - 1) / turns[ROUND_FEC]
				: 1;
}

void rounds_plan(struct fabric *fabric)
{
	size_t members[ROUND_COUNT] = { 0 }, turns[ROUND_COUNT];

	for_each_node(node, &fabric->topology) {
		for_each_node_port(port, node) {
			port->wants_glance = false;
			/* A link comes up, is activated and gets its host's name in several steps.
			 */
			if (port->changed_cycle &&
			    is_age_to_look_again(fabric->topology.cycle - port->changed_cycle))
				port_examine(port);
		}
	}
	count_turns(fabric, members, turns);
	for (enum round round = 0; round < ROUND_COUNT; round++)
		choose(fabric, round, turns[round]);
}
