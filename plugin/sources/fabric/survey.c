/* SPDX-License-Identifier: MIT */
/*
 * A survey goes out from our own port along directed routes, but only towards what is still to be
 * asked. It checks each cable on the way, so that no answer comes from another node than was meant.
 * A walk of the whole fabric is a survey with everything to be asked.
 */
#include <errno.h>
#include <string.h>

#include "caution.h"
#include "fabric.h"

/* A survey that finds its way cut is followed by one that goes round. */
#define MAX_SURVEYS 8
/* With so many first tries unanswered, and most of them, the nodes are taken to have keys. */
#define FAILED_TRIES_TO_STOP 8

static void wake(struct fabric_node *node)
{
	mad_engine_wake(fabric_of(node)->engine, &node->surveyor);
}

/* Whether a switch that has answered before is known to be at the far end. */
static bool leads_to_known_switch(const struct fabric_port *port)
{
	return port->far && node_is_switch(port->far->node) && !port->is_doubted;
}

static bool is_held(const struct fabric_port *port)
{
	return port->node->topology->now_ns < port->held_until_ns;
}

static void hold(struct fabric_port *port)
{
	port->is_unanswered = true;
	port->held_until_ns = port->node->topology->now_ns + HOLD_NS;
}

static bool suspects_keys(const struct fabric *fabric)
{
	return fabric->failed_first_tries >= FAILED_TRIES_TO_STOP &&
	       2 * fabric->failed_first_tries > fabric->first_tries;
}

static bool ask_far_node(struct fabric_port *port, struct mad_request *request)
{
	struct fabric *fabric = fabric_of(port->node);

	if (port->linked_survey == fabric->survey || is_held(port))
		return false;
	if (!mad_route_extend(&request->route, port->number)) {
		visit_log(fabric->visit, SEVERITY_WARNING,
			  "fabric: what lies beyond %s port %u is not read: the limit is %d hops",
			  node_title(port->node), port->number, MAD_MAX_HOPS);
		hold(port);
		return false;
	}
	request->attribute = SMP_NODE_INFO;
	if (leads_to_known_switch(port)) {
		if (!node_may_be_asked(port->far->node))
			return false;
		node_ask(port->far->node, request);
	} else if (suspects_keys(fabric)) {
		hold(port);
		return false;
	}
	return true;
}

/* An adapter is asked through the switch's port, once it has answered there. */
static bool ask_adapter(const struct fabric_port *port, struct mad_request *request)
{
	if (!port->far || node_is_switch(port->far->node) ||
	    port->linked_survey != fabric_of(port->node)->survey)
		return false;
	if (port->step == EXAM_FAR_MODES &&
	    !(port->node->is_in_shard && port_may_be_degraded(port)))
		return false;
	request->attribute = port->step == EXAM_FAR_MODES ? SMP_PORT_INFO : SMP_NODE_DESCRIPTION;
	request->port = port->far->number;
	request->retries = SMP_RETRIES;
	return mad_route_extend(&request->route, port->number);
}

static bool needs_fec_mode(struct fabric_port *port)
{
	const struct fabric_node *node = port->node;

	/* Both ends of a link use the same. */
	if (port->fec == FEC_NOT_ASKED && leads_to_known_switch(port) && !port->far->is_stale)
		port->fec = port->far->fec;
	return port->fec == FEC_NOT_ASKED && node->is_in_shard &&
	       node->capabilities & SMP_HAS_PORT_INFO_EXTENDED &&
	       port->info.rate.speed >= SPEED_FDR &&
	       fabric_wants(fabric_of(node), FABRIC_FEC, PMA_FEC_COUNT);
}

/* False if the port's present step needs no request. */
static bool ask_about_port(struct fabric_port *port, struct mad_request *request)
{
	*request = (struct mad_request){ .route = port->node->route,
					 .port = port->number,
					 .timeout_ms = SMP_TIMEOUT_MS };
	if (port->step == EXAM_FAR_NODE)
		return ask_far_node(port, request);
	if (port->step == EXAM_FAR_DESCRIPTION || port->step == EXAM_FAR_MODES)
		return ask_adapter(port, request);
	if (port->step == EXAM_FEC_MODE && !needs_fec_mode(port))
		return false;
	request->attribute = port->step == EXAM_STATE ? SMP_PORT_INFO : SMP_PORT_INFO_EXTENDED;
	node_ask(port->node, request);
	return true;
}

static enum exam_step step_after(enum exam_step step)
{
	return step == EXAM_FEC_MODE ? EXAM_DONE : step + 1;
}

static bool next_request(struct mad_target *target, struct mad_request *request)
{
	struct fabric_node *node = container_of(target, struct fabric_node, surveyor);

	if (!node_may_be_asked(node))
		return false;
	node->examining = NULL;
	if (node->needs_lid || node->needs_description) {
		request->attribute = node->needs_lid ? SMP_PORT_INFO : SMP_NODE_DESCRIPTION;
		request->route = node->route;
		node_ask(node, request);
		return true;
	}
	for_each_node_port(port, node) {
		for (; port->step != EXAM_DONE; port->step = step_after(port->step)) {
			node->examining = port;
			if (ask_about_port(port, request))
				return true;
		}
	}
	return false;
}

static void take_description(struct fabric_node *node, const uint8_t *data)
{
	char description[NODE_DESCRIPTION_SIZE];

	smp_parse_description(data, description);
	node->topology->needs_names |= strcmp(description, node->description) != 0;
	text_copy(node->description, sizeof(node->description), description);
}

/* Returns whether the node has told what was asked. */
static bool take_own_reply(struct fabric_node *node, const struct mad_reply *reply)
{
	fabric_note_smp(node, reply);
	return reply->status == 0 || reply->status == -EREMOTEIO;
}

static void take_lid(struct fabric_node *node, const struct mad_reply *reply)
{
	struct smp_port info;

	/* Without the capabilities, its ports' speeds cannot be told. It is tried in the next
	 * cycle. */
	if (reply->status) {
		node->smps.answered_cycle = 0;
		return;
	}
	node->capabilities = smp_parse_capabilities(reply->data);
	smp_parse_port(reply->data, node->capabilities, &info);
	node->lid = info.lid <= LAST_UNICAST_LID ? info.lid : 0;
	node->needs_lid = false;
}

static void take_info(struct fabric_port *port, const uint8_t *data)
{
	const struct fabric_node *node = port->node;

	smp_parse_port(data,
		       node_is_switch(node) ? node->capabilities : smp_parse_capabilities(data),
		       &port->info);
	port->has_info = true;
	port->is_stale = false;
}

static void take_state(struct fabric_port *port, const uint8_t *data)
{
	const struct topology *topology = port->node->topology;
	bool had_info = port->has_info, was_up = port_is_up(port);

	take_info(port, data);
	port->examined_survey = fabric_of(port->node)->survey;
	if (had_info && was_up != port_is_up(port)) {
		port_note_change(port);
		port->is_stale = false;
		if (port->far && port_is_up(port->far) != port_is_up(port))
			port_note_change(port->far);
	}
	if (port_is_up(port)) {
		/* The subnet manager is about to activate it. */
		if (!had_info && !port_state_is_active(port->info.state))
			port->changed_cycle = topology->cycle;
		port->is_cabled = true;
		port->down_since_ns = 0;
		port->step = EXAM_FAR_NODE;
		return;
	}
	if (!port->down_since_ns)
		port->down_since_ns = topology->now_ns;
	if (port->is_vacated)
		port_uncable(port);
	port->is_unanswered = false;
	port->step = EXAM_DONE;
}

static void take_reply(struct mad_target *target, const struct mad_request *request,
		       const struct mad_reply *reply);

static void reach(struct fabric_node *node, const struct mad_route *route)
{
	struct fabric *fabric = fabric_of(node);

	if (node->reached_survey != fabric->survey) {
		node->reached_survey = fabric->survey;
		node->route = *route;
		node->surveyor.next = next_request;
		node->surveyor.answered = take_reply;
	}
	wake(node);
}

/* SplitMix64's finalizer: the GUIDs of one delivery differ in few bits, and in even steps. */
static uint64_t shard_of(uint64_t guid, uint64_t count)
{
	guid = (guid ^ guid >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	guid = (guid ^ guid >> 27) * UINT64_C(0x94d049bb133111eb);
	return (guid ^ guid >> 31) % count;
}

int survey_meet(struct fabric *fabric, const struct smp_node *identity, struct fabric_node **node)
{
	const struct fabric_settings *settings = fabric_settings(fabric);
	struct fabric_node *known = topology_find(&fabric->topology, identity->guid);
	int status;

	*node = known;
	if (known && known->identity.type == identity->type &&
	    known->identity.port_count == identity->port_count)
		return 0;
	if (known && known->heard_ns == fabric->topology.now_ns)
		return -EEXIST;
	/* A switch whose ports have been split numbers them anew. */
	if (known)
		topology_forget(known);
	status = topology_add(&fabric->topology, identity, node);
	if (status == 0)
		(*node)->is_in_shard = node_is_switch(*node) &&
				       shard_of(identity->guid, MAX_OF(settings->shard_count, 1)) ==
					       settings->shard_index;
	return status;
}

static int link_to(struct fabric_port *port, const struct mad_request *request,
		   const struct mad_reply *reply)
{
	struct fabric *fabric = fabric_of(port->node);
	struct smp_node identity;
	struct fabric_node *node;
	struct fabric_port *far;
	int status;

	if (!smp_parse_node(reply->data, &identity) || identity.entry_port == 0)
		return -EBADMSG;
	status = survey_meet(fabric, &identity, &node);
	if (status)
		return status;
	far = &node->ports[identity.entry_port];
	if (far->linked_survey == fabric->survey && far->far != port)
		return -EEXIST;
	ports_link(port, far);
	port->linked_survey = far->linked_survey = fabric->survey;
	fabric_note_smp(node, reply);
	if (!node_is_switch(node)) {
		far->has_info &= far == fabric->topology.origin;
		return 0;
	}
	if (far->examined_survey != fabric->survey && far->step == EXAM_DONE)
		port_examine(far);
	reach(node, &request->route);
	return 0;
}

static void give_up_link(struct fabric_port *port, int status)
{
	struct fabric *fabric = fabric_of(port->node);
	const char *why = "gives no valid NodeInfo";

	if (status == -ETIMEDOUT)
		why = "does not answer, as when an M_Key refuses";
	else if (status == -EEXIST)
		why = "has the GUID of another node";
	else if (status == -ENOMEM)
		why = "cannot be kept for lack of memory";
	hold(port);
	if (status != -E2BIG)
		visit_log(
			fabric->visit, SEVERITY_WARNING,
			"fabric: the node on %s port %u %s; it is not asked there for %d hours, or until the link changes",
			node_title(port->node), port->number, why, HOLD_HOURS);
	else if (!fabric->is_told_of_limit)
		visit_log(fabric->visit, SEVERITY_WARNING,
			  "fabric: some nodes are not read: the limits are %d nodes and %d ports",
			  MAX_FABRIC_NODES, MAX_FABRIC_PORTS);
	fabric->is_told_of_limit |= status == -E2BIG;
}

static void take_far_node(struct fabric_port *port, const struct mad_request *request,
			  const struct mad_reply *reply)
{
	struct fabric *fabric = fabric_of(port->node);
	bool was_known = leads_to_known_switch(port), suspected = suspects_keys(fabric);
	int status = reply->status ? reply->status : link_to(port, request, reply);

	if (was_known && status == -ETIMEDOUT) {
		fabric_note_smp(port->far->node, reply);
		port->far->node->needs_lid = true;
		return;
	}
	fabric->first_tries += !was_known;
	fabric->failed_first_tries += status == -ETIMEDOUT;
	if (status)
		give_up_link(port, status);
	if (!suspected && suspects_keys(fabric))
		visit_log(
			fabric->visit, SEVERITY_WARNING,
			"fabric: most nodes do not answer, so further ones are not tried; a fabric that needs an M_Key is not supported");
}

static void take_reply(struct mad_target *target, const struct mad_request *request,
		       const struct mad_reply *reply)
{
	struct fabric_node *node = container_of(target, struct fabric_node, surveyor);
	struct fabric_port *port = node->examining;
	bool is_own = request->route.hops == node->route.hops;

	if (is_own && !take_own_reply(node, reply))
		return;
	if (!port && request->attribute == SMP_PORT_INFO) {
		take_lid(node, reply);
		return;
	}
	if (!port) {
		node->needs_description = false;
		if (reply->data)
			take_description(node, reply->data);
		return;
	}
	/* An answer from elsewhere may have sent the port back to its first step meanwhile. */
	if (port->step != EXAM_STATE)
		port->step = step_after(port->step);
	if (request->attribute == SMP_NODE_INFO) {
		take_far_node(port, request, reply);
	} else if (request->attribute == SMP_PORT_INFO_EXTENDED) {
		port->fec = reply->data && smp_parse_uses_rs_fec(reply->data) ? FEC_REED_SOLOMON
									      : FEC_OTHER;
	} else if (is_own && reply->data) {
		take_state(port, reply->data);
	} else if (is_own) {
		port->is_stale = true;
		port->step = EXAM_DONE;
	} else if (reply->data && port->far && request->attribute == SMP_PORT_INFO) {
		take_info(port->far, reply->data);
	} else if (reply->data && port->far) {
		take_description(port->far->node, reply->data);
	}
}

static bool has_questions(struct fabric_node *node)
{
	bool has = node->needs_lid || node->needs_description;

	for_each_node_port(port, node) {
		if (port->step == EXAM_DONE)
			continue;
		/* What an earlier survey found of it may no longer hold. */
		port->step = EXAM_STATE;
		has = true;
	}
	return has;
}

static bool is_passable(const struct fabric_port *port)
{
	return port_is_up(port) && port->far && node_is_switch(port->far->node) && !is_held(port) &&
	       !(port->is_stale && port->step == EXAM_DONE) && node_may_be_asked(port->far->node);
}

/* Marks the shortest known way to each node that is to be asked. Returns whether there is any. */
static bool plan_ways(struct fabric *fabric)
{
	struct fabric_port *origin = fabric->topology.origin;
	struct fabric_node *last = origin->node;
	bool has_work = false;

	if (!node_may_be_asked(last))
		return false;
	last->planned_survey = ++fabric->survey;
	last->way_in = NULL;
	last->next_planned = NULL;
	for (struct fabric_node *node = last; node; node = node->next_planned) {
		if (has_questions(node)) {
			has_work = true;
			for (struct fabric_port *way = node->way_in; way; way = way->node->way_in)
				port_examine(way);
		}
		for_each_node_port(port, node) {
			if (!(node_is_switch(node) || port == origin) || !is_passable(port) ||
			    port->far->node->planned_survey == fabric->survey)
				continue;
			last = last->next_planned = port->far->node;
			last->planned_survey = fabric->survey;
			last->way_in = port;
			last->next_planned = NULL;
		}
	}
	return has_work;
}

int survey_run(struct fabric *fabric)
{
	int status = 0;

	for (int surveys = 0; status == 0 && surveys < MAX_SURVEYS && plan_ways(fabric);
	     surveys++) {
		fabric->progress = (struct progress){ .what = "nodes found" };
		reach(fabric->topology.origin->node, &(struct mad_route){ 0 });
		status = fabric_run(fabric, 1);
	}
	return status;
}
