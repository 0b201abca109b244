/* SPDX-License-Identifier: MIT */
/* One reading of the fabric, from our own port outwards. */
#include <errno.h>

#include "caution.h"
#include "fabric.h"

/* SMPs have no flow control, and the subnet manager's share their lane. OpenSM also keeps to 4. */
#define SMP_WINDOW 4
#define WALK_EVERY_NS NS_PER_HOUR

static const char refused[] =
	"its own port does not answer SMPs, as when an M_Key refuses them; a fabric that needs a key is not supported, and the next try is in 6 hours";
static const char first_hop_refused[] =
	"the node at the far end of its port does not answer SMPs, as when an M_Key refuses them; a fabric that needs a key is not supported, and the next try is in 6 hours or when the link changes";
static const char not_active[] =
	"its port is not active; check the link and the subnet manager, or choose another with FabricPort";
static const char failed[] = "MADs cannot be sent through its port; check that smpquery works";
_Static_assert(HOLD_HOURS == 6, "the texts above say so");

static const struct {
	int error;
	const char *missing;
} obstacles[] = {
	{ -ENODEV, "libibumad finds no such InfiniBand port; check FabricPort against ibstat" },
	{ -EMEDIUMTYPE, "its port is not InfiniBand; choose another with FabricPort" },
	{ -ENOPKG, "ib_umad is not loaded; run: modprobe ib_umad" },
	{ -EACCES, "/dev/infiniband/umad* may not be opened; run as root" },
	{ -EPERM, "a device policy, SELinux or the adapter forbids its MADs; see install.md" },
	{ -ENAMETOOLONG,
	  "libibumad takes device names of at most 19 characters; rename the device" },
	{ -EPROTONOSUPPORT,
	  "its port takes no SMPs, as a virtual function or a multi-plane adapter does not; choose another with FabricPort" },
	{ -EDESTADDRREQ,
	  "its port requires a GRH, as a virtual function does; choose another with FabricPort" },
	{ -EKEYREJECTED, refused },
	{ -ENETDOWN, not_active },
	{ -ENOMEM, "there is no memory left" },
};

static const char *missing_for(int error)
{
	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++)
		if (obstacles[i].error == error)
			return obstacles[i].missing;
	return failed;
}

const char *node_title(const struct fabric_node *node)
{
	if (node->name)
		return node->name;
	return node_names_find(&fabric_settings(fabric_of(node))->names, node->identity.guid,
			       node->description[0] ? node->description : "a nameless node");
}

void fabric_note_smp(struct fabric_node *node, const struct mad_reply *reply)
{
	if (node_note_reply(node, reply))
		visit_log(
			fabric_of(node)->visit, SEVERITY_WARNING,
			"fabric: %s no longer answers SMPs, as when an M_Key refuses them; it gets none for %d hours, or until it shows a change",
			node_title(node), HOLD_HOURS);
}

static bool keeps_going(void *arg)
{
	struct fabric *fabric = arg;

	if (fabric->progress.total == 0)
		fabric->progress.done = fabric->topology.count;
	visit_heard(fabric->visit);
	visit_progress(fabric->visit, fabric->progress);
	return !visit_is_closing(fabric->visit);
}

static struct mad_limits limits_of(struct fabric *fabric, unsigned int target_window)
{
	return (struct mad_limits){
		.window = { [MAD_SMP] = SMP_WINDOW, [MAD_PMA] = MAD_MAX_WINDOW },
		.target_window = target_window,
		.rate = fabric_settings(fabric)->rate,
		.keeps_going = keeps_going,
		.arg = fabric,
	};
}

int fabric_run(struct fabric *fabric, unsigned int target_window)
{
	struct mad_limits limits = limits_of(fabric, target_window);

	return mad_engine_run(fabric->engine, &limits);
}

/* Even this SMP is checked against the M_Key. The kernel then fails the send, or nothing comes. */
static int ask_own_port(struct fabric *fabric, enum mad_attribute attribute,
			struct mad_reply *reply)
{
	struct mad_limits limits = limits_of(fabric, 1);
	int status = mad_engine_get(fabric->engine, &limits, &(struct mad_target){ 0 },
				    &(struct mad_request){ .attribute = attribute,
							   .port = (uint8_t)fabric->origin.port,
							   .timeout_ms = SMP_TIMEOUT_MS },
				    reply);

	if (status != -ETIMEDOUT && status != -EINVAL)
		return status;
	fabric->held_until_ns = fabric->topology.now_ns + HOLD_NS;
	return -EKEYREJECTED;
}

static void close_engine(struct fabric *fabric)
{
	for (enum mad_class class = 0; fabric->engine && class < MAD_CLASS_COUNT; class ++)
		fabric->sent_before[class] += mad_engine_sent(fabric->engine, class);
	mad_engine_close(fabric->engine);
	fabric->engine = NULL;
}

static int open_engine(struct fabric *fabric)
{
	const struct fabric_settings *settings = fabric_settings(fabric);
	struct smp_node identity;
	struct fabric_node *node;
	struct mad_reply reply;
	int status = mad_origin_find(&fabric->origin, settings->device[0] ? settings->device : NULL,
				     settings->port);

	if (status == 0)
		status = mad_engine_open(&fabric->engine, &fabric->origin, MAD_BOTH_CLASSES);
	if (status == 0)
		status = ask_own_port(fabric, SMP_NODE_INFO, &reply);
	if (status)
		return status;
	if (!smp_parse_node(reply.data, &identity) || fabric->origin.port > identity.port_count)
		return -EBADMSG;
	fabric->topology.origin = NULL;
	status = survey_meet(fabric, &identity, &node);
	if (status)
		return status;
	fabric->topology.origin = &node->ports[fabric->origin.port];
	fabric->next_walk_ns = 0;
	return 0;
}

static int check_own_port(struct fabric *fabric)
{
	struct fabric_port *origin = fabric->topology.origin;
	struct mad_reply reply;
	struct smp_port info;
	int status = ask_own_port(fabric, SMP_PORT_INFO, &reply);

	if (status)
		return status;
	origin->node->heard_ns = fabric->topology.now_ns;
	origin->node->smps.answered_cycle = fabric->topology.cycle;
	smp_parse_port(reply.data, 0, &info);
	if (origin->number == 0 || port_state_is_active(info.state))
		return 0;
	if (info.state == PORT_DOWN)
		port_note_change(origin);
	return -ENETDOWN;
}

static void plan_walk(struct fabric *fabric)
{
	fabric->next_walk_ns = fabric->topology.now_ns + WALK_EVERY_NS;
	for_each_node(node, &fabric->topology) {
		node_examine(node);
		if (node->poll)
			node->poll->lacks = 0;
	}
	fabric->topology.origin->node->needs_description = true;
}

/* The second pass looks into what the first noticed, so that one reading tells of it whole. */
static int read_switches(struct fabric *fabric)
{
	int status = 0;

	fabric->first_tries = fabric->failed_first_tries = 0;
	if (fabric->topology.now_ns >= fabric->next_walk_ns)
		plan_walk(fabric);
	rounds_plan(fabric);
	for (int pass = 0; status == 0 && pass < 2; pass++) {
		status = survey_run(fabric);
		if (status == 0)
			status = poll_run(fabric);
	}
	return status;
}

static void tell_of_switch(struct visit *visit, const struct fabric_node *node)
{
	static const char *const reasons[] = {
		[SILENCE_NONE] = "its ports could not be examined",
		[SILENCE_NO_LID] = "its LID is not known",
		[SILENCE_NO_ANSWER] = "its PMA does not answer",
		[SILENCE_ERROR_STATUS] = "its PMA answers with errors",
		[SILENCE_LID_UNCONFIRMED] = "no SMP confirms that its LID is still its own",
	};
	struct switch_poll *poll = node->poll;
	bool is_silent = poll->read_cycle != node->topology->cycle, is_lossy = node_is_lossy(node);

	if (is_silent && !poll->is_told_silent)
		visit_log(visit, SEVERITY_WARNING, "fabric: %s is silent: %s", node_title(node),
			  reasons[poll->silence]);
	else if (!is_silent && poll->is_told_silent)
		visit_log(visit, SEVERITY_OKAY, "fabric: %s answers again", node_title(node));
	if (is_lossy && !poll->is_told_lossy)
		visit_log(visit, SEVERITY_WARNING, "fabric: %s loses MADs", node_title(node));
	else if (!is_lossy && poll->is_told_lossy && !is_silent)
		visit_log(visit, SEVERITY_OKAY, "fabric: %s no longer loses MADs",
			  node_title(node));
	poll->is_told_silent = is_silent;
	poll->is_told_lossy = is_lossy;
}

static void tell_of_dropped(const struct fabric_node *node, const char *why)
{
	if (node->is_in_shard)
		visit_log(fabric_of(node)->visit, SEVERITY_WARNING,
			  "fabric: %s is no longer reported: %s", node_title(node), why);
}

/* Returns what is missing, or NULL. */
static const char *take_reading(struct fabric *fabric)
{
	struct topology *topology = &fabric->topology;
	int status = 0;

	if (!fabric->visit->context->is_live)
		return MISSING_LIVE_HOST;
	if (topology->now_ns < fabric->held_until_ns)
		return refused;
	if (!fault_allows_try(&fabric->fault))
		return fabric->prerequisite.missing;
	if (!fabric->engine)
		status = open_engine(fabric);
	if (status == 0)
		status = check_own_port(fabric);
	if (status == 0)
		status = read_switches(fabric);
	if (status == 0) {
		topology_prune(topology, tell_of_dropped);
		status = topology_name_nodes(topology, &fabric_settings(fabric)->names);
	}
	if (status == 0) {
		fabric->fault = (struct fault){ 0 };
		return topology->origin->is_unanswered && !topology->origin->far ? first_hop_refused
										 : NULL;
	}
	/* libibumad then chooses anew, and may find a port that works. */
	close_engine(fabric);
	/* Some drivers log each send that they refuse. */
	if (status == -EPERM || missing_for(status) == failed)
		fault_back_off(&fabric->fault);
	return missing_for(status);
}

static void read_fabric(void *state, struct visit *visit)
{
	struct fabric *fabric = state;
	const char *missing;

	if (!fabric->series.is_described)
		series_describe(&fabric->series, visit);
	fabric->visit = visit;
	fabric->progress = (struct progress){ 0 };
	fabric->topology.cycle++;
	fabric->topology.now_ns = visit->now_ns;
	missing = take_reading(fabric);
	if (!visit_is_closing(visit)) {
		fabric->is_readable = prerequisite_update(&fabric->prerequisite, visit, missing);
		for_each_node(node, &fabric->topology)
			if (fabric->is_readable && node->is_in_shard && node->poll)
				tell_of_switch(visit, node);
		fabric->reading_ns = clock_monotonic_ns() - visit->now_ns;
		visit_give_later(visit, fabric_publish, fabric);
	}
	fabric->visit = NULL;
}

static void close_fabric(void *state, struct visit *visit)
{
	struct fabric *fabric = state;

	(void)visit;
	close_engine(fabric);
	topology_release(&fabric->topology);
}

const struct source fabric_source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(struct fabric),
	.read = read_fabric,
	.close = close_fabric,
};
