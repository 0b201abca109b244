/* SPDX-License-Identifier: MIT */
#include "link_alarms.h"

#include <inttypes.h>

#include "alarm_levels.h"

/* bnxt refreshes its counters once a second, so a shorter span may hold none or all of a pause. */
#define LEAST_PAUSE_SPAN_NS (2 * NS_PER_SECOND)
/* RDMA's bytes and the priorities' are not read at one instant, so one span proves nothing. */
#define LOSSY_SPANS 2

static const struct error_kind {
	uint64_t level;
	const char *what;
} error_kinds[ETH_MAPPED_COUNT] = {
	[ETH_DISCARDS] = { LOSSLESS_DISCARDS_LEVEL, "packets dropped in spite of PFC" },
	[ETH_CRC_ERRORS] = { CRC_ERRORS_LEVEL, "frames with a wrong checksum" },
	[ETH_SYMBOL_ERRORS] = { SYMBOL_ERRORS_LEVEL, "frames with an invalid symbol" },
	[ETH_PCS_ERRORS] = { SYMBOL_ERRORS_LEVEL, "symbol errors that FEC did not correct" },
	[ETH_FEC_UNCORRECTABLE] = { FEC_UNCORRECTABLE_LEVEL, "blocks that FEC could not correct" },
};

void link_alarms_begin(struct link_alarms *alarms, struct link_conditions conditions)
{
	alarms->before = alarms->now;
	alarms->now = conditions;
	if (conditions.pfc_mask != alarms->before.pfc_mask)
		alarms->sent = (struct sent_bytes){ 0 };
	else if (conditions.rdma_bytes > alarms->before.rdma_bytes && alarms->before.rdma_bytes)
		alarms->sent.rdma += conditions.rdma_bytes - alarms->before.rdma_bytes;
	/* Without the priorities' bytes, RDMA's would seem to have gone nowhere. */
	alarms->sent.is_new = conditions.has_statistics;
}

static size_t slot_of_total(struct link_total total)
{
	return slot_of(total.family, total.direction, total.priority);
}

/*
 * A rise counts only within one stretch, and 0 is none. Each total keeps its own, as the reading
 * that saw the change may have failed to give it.
 */
static uint64_t stretch_of(const struct link_conditions *now, struct link_total total)
{
	if (total.family == ETH_DISCARDS)
		return now->pfc_mask >> total.priority & 1;
	/* A link makes a burst of errors as it trains. */
	return now->is_up ? now->carrier_losses + 1 : 0;
}

static void take_errors(struct link_alarms *alarms, struct port_interface *interface,
			struct visit *visit, struct link_total total)
{
	const struct error_kind *kind = &error_kinds[total.family];
	size_t slot = slot_of_total(total);
	struct rise_alarm *rise = &alarms->slots[slot].rise;
	uint64_t stretch = stretch_of(&alarms->now, total);
	bool rise_counts = stretch && stretch == alarms->slots[slot].stretch;
	char where[sizeof(" on priority all")] = "";

	alarms->slots[slot].stretch = stretch;
	if (!rise_alarm_take(rise, total.value, rise_counts, kind->level,
			     interface->work.span.ended_ns))
		return;
	if (total.family == ETH_DISCARDS)
		text_format(where, sizeof(where), " on priority %s",
			    priority_names[total.priority]);
	if (rise->is_raised)
		interface_set_alarm(interface, visit, slot, SEVERITY_WARNING, "%" PRIu64 " %s%s",
				    rise->count, kind->what, where);
	else
		interface_set_alarm(interface, visit, slot, SEVERITY_OKAY, "no further %s%s",
				    kind->what, where);
}

static void take_pause(struct link_alarms *alarms, struct port_interface *interface,
		       struct visit *visit, struct link_total total)
{
	bool is_received = total.direction == DIRECTION_RX;
	double share, level = is_received ? RX_PAUSE_LEVEL : TX_PAUSE_LEVEL;
	size_t slot = slot_of_total(total);
	struct slot_alarm *own = &alarms->slots[slot], start = *own;
	uint64_t now_ns = interface->work.span.ended_ns;
	char what[sizeof("priority all")] = "the link";

	if (start.base_ns && now_ns - start.base_ns < LEAST_PAUSE_SPAN_NS)
		return;
	own->base = total.value;
	own->base_ns = now_ns;
	if (!start.base_ns)
		return;
	share = (double)(total.value - start.base) * 1000 / (double)(now_ns - start.base_ns);
	if (total.family == ETH_PAUSE_MICROSECONDS)
		text_format(what, sizeof(what), "priority %s", priority_names[total.priority]);
	/* Between the two it stays as it is, so that a share near the level is not news each time.
	 */
	if (share >= level || share < level / 2)
		interface_set_alarm(
			interface, visit, slot, share >= level ? SEVERITY_WARNING : SEVERITY_OKAY,
			"%s %s %s %.0f%% of the time", is_received ? "the switch" : "this host",
			share >= level ? "pauses" : "now pauses", what, 100 * MIN_OF(share, 1.0));
}

static void take_bytes_sent(struct link_alarms *alarms, uint64_t now_ns, struct link_total total)
{
	struct slot_alarm *own = &alarms->slots[slot_of_total(total)];

	if (own->base_ns && alarms->now.pfc_mask == alarms->before.pfc_mask)
		alarms->sent.by_priority[total.priority] += total.value - own->base;
	own->base = total.value;
	own->base_ns = now_ns;
}

void link_alarms_take(struct link_alarms *alarms, struct port_interface *interface,
		      struct visit *visit, struct link_total total)
{
	size_t slot = slot_of_total(total);

	/* On InfiniBand the port's own counters judge the cable; what IPoIB's mean is not known. */
	if (visit->port->status.link_layer != LINK_ETHERNET || total.family == ETH_PAUSE_STORMS)
		return;
	if (total.is_gone) {
		alarms->slots[slot] = (struct slot_alarm){ 0 };
		interface_set_alarm(interface, visit, slot, SEVERITY_OKAY,
				    "the driver no longer counts this");
	} else if (error_kinds[total.family].level) {
		take_errors(alarms, interface, visit, total);
	} else if (total.family == ETH_PAUSE_MICROSECONDS ||
		   total.family == ETH_LINK_PAUSE_MICROSECONDS) {
		take_pause(alarms, interface, visit, total);
	} else if (total.family == ETH_PRIORITY_BYTES && total.direction == DIRECTION_TX &&
		   total.priority < PRIORITY_ALL) {
		take_bytes_sent(alarms, interface->work.span.ended_ns, total);
	}
}

struct port_traffic {
	uint64_t rdma;
	uint64_t lossless;
	/* The priority without PFC that sent most, of the interfaces that have PFC on another. */
	uint64_t lossy;
	unsigned int priority;
	struct port_interface *interface;
};

static unsigned int counted_priorities(const struct link_alarms *alarms)
{
	unsigned int mask = 0;

	for (unsigned int priority = 0; priority < PRIORITY_ALL; priority++)
		if (alarms->slots[slot_of(ETH_PRIORITY_BYTES, DIRECTION_TX, priority)].base_ns)
			mask |= 1U << priority;
	return mask;
}

static void add_traffic(struct port_traffic *traffic, struct port_interface *interface,
			const struct link_alarms *alarms)
{
	unsigned int counted = counted_priorities(alarms);

	traffic->rdma = MAX_OF(traffic->rdma, alarms->sent.rdma);
	for (unsigned int priority = 0; alarms->now.pfc_mask && priority < PRIORITY_ALL;
	     priority++) {
		uint64_t bytes = alarms->sent.by_priority[priority];

		if (alarms->now.pfc_mask >> priority & 1 ||
		    may_be_lossless_bytes(priority, alarms->now.pfc_mask, counted)) {
			traffic->lossless += bytes;
		} else if (bytes > traffic->lossy) {
			traffic->lossy = bytes;
			traffic->priority = priority;
			traffic->interface = interface;
		}
	}
}

static void end_lossy_alarm(struct lossy_alarm *alarm, const struct port_interfaces *interfaces,
			    struct visit *visit)
{
	*alarm = (struct lossy_alarm){ 0 };
	for (struct port_interface *each = interfaces->first; each; each = each->next)
		for (unsigned int priority = 0; priority < PRIORITY_ALL; priority++)
			interface_set_alarm(each, visit,
					    slot_of(ETH_PRIORITY_BYTES, DIRECTION_TX, priority),
					    SEVERITY_OKAY, "RDMA is no longer sent without PFC");
}

void lossy_alarm_review(struct lossy_alarm *alarm, const struct port_interfaces *interfaces,
			struct link_alarms *(*alarms_of)(const struct port_interface *interface),
			struct visit *visit)
{
	struct port_traffic traffic = { 0 };

	for (struct port_interface *each = interfaces->first; each; each = each->next) {
		if (!alarms_of(each)->sent.is_new)
			return;
		add_traffic(&traffic, each, alarms_of(each));
	}
	for (struct port_interface *each = interfaces->first; each; each = each->next) {
		alarms_of(each)->sent.is_new = false;
		if (traffic.rdma >= LEAST_JOB_BYTES)
			alarms_of(each)->sent = (struct sent_bytes){ 0 };
	}
	if (traffic.rdma < LEAST_JOB_BYTES) {
		if (++alarm->idle_readings == QUIET_READINGS)
			end_lossy_alarm(alarm, interfaces, visit);
		return;
	}
	alarm->idle_readings = 0;
	if (!rdma_was_lossy(traffic.rdma, traffic.lossless, traffic.lossy)) {
		end_lossy_alarm(alarm, interfaces, visit);
	} else if (!alarm->is_raised && ++alarm->lossy_spans == LOSSY_SPANS) {
		alarm->is_raised = true;
		interface_set_alarm(traffic.interface, visit,
				    slot_of(ETH_PRIORITY_BYTES, DIRECTION_TX, traffic.priority),
				    SEVERITY_WARNING,
				    "RDMA is sent on priority %u, which has no PFC",
				    traffic.priority);
	}
}
