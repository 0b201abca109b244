/* SPDX-License-Identifier: MIT */
/* What only the group peer can tell of a link. Its counters are judged with the port's own. */
#include "../checks.h"

#include <string.h>

#include "peer_group.h"

void name_far_end(struct finding *finding)
{
	const struct seen_port *port = finding->port;

	if (port && port->peer[0])
		add_evidence(finding, "; its far end %s %s", port->is_peer_current ? "is" : "was",
			     port->peer);
}

bool peer_counter_is_full(const struct stored_series *series, const char **counter)
{
	if (series->origin != &peer_saturation_family || !series->fresh ||
	    !series->now.value.integer)
		return false;
	*counter = series->metric.labels->values[0];
	return true;
}

void check_peer_saturation(struct examination *exam, const struct seen_port *port)
{
	const struct stored_subject *stored = samples_of_port(exam->evidence, port);

	for_each_series(series, stored) {
		struct counter_info info;
		struct finding *finding;
		const char *name;

		/* The port's own counter has the same drops. */
		if (!peer_counter_is_full(series, &name) || counter_counts_drops(name))
			continue;
		info = catalog_describe(exam->evidence->options->catalog, "", name);
		if (info.role != ROLE_FAULT)
			continue;
		finding = find(exam, HEALTH_WARNING, port,
			       PEER_PREFIX "%s is saturated, and hides new events", name);
		name_far_end(finding);
		if (info.blame == BLAME_HARDWARE)
			finding->blame = BLAME_HARDWARE;
		advise(finding,
		       "have that port's counters cleared with perfquery -R, which erases their history for every tool");
	}
}
