/* SPDX-License-Identifier: MIT */
/* When a port's far end is asked, and what is made of the answers. */
#include "turns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "../node_names.h"
#include "counters.h"
#include "deferred.h"
#include "probe.h"

/* After a link has changed, its far end is identified at a random time within both of these. */
#define SPREAD_CYCLES 6
#define MAX_SPREAD_NS NS_PER_MINUTE
/* And then again at random times, this far apart on average. */
#define IDENTIFY_PERIOD_NS NS_PER_HOUR
#define REST_NS (NS_PER_HOUR * PEER_REST_HOURS)
/* Long, since an SMP that is only late would pass for a refusal. A PMA has half of it. */
#define SMP_TIMEOUT_NS (2 * NS_PER_SECOND)
/* A PMA that has never answered may be refusing our P_Key, and sending a trap for each try. */
#define MAX_FIRST_TRIES 3

struct peer {
	struct deferred work;
	/* The work's own while it is busy. */
	struct probe probe;
	bool is_busy;

	enum peer_status status;
	/* The port's, when the next identification was set for its sake. */
	unsigned int link_changes;
	bool was_up;
	uint64_t identify_ns;
	uint64_t rests_until_ns;
	struct fault smps;
	struct fault pma;
	unsigned int unanswered_first_tries;
	bool is_stall_logged;

	struct far_end far_end;
	unsigned int generation;
	unsigned int returns;
	struct info_text info;
	struct peer_counters counters;
};

struct peer_port {
	struct peer *peer;
	bool is_left_out;
};

struct link {
	bool is_infiniband;
	uint64_t state;
};

static int run(struct deferred *work, const struct lock_tools *tools)
{
	struct peer *peer = container_of(work, struct peer, work);

	(void)tools;
	return probe_run(&peer->probe, peer->counters.descriptions);
}

static void destroy(struct deferred *work)
{
	struct peer *peer = container_of(work, struct peer, work);

	probe_close(&peer->probe);
	info_text_clear(&peer->info);
	free(peer);
}

/* Early in a boot there may be no entropy yet, and then the clock's last digits serve. */
static uint64_t random_below(uint64_t limit)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) != sizeof(number))
		number = clock_wall_ns() * UINT64_C(0x9e3779b97f4a7c15);
	return number % limit;
}

static void rest(struct peer *peer, const struct visit *visit)
{
	peer->status = PEER_REFUSED;
	peer->rests_until_ns = visit->now_ns + REST_NS + random_below(IDENTIFY_PERIOD_NS);
}

static void heed_earlier_refusal(struct peer *peer, struct visit *visit)
{
	const struct peer_settings *settings = visit_settings(visit);

	for (size_t i = 0; i < settings->resting_count; i++) {
		if (settings->resting[i].number != visit->port->number ||
		    strcmp(settings->resting[i].device, visit->device->name.kernel) != 0)
			continue;
		rest(peer, visit);
		visit_log(
			visit, SEVERITY_WARNING,
			"the far end is not read: an SMP of an earlier run got no answer, as when an M_Key refuses it, and runs with this state send none for %d hours after that",
			PEER_REST_HOURS);
	}
}

/* A function's far end is its physical function's to tell, and Omni-Path has other MADs. */
static bool has_own_cable(const struct visit *visit)
{
	struct sysfs_dir function = visit_device_dir(visit, "device");

	return visit->port->number && visit->port->status.kind == PORT_KIND_LINK &&
	       !visit->device->traits.is_omni_path && !visit->device->is_virtual_function &&
	       !sysfs_exists(&function, "sfnum");
}

/* A host that has chosen how long it waits must still learn of a refusal. */
static void set_timeouts(struct probe *probe, const struct context *context)
{
	uint64_t timeout_ns = SMP_TIMEOUT_NS;

	if (context->silence_limit_is_fixed)
		timeout_ns = MIN_OF(timeout_ns, context->silence_limit_ns / 4 * 3);
	probe->timeouts_ms[MAD_SMP] = (uint16_t)(timeout_ns / NS_PER_MS);
	probe->timeouts_ms[MAD_PMA] = probe->timeouts_ms[MAD_SMP] / 2;
}

static void begin_watching(struct peer_port *self, struct visit *visit)
{
	struct descriptor_budget *budget = &visit->context->agent_budget;

	self->is_left_out = true;
	if (!has_own_cable(visit))
		return;
	if (!visit->context->is_live) {
		visit_lacks(visit, MISSING_LIVE_HOST);
		return;
	}
	if (!descriptor_budget_take(budget)) {
		visit_lacks(
			visit,
			"some ports are left out, as at most 64 umad descriptors are used, and fewer under a descriptor limit below 512");
		return;
	}
	self->is_left_out = false;
	self->peer = allocate(sizeof(*self->peer));
	if (!self->peer) {
		descriptor_budget_return(budget);
		return;
	}
	self->peer->work =
		(struct deferred){ .lock = LOCK_FAR_ENDS, .run = run, .destroy = destroy };
	self->peer->probe.port = visit->port->number;
	self->peer->probe.is_closing = &visit->context->is_closing;
	set_timeouts(&self->peer->probe, visit->context);
	peer_counters_describe(&self->peer->counters, visit->context->options);
	heed_earlier_refusal(self->peer, visit);
}

/* Without the group port, nobody else has read it. */
static struct link link_of(const struct visit *visit)
{
	const struct port_status *status = &visit->port->status;
	struct sysfs_dir dir = visit_dir(visit, "");
	struct link link = { status->link_layer == LINK_INFINIBAND,
			     status->attributes[ATTRIBUTE_STATE] };
	char text[32];

	if (options_collect(visit->context->options, &port_group))
		return link;
	link.is_infiniband = sysfs_read_text(&dir, "link_layer", text, sizeof(text)) == 0 &&
			     strcmp(text, link_layer_names[LINK_INFINIBAND]) == 0;
	if (link.is_infiniband && sysfs_read_number(&dir, "state", &link.state))
		link.state = PORT_DOWN;
	return link;
}

static bool is_degraded(const struct far_end *far_end)
{
	return far_end->rate.lanes &&
	       link_bits_per_second(far_end->rate) < link_bits_per_second(far_end->enabled);
}

static void take_far_end(struct peer *peer, struct visit *visit)
{
	const struct far_end *far_end = &peer->probe.far_end;
	struct far_end_note *note = &visit->port->far_end;
	const struct family *family = &peer_families[PEER_INFO];
	char guid[GUID_TEXT_SIZE], port[4], before[FAR_END_SIZE];
	const char *const labels[] = {
		node_names_find(node_names_of(visit->context->options), far_end->node.guid,
				far_end->description[0] ? far_end->description : guid),
		guid, port
	};

	text_format(guid, sizeof(guid), GUID_FORMAT, far_end->node.guid);
	text_format(port, sizeof(port), "%u", far_end->node.entry_port);
	info_text_set(&peer->info, visit, family, labels);
	text_copy(before, sizeof(before), note->title);
	peer_title(note->title, labels);
	note->link_changes = peer->link_changes;
	note->missed_rate = is_degraded(far_end) ? link_bits_per_second(far_end->enabled) : 0;

	peer->far_end = *far_end;
	peer->identify_ns =
		visit->now_ns + IDENTIFY_PERIOD_NS / 2 + random_below(IDENTIFY_PERIOD_NS);
	peer->unanswered_first_tries = 0;
	if (peer->generation == peer->probe.generation)
		return;
	peer->generation = peer->probe.generation;
	peer_counters_change_far_end(&peer->counters);
	if (before[0])
		visit_notify(visit, SEVERITY_OKAY, &visit->port->subject,
			     (struct metric){ &peer_families[PEER_STATUS], NULL },
			     "the far end is now %s, and was %s", note->title, before);
}

static const char *describe_failure(int error)
{
	static const struct {
		int error;
		const char *text;
	} texts[] = {
		{ -ETIMEDOUT, "no answer" },
		{ -EREMOTEIO, "the answer has an error status" },
		{ -EBADMSG, "the answer makes no sense" },
		{ -EADDRNOTAVAIL, "it has no LID" },
		{ -EDESTADDRREQ, "the port requires a GRH" },
		{ -ENODEV, "libibumad cannot reach the port" },
		{ -ENAMETOOLONG, "libibumad takes names of at most 19 characters" },
		{ -ENOPKG, "ib_umad is not loaded; run modprobe ib_umad" },
		{ -EACCES, "/dev/infiniband/umad* may not be opened; run as root" },
		{ -EPERM, "a device policy or SELinux forbids SMPs or /dev/infiniband/umad*" },
		{ -EPROTONOSUPPORT, "the port takes no SMPs, as on an adapter with planes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i].error == error)
			return texts[i].text;
	return errno_text(error);
}

static void take_failure(struct peer *peer, struct visit *visit, int status)
{
	peer->identify_ns = 0;
	if (status == -SMP_REFUSED) {
		rest(peer, visit);
		/* This is to be said whatever has failed before. */
		peer->smps = (struct fault){ 0 };
		fault_raise(
			&peer->smps, visit,
			"the far end is not read: an SMP to %s got no answer, as when an M_Key refuses it; each refusal raises a trap, so nothing is sent for %d hours. Fabrics that need a key are not supported",
			peer->probe.was_refused_here ? "this port" : "it", PEER_REST_HOURS);
		return;
	}
	peer->status = PEER_UNKNOWN;
	if (status != -LINK_NOT_UP && status != -EINTR && status != -ESTALE)
		fault_raise(&peer->smps, visit, "cannot identify the far end: %s",
			    describe_failure(status));
}

static void take_counters(struct peer *peer, struct visit *visit)
{
	const struct probe *probe = &peer->probe;

	if (probe->pma_status) {
		peer->unanswered_first_tries += !probe->has_pma_answered;
		fault_raise(&peer->pma, visit, "cannot read the counters of %s: %s",
			    visit->port->far_end.title, describe_failure(probe->pma_status));
		return;
	}
	fault_clear(&peer->pma, visit, "reading the counters of %s", visit->port->far_end.title);
	peer->status = PEER_READ;
	if (peer->returns != visit->device->returns)
		peer->counters.may_have_alarm = UINT32_MAX;
	peer->returns = visit->device->returns;
	visit_counted_apart(
		visit, (struct time_span){ probe->asked_ns, probe->continuity.last.answered_ns });
	peer_counters_publish(&peer->counters, visit, &probe->totals);
}

/* libibumad goes by name, so the name must be this device's both before and after. */
static bool has_kept_name(const struct probe *probe, const struct visit *visit)
{
	char name[DEVICE_NAME_SIZE];

	return visit_find_kernel_name(visit, name) == 0 && strcmp(name, probe->device) == 0;
}

static void take_result(struct peer *peer, struct visit *visit)
{
	struct probe *probe = &peer->probe;
	int status = peer->work.result;

	peer->is_stall_logged = false;
	if (status != -SMP_REFUSED && probe->has_opened && !has_kept_name(probe, visit)) {
		probe->is_identified = false;
		status = -ESTALE;
	}
	if (status) {
		take_failure(peer, visit, status);
		return;
	}
	fault_clear(&peer->smps, visit, "identifying the far end");
	if (probe->has_identified)
		take_far_end(peer, visit);
	peer->status = PEER_NAMED;
	if (probe->reads_counters)
		take_counters(peer, visit);
}

/* Nodes that boot together, or get a new subnet manager together, do not ask together. */
static void follow_link(struct peer *peer, const struct visit *visit, struct link link)
{
	const struct context *context = visit->context;
	bool is_up = link.state > PORT_DOWN;

	if (is_up == peer->was_up && peer->link_changes == visit->port->link_changes)
		return;
	peer->was_up = is_up;
	peer->link_changes = visit->port->link_changes;
	peer->probe.is_identified = false;
	peer->smps.pause = peer->pma.pause = 0;
	peer->identify_ns = visit->now_ns;
	if (!context->options->reports_at_once)
		peer->identify_ns +=
			random_below(MIN_OF(SPREAD_CYCLES * context->interval_ns, MAX_SPREAD_NS));
	if (peer->status != PEER_REFUSED)
		peer->status = PEER_UNKNOWN;
}

static bool wants_counters(struct peer *peer, struct link link)
{
	return port_state_is_active(link.state) && peer->counters.selected &&
	       (!peer->probe.is_identified ||
		(peer->unanswered_first_tries < MAX_FIRST_TRIES && fault_allows_try(&peer->pma)));
}

static void begin_turn(struct peer *peer, struct visit *visit, struct link link)
{
	struct probe *probe = &peer->probe;
	bool is_time = visit->now_ns >= peer->identify_ns;
	int status;

	if (link.state <= PORT_DOWN || visit->now_ns < peer->rests_until_ns)
		return;
	if (!is_time && !probe->is_identified)
		return;
	if (is_time)
		probe->is_identified = false;
	probe->reads_counters = wants_counters(peer, link);
	if (probe->is_identified ? !probe->reads_counters : !fault_allows_try(&peer->smps))
		return;
	text_copy(probe->device, sizeof(probe->device), visit->device->name.kernel);
	status = visit_defer(visit, &peer->work);
	peer->is_busy = status == 0;
	if (status)
		take_failure(peer, visit, status);
}

static void give(struct visit *visit, enum peer_family id, const struct label_values *labels,
		 uint64_t value)
{
	const struct peer_settings *settings = visit_settings(visit);
	struct metric metric = { &peer_families[id], labels };

	if (settings->gives_all_facts || options_select_metric(visit->context->options, metric))
		visit_sample(visit, &visit->port->subject, metric, (union value){ value });
}

static void publish_facts(const struct peer *peer, struct visit *visit)
{
	const struct far_end *far_end = &peer->far_end;

	if (peer->info.labels)
		give(visit, PEER_INFO, peer->info.labels, 1);
	give(visit, PEER_STATUS, NULL, peer->status);
	if (peer->status != PEER_READ && peer->status != PEER_NAMED)
		return;
	if (far_end->enabled.lanes)
		give(visit, PEER_ENABLED_RATE, NULL, link_bits_per_second(far_end->enabled));
	if (far_end->supported.lanes)
		give(visit, PEER_SUPPORTED_RATE, NULL, link_bits_per_second(far_end->supported));
	if (far_end->rate.lanes && far_end->enabled.lanes)
		give(visit, PEER_LINK_DEGRADED, NULL, is_degraded(far_end));
}

static void read_peer(void *state, struct visit *visit)
{
	struct peer_port *self = state;
	struct link link = self->is_left_out ? (struct link){ 0 } : link_of(visit);
	enum deferred_stage stage;
	struct peer *peer;

	if (!self->peer && link.is_infiniband)
		begin_watching(self, visit);
	peer = self->peer;
	if (!peer)
		return;
	stage = visit_poll(visit, &peer->work);
	peer->is_busy = stage != DEFERRED_IDLE && stage != DEFERRED_DONE;
	if (stage == DEFERRED_STALLED && !peer->is_stall_logged) {
		visit_log(visit, SEVERITY_OKAY,
			  "slow: the far end of this or another port has not answered yet");
		peer->is_stall_logged = true;
	}
	if (stage == DEFERRED_DONE)
		take_result(peer, visit);
	if (!peer->is_busy && visit_is_due(visit)) {
		follow_link(peer, visit, link);
		begin_turn(peer, visit, link);
	}
	/* Once for each turn, which ends here or with its work. */
	if (stage == DEFERRED_DONE || (!peer->is_busy && visit_is_due(visit)))
		publish_facts(peer, visit);
}

static void close_peer(void *state, struct visit *visit)
{
	struct peer_port *self = state;

	if (!self->peer)
		return;
	descriptor_budget_return(&visit->context->agent_budget);
	visit_abandon(visit, &self->peer->work);
}

const struct source peer_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct peer_port),
	.read = read_peer,
	.close = close_peer,
};
