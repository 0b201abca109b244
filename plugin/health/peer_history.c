/* SPDX-License-Identifier: MIT */
/* What a history keeps of each port's far end: who it was, and when it last refused an SMP. */
#include <stdlib.h>
#include <string.h>

#include "counter_history.h"
#include "peer_group.h"
#include "port_group.h"

#define REST_MS (INT64_C(3600000) * PEER_REST_HOURS)

static bool rests(const struct port_history *known, int64_t now_ms)
{
	return known->refused_ms && now_ms - known->refused_ms < REST_MS;
}

void port_history_keep_resting(const struct port_history *known, int64_t now_ms,
			       struct options *options)
{
	if (rests(known, now_ms))
		peer_keep_resting(options, known->device.kernel, (unsigned int)known->number);
}

static const struct stored_series *find_fresh(const struct stored_subject *stored,
					      enum peer_family family)
{
	for_each_series(series, stored)
		if (series->origin == &peer_families[family] && series->fresh)
			return series;
	return NULL;
}

static void forget_counters(struct port_history *known)
{
	size_t kept = 0;

	for (size_t i = 0; i < known->count; i++)
		if (!counter_is_of_peer(known->counters[i].name))
			memmove(&known->counters[kept++], &known->counters[i],
				sizeof(known->counters[i]));
	known->count = kept;
}

static void take_identity(struct port_history *known, const char *const labels[])
{
	int64_t number = strtol(labels[PEER_LABEL_PORT], NULL, 10);

	if (strcmp(known->peer_guid, labels[PEER_LABEL_GUID]) != 0 || known->peer_port != number)
		forget_counters(known);
	text_copy(known->peer_node, sizeof(known->peer_node), labels[PEER_LABEL_NODE]);
	text_copy(known->peer_guid, sizeof(known->peer_guid), labels[PEER_LABEL_GUID]);
	known->peer_port = number;
}

/* The port's status was read before its far end, and so in a run's first reading lacks this. */
static void take_missed_rate(const struct stored_subject *stored, struct seen_port *port,
			     const struct options *options)
{
	const struct stored_series *flag = find_fresh(stored, PEER_LINK_DEGRADED);
	const struct stored_series *rate = find_fresh(stored, PEER_ENABLED_RATE);

	port->missed_rate = 0;
	if (flag && rate && flag->now.value.integer &&
	    !port_expected_rate(options, &stored->subject))
		port->missed_rate = rate->now.value.integer;
	port->status.expected_rate = MAX_OF(port->status.expected_rate, port->missed_rate);
}

bool observe_peer(struct port_history *known, const struct stored_subject *stored,
		  struct seen_port *port, const struct options *options, int64_t now_ms)
{
	const struct stored_series *info = find_fresh(stored, PEER_INFO);
	const struct stored_series *gauge = find_fresh(stored, PEER_STATUS);
	uint64_t status = gauge ? gauge->now.value.integer : PEER_UNKNOWN;
	char number[24];

	if (status == PEER_REFUSED && !rests(known, now_ms))
		known->refused_ms = now_ms;
	if (info)
		take_identity(known, info->metric.labels->values);
	take_missed_rate(stored, port, options);
	port->is_peer_current = status == PEER_READ || status == PEER_NAMED;
	port->peer[0] = '\0';
	text_format(number, sizeof(number), "%lld", (long long)known->peer_port);
	if (known->peer_guid[0])
		peer_title(port->peer,
			   (const char *const[]){ known->peer_node, known->peer_guid, number });
	/* A state may have been edited. */
	text_make_printable(port->peer);
	return info && !info->is_new;
}
