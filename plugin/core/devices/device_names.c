/* SPDX-License-Identifier: MIT */
#include "device_names.h"

#include <string.h>

#include "names.h"

static const char *name_to_show(const struct watched_devices *devices,
				const struct watched_device *device)
{
	const char *chosen = device->listed.identity.chosen_name;
	const struct watched_device *other;

	if (!chosen[0])
		return device->listed.name;
	TAILQ_FOREACH(other, devices, link)
		if (other != device && !other->gone &&
		    (strcmp(chosen, other->listed.identity.chosen_name) == 0 ||
		     strcmp(chosen, other->listed.name) == 0))
			return device->listed.name;
	return chosen;
}

static void give_safe_name(const struct watched_devices *devices, struct watched_device *device)
{
	struct device_name *name = &device->view.name;
	const struct watched_device *other;
	bool gives_way = false;

	TAILQ_FOREACH(other, devices, link) {
		const struct device_name *rival = &other->view.name;

		if (other != device && !other->gone)
			gives_way |= name_gives_way(name->shown, false, rival->shown,
						    rival->safe[0] ? rival->safe : NULL);
	}
	name_reduce(name->safe, sizeof(name->safe), name->shown, gives_way);
}

void device_names_update(struct watched_devices *devices)
{
	struct watched_device *device;

	TAILQ_FOREACH(device, devices, link) {
		struct device_name *name = &device->view.name;
		const char *shown = name_to_show(devices, device);

		if (device->gone)
			continue;
		if (strcmp(name->shown, shown) != 0)
			name->safe[0] = '\0';
		device->renamed |= !name->safe[0] || strcmp(name->kernel, device->listed.name) != 0;
		text_copy(name->kernel, sizeof(name->kernel), device->listed.name);
		text_copy(name->shown, sizeof(name->shown), shown);
	}
	/* Only now, so that the result does not depend on the order of the newcomers. */
	TAILQ_FOREACH(device, devices, link)
		if (!device->gone && !device->view.name.safe[0])
			give_safe_name(devices, device);
}
