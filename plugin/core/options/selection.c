/* SPDX-License-Identifier: MIT */
/* Which ports and series the options select. */
#include "options.h"

#include <string.h>

static bool matches_name(const struct matcher *matcher, const char *device, unsigned int port)
{
	char name[DEVICE_NAME_SIZE + 16];

	text_format(name, sizeof(name), "%s:%u", device, port);
	/* As in the stock plugin, an expression sees only device:port. */
	return matcher_matches(matcher, name) ||
	       (!matcher->is_regex && matcher_matches(matcher, device));
}

bool port_matches(const struct matcher *matcher, const struct device_name *device,
		  unsigned int port)
{
	return matches_name(matcher, device->kernel, port) ||
	       (strcmp(device->shown, device->kernel) != 0 &&
		matches_name(matcher, device->shown, port));
}

bool options_select_port(const struct options *options, const struct device_name *device,
			 unsigned int port)
{
	for (size_t i = 0; i < options->ports.count; i++)
		if (port_matches(&options->ports.matchers[i], device, port))
			return !options->ports.inverted;
	return options->ports.inverted || options->ports.count == 0;
}

static bool admits_metric(const struct selection *selection, struct metric metric)
{
	char typed[FLAT_NAME_SIZE + 16];
	const char *const names[] = { metric_name(metric), metric_flat(metric), typed,
				      metric.family->alias };

	text_format(typed, sizeof(typed), "%s-%s", metric_type_names[metric.family->type],
		    metric_flat(metric));
	return selection_admits(selection, names, ARRAY_SIZE(names));
}

bool options_select_metric(const struct options *options, struct metric metric)
{
	return options->counters.count == 0 || admits_metric(&options->counters, metric) ||
	       (options->keeps_traffic && family_role(metric.family) == ROLE_TRAFFIC);
}

bool metric_matches(struct matcher *matcher, struct metric metric)
{
	return admits_metric(&(struct selection){ .matchers = matcher, .count = 1 }, metric);
}
