/* SPDX-License-Identifier: MIT */
/*
 * Reads each switch by its LID: first its ports' counters, then whose that LID is, which lets the
 * counters into the totals, and last the state of a few ports. All switches take turns.
 */
#include <errno.h>

#include "caution.h"
#include "fabric.h"

#define TARGET_WINDOW 2
#define PMA_TIMEOUT_MS 500
#define PMA_RETRIES 2
/* Requests in a row without an answer, after which a switch is left for the next cycle. */
#define FAILURES_FROM_THE_START 2
#define FAILURES_LATER 4
/* So is one whose losses have cost this much time. */
#define PATIENCE_MS 3000

static bool is_read(const struct fabric_port *port)
{
	return port->node->is_in_shard &&
	       (port->is_cabled || (port->has_info && !port->was_probed));
}

static bool is_due(const struct fabric_port *port)
{
	return is_read(port) &&
	       (!port->counters || port->counters->done_cycle != port->node->topology->cycle);
}

static void enter(struct switch_poll *poll, enum poll_phase phase)
{
	poll->phase = phase;
	if (phase == POLL_CONFIRMING || phase == POLL_GLANCING)
		mad_engine_wake(fabric_of(poll->node)->engine, &poll->sma);
}

static void give_up(struct switch_poll *poll, enum silence silence)
{
	poll->silence = silence;
	poll->given_up_cycle = poll->node->topology->cycle;
	poll->has_capabilities = false;
	enter(poll, POLL_DONE);
}

/* It may have lost its links or its LID. Its neighbours can tell, and a directed route. */
static void look_for(struct fabric_node *node)
{
	node->needs_lid = true;
	for_each_node_port(port, node)
		if (port->far && node_is_switch(port->far->node))
			port_examine(port->far);
}

static bool is_time_to_look(const struct switch_poll *poll)
{
	uint32_t age = poll->node->topology->cycle - poll->pma_silent_cycle;

	return age % LAST_AGE_TO_LOOK == 0 || is_age_to_look_again(age);
}

/* A MAD for it would only raise the relay errors of the switch that has to drop it. */
static bool is_cut_off(struct fabric_node *node)
{
	for_each_node_port(port, node) {
		const struct fabric_port *far = port->far;

		if (far && port_is_up(far) &&
		    (node_is_switch(far->node) || far == node->topology->origin))
			return false;
	}
	return true;
}

static void fall_silent(struct switch_poll *poll, enum silence silence)
{
	if (!poll->pma_silent_cycle)
		poll->pma_silent_cycle = poll->node->topology->cycle;
	if (is_time_to_look(poll))
		look_for(poll->node);
	give_up(poll, silence);
}

static unsigned int offered(const struct switch_poll *poll, const struct fabric_port *port)
{
	const struct fabric *fabric = fabric_of(poll->node);
	unsigned int attributes = 0;

	if (fabric_wants(fabric, FABRIC_RCV_ERROR_CAUSES, PMA_RCV_ERROR_CAUSES))
		attributes |= ATTRIBUTE_BIT(PMA_RCV_ERROR_DETAILS);
	if (fabric_wants(fabric, FABRIC_DISCARD_CAUSES, PMA_DISCARD_CAUSES))
		attributes |= ATTRIBUTE_BIT(PMA_XMIT_DISCARD_DETAILS);
	if (port_has_fec(port))
		attributes |= ATTRIBUTE_BIT(PMA_EXTENDED_SPEEDS_COUNTERS);
	return attributes & ~poll->lacks;
}

static void plan_ports(struct switch_poll *poll)
{
	struct fabric_node *node = poll->node;
	unsigned int speeds_asked = 0;
	bool wants_ticks = device_has_known_tick(&node->identity) &&
			   fabric_wants(fabric_of(node), FABRIC_WAIT_SHARE, 1);

	for_each_node_port(port, node) {
		struct link_rate rate = port->info.rate;

		if (!is_due(port))
			continue;
		if (!port->counters)
			port->counters = allocate(sizeof(*port->counters));
		if (!port->counters)
			continue;
		port_counters_plan(port->counters, poll->capabilities);
		port->counters->wants_fec |= fabric_settings(fabric_of(node))->reads_all_fec;
		if (!wants_ticks || !rate.lanes || poll->tick_bytes[rate.speed] ||
		    speeds_asked & 1U << rate.speed)
			continue;
		speeds_asked |= 1U << rate.speed;
		port->counters->wanted |= ATTRIBUTE_BIT(PMA_SAMPLES_CONTROL);
	}
}

static bool has_cost_too_much(const struct switch_poll *poll)
{
	return poll->lost * PMA_TIMEOUT_MS / TARGET_WINDOW >= PATIENCE_MS &&
	       clock_monotonic_ns() - fabric_of(poll->node)->poll_began_ns >=
		       PATIENCE_MS * NS_PER_MS;
}

/* A port has one request in flight, so that its narrow registers are read before its wide ones. */
static bool ask_for_counters(struct switch_poll *poll, struct mad_request *request)
{
	unsigned int count = poll->node->identity.port_count;

	for (unsigned int turn = poll->passed; turn < count; turn++) {
		struct fabric_port *port = &poll->node->ports[1 + (poll->first + turn) % count];
		struct port_counters *counters = port->counters;

		if (counters && counters->is_asking)
			continue;
		if (counters)
			counters->wanted &= (uint16_t)~poll->lacks;
		if (!counters || !counters->wanted) {
			poll->passed += turn == poll->passed;
			continue;
		}
		counters->is_asking = true;
		request->attribute = (enum mad_attribute)__builtin_ctz(counters->wanted);
		request->port = port->number;
		return true;
	}
	return false;
}

static bool next_pma_request(struct mad_target *target, struct mad_request *request)
{
	struct switch_poll *poll = container_of(target, struct switch_poll, pma);
	bool is_too_dear;

	if (poll->phase != POLL_READING)
		return false;
	request->timeout_ms = PMA_TIMEOUT_MS;
	request->retries = poll->pma_silent_cycle ? 0 : PMA_RETRIES;
	if (!poll->has_capabilities) {
		request->attribute = PMA_CLASS_PORT_INFO;
		return target->in_flight == 0;
	}
	is_too_dear = has_cost_too_much(poll);
	if (!is_too_dear && ask_for_counters(poll, request))
		return true;
	if (target->in_flight)
		return false;
	if (is_too_dear) {
		poll->given_up_cycle = poll->node->topology->cycle;
		poll->first =
			(poll->first + poll->passed) % MAX_OF(poll->node->identity.port_count, 1U);
	}
	enter(poll, POLL_CONFIRMING);
	return false;
}

static void take_capabilities(struct switch_poll *poll, const struct mad_reply *reply)
{
	struct fabric_node *node = poll->node;

	if (reply->status) {
		fall_silent(poll,
			    reply->status == -EREMOTEIO ? SILENCE_ERROR_STATUS : SILENCE_NO_ANSWER);
		return;
	}
	/* It was no M_Key that kept it from answering, and anything may have happened meanwhile. */
	if (poll->pma_silent_cycle) {
		if (node->smps.strikes)
			node->smps = (struct smp_record){ 0 };
		node_examine(node);
		for_each_node_port(port, node)
			port->is_stale = true;
	}
	poll->pma_silent_cycle = 0;
	if (!node_may_be_asked(node)) {
		give_up(poll, SILENCE_LID_UNCONFIRMED);
		return;
	}
	poll->capabilities = pma_parse_capabilities(reply->data);
	poll->has_capabilities = true;
	plan_ports(poll);
}

/* Some agents answer nothing at all when they lack an attribute, so that is no loss. */
static void note_optional(struct switch_poll *poll, struct fabric_port *port,
			  enum mad_attribute attribute, const struct mad_reply *reply)
{
	if (reply->status == 0)
		poll->offers |= ATTRIBUTE_BIT(attribute);
	else if (!(poll->offers & ATTRIBUTE_BIT(attribute)))
		poll->lacks |= ATTRIBUTE_BIT(attribute);
	if (reply->status == -EREMOTEIO && attribute == PMA_EXTENDED_SPEEDS_COUNTERS)
		port->fec = FEC_OTHER;
	if (reply->status == 0 && attribute == PMA_SAMPLES_CONTROL)
		poll->tick_bytes[port->info.rate.speed] = pma_parse_tick_bytes(reply->data);
}

static void note_losses(struct switch_poll *poll, const struct mad_reply *reply)
{
	struct fabric_node *node = poll->node;
	bool is_answered = reply->status == 0 || reply->status == -EREMOTEIO;

	node->lost_mads += reply->lost;
	poll->lost += reply->lost;
	poll->answers += is_answered;
	poll->failures = is_answered ? 0 : poll->failures + 1;
	if (is_answered && poll->lost)
		node->lossy_cycle = node->topology->cycle;
}

static void take_pma_reply(struct mad_target *target, const struct mad_request *request,
			   const struct mad_reply *reply)
{
	struct switch_poll *poll = container_of(target, struct switch_poll, pma);
	struct fabric_port *port = &poll->node->ports[request->port];
	enum mad_attribute attribute = request->attribute;
	bool is_basic = attribute_is_basic(attribute);

	if (attribute != PMA_CLASS_PORT_INFO && !is_basic)
		note_optional(poll, port, attribute, reply);
	if (!(poll->lacks & ATTRIBUTE_BIT(attribute)))
		note_losses(poll, reply);
	if (attribute == PMA_CLASS_PORT_INFO) {
		take_capabilities(poll, reply);
		return;
	}
	port->counters->is_asking = false;
	port_counters_take(port->counters, attribute, reply, poll->capabilities,
			   offered(poll, port));
	if (is_basic && reply->status == -EREMOTEIO)
		port->counters->done_cycle = poll->node->topology->cycle;
	fabric_of(poll->node)->progress.done += !port->counters->wanted;
	if (poll->phase == POLL_READING &&
	    poll->failures >= (poll->answers ? FAILURES_LATER : FAILURES_FROM_THE_START))
		fall_silent(poll, SILENCE_NO_ANSWER);
}

static void commit_port(struct switch_poll *poll, struct fabric_port *port)
{
	struct fabric *fabric = fabric_of(poll->node);
	unsigned int news = port_counters_commit(port->counters, fabric->series.descriptions,
						 poll->capabilities, fabric->topology.cycle);

	poll->read_cycle = fabric->topology.cycle;
	/* A port that is down from the start has had a cable if it has lost a link. */
	port->is_cabled |= remote_total(&port->counters->totals, PMA_LINK_DOWNED) != 0;
	if (!port->is_cabled) {
		port_uncable(port);
		return;
	}
	if (news & NEWS_LINK_DROPPED) {
		port_note_change(port);
	} else if (news & NEWS_RESTARTED || (news & NEWS_RECEIVED && !port_is_up(port))) {
		port->is_stale = true;
		port->fec = FEC_NOT_ASKED;
		port_examine(port);
	}
	/* It may have restarted with other firmware. */
	if (news & NEWS_RESTARTED)
		poll->has_capabilities = false;
}

/* What it said is another switch's. And when one LID has moved, so may all. */
static void doubt_lids(struct switch_poll *poll)
{
	poll->node->lid = 0;
	poll->node->smps.asked_cycle = 0;
	poll->offers = poll->lacks = 0;
	for (size_t speed = 0; speed < LANE_SPEED_COUNT; speed++)
		poll->tick_bytes[speed] = 0;
	give_up(poll, SILENCE_LID_UNCONFIRMED);
	if (poll->node->needs_lid)
		return;
	for_each_node(node, poll->node->topology)
		node->needs_lid = node_is_switch(node);
}

static void take_owner(struct switch_poll *poll, const struct mad_reply *reply)
{
	struct fabric_node *node = poll->node;
	struct smp_node owner = { 0 };

	if (reply->data &&
	    (!smp_parse_node(reply->data, &owner) || owner.guid != node->identity.guid)) {
		doubt_lids(poll);
		return;
	}
	if (reply->data && owner.port_count != node->identity.port_count) {
		node->smps.asked_cycle = 0;
		look_for(node);
		give_up(poll, SILENCE_LID_UNCONFIRMED);
		return;
	}
	fabric_note_smp(node, reply);
	if (reply->status) {
		node->needs_lid = true;
		give_up(poll, SILENCE_LID_UNCONFIRMED);
		return;
	}
	for_each_node_port(port, node)
		if (is_due(port) && port->counters && port_counters_are_whole(port->counters))
			commit_port(poll, port);
	poll->silence = poll->lost ? SILENCE_NO_ANSWER : SILENCE_ERROR_STATUS;
	enter(poll, POLL_GLANCING);
}

/* Only a hint: in another shard, the LID may be another switch's by now. */
static void take_glance(struct fabric_port *port, const struct mad_reply *reply)
{
	struct fabric_node *node = port->node;
	struct smp_port info;

	fabric_note_smp(node, reply);
	if (reply->status) {
		node->needs_lid |= reply->status != -EREMOTEIO;
		enter(node->poll, POLL_DONE);
		return;
	}
	smp_parse_port(reply->data, node->capabilities, &info);
	if (info.state != port->info.state ||
	    link_bits_per_second(info.rate) != link_bits_per_second(port->info.rate) ||
	    port->is_stale)
		port_examine(port);
	else if (node->is_in_shard)
		port->info = info;
}

static bool next_smp_request(struct mad_target *target, struct mad_request *request)
{
	struct switch_poll *poll = container_of(target, struct switch_poll, sma);
	struct fabric_node *node = poll->node;

	if (target->in_flight || poll->phase == POLL_DONE)
		return false;
	if (!node_may_be_asked(node)) {
		give_up(poll, SILENCE_LID_UNCONFIRMED);
		return false;
	}
	request->lid = poll->pma.lid;
	request->attribute = poll->phase == POLL_CONFIRMING ? SMP_NODE_INFO : SMP_PORT_INFO;
	for_each_node_port(port, node)
		if (poll->phase == POLL_GLANCING && !request->port && port->wants_glance)
			request->port = port->number;
	if (poll->phase == POLL_GLANCING && !request->port)
		return false;
	node->ports[request->port].wants_glance = false;
	node_ask(node, request);
	return true;
}

static void take_smp_reply(struct mad_target *target, const struct mad_request *request,
			   const struct mad_reply *reply)
{
	struct switch_poll *poll = container_of(target, struct switch_poll, sma);

	if (request->attribute == SMP_NODE_INFO)
		take_owner(poll, reply);
	else
		take_glance(&poll->node->ports[request->port], reply);
}

static struct switch_poll *poll_of(struct fabric_node *node)
{
	if (node->poll)
		return node->poll;
	node->poll = allocate(sizeof(*node->poll));
	if (node->poll)
		*node->poll = (struct switch_poll){
			.node = node,
			.pma = { .class = MAD_PMA,
				 .next = next_pma_request,
				 .answered = take_pma_reply },
			.sma = { .class = MAD_SMP,
				 .next = next_smp_request,
				 .answered = take_smp_reply },
		};
	return node->poll;
}

static void begin(struct fabric *fabric, struct switch_poll *poll)
{
	struct fabric_node *node = poll->node;
	bool wants_glance = false;
	size_t due = 0;

	if (poll->given_up_cycle == fabric->topology.cycle && poll->pma.lid == node->lid)
		return;
	for_each_node_port(port, node) {
		due += is_due(port);
		wants_glance |= port->wants_glance;
		if (port->counters) {
			port->counters->wanted = port->counters->answered = 0;
			port->counters->is_asking = false;
		}
	}
	mad_target_set_lid(&poll->pma, node->lid);
	poll->passed = poll->failures = poll->answers = poll->lost = 0;
	if (!node->is_in_shard && node->lid)
		poll->pma_silent_cycle = 0;
	if (!node->lid) {
		fall_silent(poll, SILENCE_NO_LID);
	} else if (due && poll->pma_silent_cycle && !is_time_to_look(poll) && is_cut_off(node)) {
		give_up(poll, SILENCE_NO_ANSWER);
	} else if (due) {
		fabric->progress.total += due;
		poll->has_capabilities &= node_may_be_asked(node);
		if (poll->has_capabilities)
			plan_ports(poll);
		enter(poll, POLL_READING);
		mad_engine_wake(fabric->engine, &poll->pma);
	} else if (wants_glance) {
		enter(poll, POLL_GLANCING);
	}
}

int poll_run(struct fabric *fabric)
{
	fabric->progress = (struct progress){ .what = "ports read" };
	fabric->poll_began_ns = clock_monotonic_ns();
	/* Those that are silent come last, so that their timeouts fill the window for no other. */
	for (int is_silent = 0; is_silent <= 1; is_silent++) {
		for_each_node(node, &fabric->topology) {
			struct switch_poll *poll =
				node_is_switch(node) && !node->is_forgotten ? poll_of(node) : NULL;

			if (poll && !!poll->pma_silent_cycle == is_silent)
				begin(fabric, poll);
		}
	}
	return fabric_run(fabric, TARGET_WINDOW);
}
