/* SPDX-License-Identifier: MIT */
/* Finding the samples that a check or a diagnosis is about. */
#include "checks.h"

#include <string.h>

#include "optics_group.h"

const struct stored_subject *samples_of(const struct evidence *evidence,
					const struct subject *subject)
{
	static const struct stored_subject nothing;

	for_each_subject(stored, evidence->store)
		if (stored->subject.scope == subject->scope && stored->subject.device &&
		    stored->subject.device->registration == subject->device->registration &&
		    stored->subject.port == subject->port)
			return stored;
	return &nothing;
}

const struct stored_subject *samples_of_port(const struct evidence *evidence,
					     const struct seen_port *port)
{
	struct subject subject = seen_port_subject(port);

	return samples_of(evidence, &subject);
}

bool series_is_gauge_named(const struct stored_series *series, const char *name)
{
	const struct family *family = series->metric.family;

	return !metric_type_is_counter(family->type) && !series->group->has_kernel_names &&
	       strcmp(family->name, name) == 0;
}

const struct stored_series *find_gauge(const struct stored_subject *stored, const char *name)
{
	for_each_series(series, stored)
		if (series_is_gauge_named(series, name))
			return series;
	return NULL;
}

bool flag_is_set(const struct stored_subject *stored, const char *name)
{
	const struct stored_series *series = find_gauge(stored, name);

	return series && series->now.value.integer;
}

size_t list_cables(const struct evidence *evidence, const struct seen_port *port,
		   struct cable cables[MAX_BOND_MEMBERS])
{
	const struct stored_subject *stored = samples_of_port(evidence, port);
	size_t count = 0;

	for_each_series(series, stored) {
		const char *const *labels;

		if (series->origin != &optics_families[OPTICS_INFO] || count == MAX_BOND_MEMBERS)
			continue;
		labels = series->metric.labels->values;
		cables[count++] = (struct cable){ labels[0], labels[1], labels[2], labels[3] };
	}
	return count;
}
