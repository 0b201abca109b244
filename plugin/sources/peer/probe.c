/* SPDX-License-Identifier: MIT */
#include "probe.h"

#include <errno.h>

#include "port_status.h"

#define PORT_INFO_LOCAL_PORT 28

enum hops {
	OWN_NODE,
	FAR_NODE,
};

static bool keeps_going(void *arg)
{
	const struct probe *probe = arg;

	return !atomic_load(probe->is_closing);
}

/* Nothing is sent again: an M_Key refuses by silence, and the next turn is a PMA's next try. */
static int get(struct probe *probe, struct mad_target *target, struct mad_request request,
	       struct mad_reply *reply)
{
	const struct mad_limits limits = { { 1, 1 }, 1, .keeps_going = keeps_going, .arg = probe };

	request.timeout_ms = probe->timeouts_ms[mad_class_of(request.attribute)];
	return mad_engine_get(probe->engine, &limits, target, &request, reply);
}

static int get_smp(struct probe *probe, enum hops hops, enum mad_attribute attribute, uint8_t port,
		   struct mad_reply *reply)
{
	struct mad_request request = { attribute, port,
				       .route = { (uint8_t)hops, { (uint8_t)probe->port } } };

	return get(probe, &(struct mad_target){ 0 }, request, reply);
}

static int read_own_port(struct probe *probe, struct smp_port *port)
{
	struct mad_reply reply;
	int status = get_smp(probe, OWN_NODE, SMP_PORT_INFO, (uint8_t)probe->port, &reply);

	/* The kernel fails the send if the driver does not answer, which is how qib refuses a key.
	 */
	probe->was_refused_here = status == -ETIMEDOUT || status == -EINVAL;
	if (status)
		return probe->was_refused_here ? -SMP_REFUSED : status;
	smp_parse_port(reply.data, smp_parse_capabilities(reply.data), port);
	return port->physical_state == PHYSICAL_STATE_LINK_UP && port->state > PORT_DOWN
		       ? 0
		       : -LINK_NOT_UP;
}

/* Only for a link that was up a moment ago. Silence is a refusal unless it has gone down since. */
static int ask_far_node(struct probe *probe, enum mad_attribute attribute, uint8_t port,
			struct mad_reply *reply)
{
	int status = get_smp(probe, FAR_NODE, attribute, port, reply);
	struct smp_port own;

	if (status != -ETIMEDOUT)
		return status;
	return read_own_port(probe, &own) == -LINK_NOT_UP ? -LINK_NOT_UP : -SMP_REFUSED;
}

/* The port that has the LID and the capabilities. */
static uint8_t end_port_of(const struct smp_node *node)
{
	return node->type == SMP_SWITCH ? 0 : node->entry_port;
}

static int read_far_port(struct probe *probe, const struct smp_port *own, struct far_end *found)
{
	struct mad_reply reply;
	unsigned int capabilities;
	struct smp_port far;
	int status = ask_far_node(probe, SMP_PORT_INFO, end_port_of(&found->node), &reply);

	if (status)
		return status;
	capabilities = smp_parse_capabilities(reply.data);
	smp_parse_port(reply.data, capabilities, &far);
	found->lid = far.lid;
	if (found->node.type == SMP_SWITCH) {
		status = ask_far_node(probe, SMP_PORT_INFO, found->node.entry_port, &reply);
		if (status)
			return status;
		smp_parse_port(reply.data, capabilities, &far);
	}
	found->rate = own->rate;
	found->enabled = link_best_rate(own->enabled, far.enabled);
	found->supported = link_best_rate(own->supported, far.supported);
	return 0;
}

static int read_far_end(struct probe *probe, struct far_end *found)
{
	struct mad_reply reply;
	struct smp_port own;
	int status = read_own_port(probe, &own);

	if (status == 0)
		status = ask_far_node(probe, SMP_NODE_INFO, 0, &reply);
	if (status)
		return status;
	if (!smp_parse_node(reply.data, &found->node) || !found->node.entry_port)
		return -EBADMSG;
	status = ask_far_node(probe, SMP_NODE_DESCRIPTION, 0, &reply);
	if (status)
		return status;
	smp_parse_description(reply.data, found->description);
	return read_far_port(probe, &own, found);
}

void probe_close(struct probe *probe)
{
	mad_engine_close(probe->engine);
	probe->engine = NULL;
	probe->is_identified = false;
}

/* Anew each time, as the subnet manager may have moved the P_Key. */
static int open_port(struct probe *probe)
{
	struct mad_origin origin;
	int status = mad_origin_find(&origin, probe->device, probe->port);

	probe_close(probe);
	probe->has_opened = true;
	return status ? status : mad_engine_open(&probe->engine, &origin, MAD_BOTH_CLASSES);
}

static int identify(struct probe *probe)
{
	const struct smp_node *known = &probe->far_end.node;
	struct far_end found = { 0 };
	int status = open_port(probe);

	if (status == 0)
		status = read_far_end(probe, &found);
	if (status)
		return status;
	if (found.node.guid != known->guid || found.node.entry_port != known->entry_port) {
		probe->totals = (struct remote_totals){ 0 };
		probe->continuity = (struct continuity){ 0 };
		probe->pma = (struct mad_target){ .class = MAD_PMA };
		probe->has_pma_answered = false;
		probe->generation++;
	}
	probe->far_end = found;
	/* It may have restarted with other firmware. */
	probe->knows_capabilities = false;
	probe->is_identified = probe->has_identified = true;
	return 0;
}

/* One SMP tells whether the LID and the port that were asked about are those on our cable. */
static int confirm(struct probe *probe)
{
	const struct far_end *known = &probe->far_end;
	struct mad_reply reply;
	struct smp_port far;
	int status = ask_far_node(probe, SMP_PORT_INFO, end_port_of(&known->node), &reply);

	/* Another node may not have such a port. */
	if (status)
		return status == -EREMOTEIO ? -ESTALE : status;
	smp_parse_port(reply.data, 0, &far);
	return far.lid == known->lid && reply.data[PORT_INFO_LOCAL_PORT] == known->node.entry_port
		       ? 0
		       : -ESTALE;
}

static int get_pma(struct probe *probe, enum mad_attribute attribute, struct mad_reply *reply)
{
	struct mad_request request = { attribute, .port = probe->far_end.node.entry_port };

	return get(probe, &probe->pma, request, reply);
}

static int read_pma(struct probe *probe, struct pma_reading *reading)
{
	enum mad_attribute attributes[2];
	struct mad_reply reply;
	size_t count;
	int status;

	mad_target_set_lid(&probe->pma, probe->far_end.lid);
	if (!probe->pma.lid || probe->pma.lid > LAST_UNICAST_LID)
		return -EADDRNOTAVAIL;
	if (!probe->knows_capabilities) {
		status = get_pma(probe, PMA_CLASS_PORT_INFO, &reply);
		if (status)
			return status;
		probe->capabilities = pma_parse_capabilities(reply.data);
		probe->knows_capabilities = probe->has_pma_answered = true;
	}
	count = remote_totals_plan(&probe->totals, probe->capabilities, attributes);
	probe->asked_ns = clock_monotonic_ns();
	for (size_t i = 0; i < count; i++) {
		status = get_pma(probe, attributes[i], &reply);
		if (status)
			return status;
		remote_totals_parse(attributes[i], reply.data, probe->capabilities, reading);
		reading->answered_ns = reply.answered_ns;
	}
	return 0;
}

/* -ESTALE if the far end has to be identified again, and nothing was counted. */
static int read_counters(struct probe *probe, const struct pma_description descriptions[])
{
	bool had_failed = probe->pma_status;
	struct pma_reading reading = { 0 };
	struct smp_port own;
	int status = 0;

	probe->pma_status = read_pma(probe, &reading);
	if (probe->pma_status == -ENODEV || probe->pma_status == -EINTR)
		return probe->pma_status;
	/* That is no chance loss: the LID may now be nobody's, or another kind of agent's. */
	if (probe->pma_status && had_failed && !probe->has_identified) {
		status = read_own_port(probe, &own);
		return status ? status : confirm(probe);
	}
	if (probe->pma_status)
		return 0;
	if (!probe->has_identified && continuity_link_dropped(&probe->continuity, &reading))
		return -ESTALE;
	if (!probe->has_identified && !continuity_holds(&probe->continuity, &reading))
		status = confirm(probe);
	if (status)
		return status;
	continuity_take(&probe->continuity, &reading);
	remote_totals_record(&probe->totals, descriptions, probe->capabilities, &reading);
	return 0;
}

int probe_run(struct probe *probe, const struct pma_description descriptions[])
{
	int status = -ESTALE;

	probe->has_opened = probe->has_identified = false;
	if (probe->is_identified)
		status = probe->reads_counters ? read_counters(probe, descriptions) : 0;
	if (status == -ESTALE) {
		status = identify(probe);
		if (status == 0 && probe->reads_counters)
			status = read_counters(probe, descriptions);
	}
	if (status)
		probe_close(probe);
	return status;
}
