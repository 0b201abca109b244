/* SPDX-License-Identifier: MIT */
/* The nodes and cables that are known, and what is still to be asked about them. It sends nothing.
 */
#pragma once

#include "../node_names.h"
#include "mad_engine.h"
#include "smp.h"

/* How long a link that is down, or a switch that is silent, is still reported. */
#define FORGET_AFTER_NS (NS_PER_HOUR * 24 * 7)

/* What a survey asks next about a port, in this order. */
enum exam_step {
	EXAM_DONE,
	EXAM_STATE,
	EXAM_FAR_NODE,
	EXAM_FAR_DESCRIPTION,
	EXAM_FAR_MODES,
	EXAM_FEC_MODE,
};

enum fec_mode {
	FEC_NOT_ASKED,
	FEC_REED_SOLOMON,
	FEC_OTHER,
};

struct fabric_port {
	struct fabric_node *node;
	/* Always mutual. It stays while the link is down, until either end is found elsewhere. */
	struct fabric_port *far;
	/* Its own, for a port that this poller reads. */
	struct port_counters *counters;
	/* No SMP goes through it until then, since the last got no answer. */
	uint64_t held_until_ns;
	/* 0 while the link is up. */
	uint64_t down_since_ns;
	struct smp_port info;
	/* The cycle in which its link last changed, or 0. */
	uint32_t changed_cycle;
	/* The surveys that last read its state, and that last found its far end. */
	uint32_t examined_survey;
	uint32_t linked_survey;
	enum exam_step step;
	enum fec_mode fec;
	uint8_t number;
	bool has_info;
	/* Something has happened since @info was read. */
	bool is_stale;
	/* It has had a link. */
	bool is_cabled;
	/* Its link has dropped since @far was found, so the cable may now lead elsewhere. */
	bool is_doubted;
	/* Its link is up, but the far end could not be identified. */
	bool is_unanswered;
	/* Its far end has been found on another port. */
	bool is_vacated;
	/* Its counters have been looked at for signs of a link before our time. */
	bool was_probed;
	/* Its state is to be read in this cycle, to see whether it has changed. */
	bool wants_glance;
};

/* What tells an M_Key's refusal from a loss. See caution.h. */
struct smp_record {
	uint64_t held_until_ns;
	uint32_t asked_cycle;
	uint32_t answered_cycle;
	/* Requests in a row that got no answer. */
	uint8_t strikes;
};

struct fabric_node {
	/* The key of the topology's tree. */
	struct smp_node identity;
	struct topology *topology;
	/* Unique among the switches, and an adapter's among all nodes. Its own, or NULL at first.
	 */
	char *name;
	char description[NODE_DESCRIPTION_SIZE];
	bool needs_description;
	bool is_forgotten;

	/* The rest is for switches, and for the node on which we run. */
	bool needs_lid;
	bool is_in_shard;
	uint16_t lid;
	unsigned int capabilities;
	uint64_t heard_ns;
	uint64_t lost_mads;
	/* The last cycle in which it lost some MADs but not all, or 0. */
	uint32_t lossy_cycle;
	struct smp_record smps;
	/* One block, and its own; NULL until it is first polled. */
	struct switch_poll *poll;

	/* A survey's. The route holds only in the survey that reached the node. */
	uint32_t planned_survey;
	uint32_t reached_survey;
	struct fabric_port *way_in;
	struct fabric_node *next_planned;
	struct fabric_port *examining;
	struct mad_target surveyor;
	struct mad_route route;

	/* By number, from 0. */
	struct fabric_port ports[];
};

/* Zeroed, it is empty. */
struct topology {
	void *by_guid;
	/* Its own. Positions change only in topology_prune(). */
	struct fabric_node **nodes;
	size_t count;
	size_t capacity;
	size_t port_count;
	/* The port from which MADs go out, or NULL. */
	struct fabric_port *origin;
	bool needs_names;

	/* The present cycle, from 1, and when it began. */
	uint32_t cycle;
	uint64_t now_ns;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare their first argument. */
#define for_each_node(node, topology)                                          \
	for (struct fabric_node **node##_at = (topology)->nodes, *node;        \
	     node##_at && node##_at < (topology)->nodes + (topology)->count && \
	     (node = *node##_at);                                              \
	     node##_at++)
/* Not a switch's port 0, which has no cable. */
#define for_each_node_port(port, owner)                     \
	for (struct fabric_port *port = (owner)->ports + 1; \
	     port <= (owner)->ports + (owner)->identity.port_count; port++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool node_is_switch(const struct fabric_node *node)
{
	return node->identity.type == SMP_SWITCH;
}

static inline bool port_is_up(const struct fabric_port *port)
{
	return port->has_info && port->info.state > PORT_DOWN;
}

#define LAST_AGE_TO_LOOK 64
/* 1, 2, 4 and so on cycles after something happened: when it is worth another look. */
static inline bool is_age_to_look_again(uint32_t age)
{
	return age && age <= LAST_AGE_TO_LOOK && (age & (age - 1)) == 0;
}

struct fabric_node *topology_find(const struct topology *topology, uint64_t guid);
/* With everything still to be asked. -ENOMEM, or -E2BIG at the limits on nodes and ports. */
int topology_add(struct topology *topology, const struct smp_node *identity,
		 struct fabric_node **added);
/* It loses its cables and its GUID at once, and is freed by topology_prune(). */
void topology_forget(struct fabric_node *node);
/* Drops what has been gone for long, and nodes to which no cable leads. Not during a run. */
void topology_prune(struct topology *topology,
		    void (*tell)(const struct fabric_node *dropped, const char *why));
void topology_release(struct topology *topology);

/* Any other cable of either port is gone. */
void ports_link(struct fabric_port *one, struct fabric_port *other);
/* It is no longer reported. */
void port_uncable(struct fabric_port *port);

/* These leave work for the next survey. Ports through which no SMP can go are passed over. */
void port_examine(struct fabric_port *port);
/* Its link has dropped or come up, which also ends any hold on what lies beyond. */
void port_note_change(struct fabric_port *port);
void node_examine(struct fabric_node *node);

/* What both ends have enabled; no lanes if that is not known. */
struct link_rate port_enabled_rate(const struct fabric_port *port);
/* Whether it runs below what this end has enabled, so that the far end's modes matter. */
bool port_may_be_degraded(const struct fabric_port *port);

/* Brings the names up to date, if anything has changed. -ENOMEM leaves some as they were. */
int topology_name_nodes(struct topology *topology, const struct node_names *map);
