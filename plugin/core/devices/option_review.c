/* SPDX-License-Identifier: MIT */
#include "option_review.h"

#include <stdlib.h>

static bool matches_any_port(const struct matcher *matcher, const struct watched_devices *devices)
{
	const struct watched_device *device;

	TAILQ_FOREACH(device, devices, link) {
		/* There is no telling which ports a stuck one has. */
		if (device->work.reader.busy)
			return true;
		for (unsigned int number = MIN_OF(device->work.layout.last, 1);
		     number <= device->work.layout.last; number++)
			if (port_matches(matcher, &device->view.name, number))
				return true;
	}
	return false;
}

/* One configuration may serve several kinds of node, so this is no warning. */
static void tell_of_unmatched(const struct selection *ports, const struct watched_devices *devices,
			      const struct sink *sink)
{
	for (size_t i = 0; i < ports->count; i++)
		if (!matches_any_port(&ports->matchers[i], devices))
			sink_log(sink, SEVERITY_OKAY, "option Port: %s matches no port",
				 ports->matchers[i].text);
}

bool option_review(const struct options *options, const struct watched_devices *devices,
		   const struct sink *sink)
{
	const struct watched_device *device;
	const struct device **read;
	bool any_selected = false;
	char names[256] = "";
	size_t count = 0;

	TAILQ_FOREACH(device, devices, link) {
		if (device->work.reader.busy && !device->work.reader.stuck)
			return false;
		count++;
	}
	read = count ? allocate(count * sizeof(const struct device *)) : NULL;
	if (!read)
		return false;
	count = 0;
	TAILQ_FOREACH(device, devices, link) {
		text_list_add(names, sizeof(names), device->view.name.shown);
		any_selected |= device->work.reader.busy || device->work.device.port_count > 0;
		if (!device->work.reader.busy)
			read[count++] = &device->work.device;
	}
	if (!any_selected && options->ports.count)
		sink_log(sink, SEVERITY_WARNING, "option Port selects no port; the devices are: %s",
			 names);
	else
		tell_of_unmatched(&options->ports, devices, sink);
	for (size_t i = 0; i < options->table.count; i++)
		if (options->table.groups[i]->review_options)
			options->table.groups[i]->review_options(options, read, count, sink);
	free(read);
	return true;
}
