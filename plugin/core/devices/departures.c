/* SPDX-License-Identifier: MIT */
#include "departures.h"

#include <stdlib.h>
#include <string.h>

#include "collector.h"

struct departure {
	char name[DEVICE_NAME_SIZE];
	char parent[DEVICE_NAME_SIZE];
	struct adapter_memory memory;
};

static void forget(struct departures *departures, struct departure *departure)
{
	struct departure *end = departures->items + --departures->count;

	alarms_release(&departure->memory.alarms);
	memmove(departure, departure + 1, (size_t)(end - departure) * sizeof(*departure));
}

void departures_add(struct departures *departures, struct watched_device *device)
{
	struct departure *departure;

	if (departures->count == MAX_DEVICES)
		forget(departures, departures->items);
	departure = array_reserve(departures->items, &departures->capacity, departures->count + 1,
				  sizeof(*departure));
	if (!departure)
		return;
	departures->items = departure;
	departure += departures->count++;
	text_copy(departure->name, sizeof(departure->name), device->listed.name);
	text_copy(departure->parent, sizeof(departure->parent), device->listed.identity.parent);
	departure->memory = device->memory;
	device->memory.alarms = (struct alarms){ 0 };
}

/*
 * An adapter is known by its parent, whatever it is called now. One function may have several
 * devices, so those that also have their old name are paired first. Without a parent there is only
 * the name, which udev may give back after the device's first reading.
 */
static bool is_return(const struct departure *departure, const struct watched_device *device,
		      bool needs_name)
{
	const char *parent = device->listed.identity.parent;
	bool has_name = strcmp(departure->name, device->listed.name) == 0;

	if (!parent[0] || !departure->parent[0])
		return has_name;
	return strcmp(departure->parent, parent) == 0 &&
	       (has_name || (!needs_name && !device->returns));
}

static void welcome_back(struct watched_device *device, struct departure *departure,
			 const struct sink *sink)
{
	device->returns++;
	if (!device->was_read)
		memcpy(device->memory.best_rate, departure->memory.best_rate,
		       sizeof(device->memory.best_rate));
	alarms_take_over(&device->memory.alarms, &departure->memory.alarms);
	watched_device_notify(device, SEVERITY_OKAY, &self_families[SELF_DEVICES], "device is back",
			      sink);
}

void departures_recognise(struct departures *departures, struct watched_devices *devices,
			  const struct sink *sink)
{
	struct watched_device *device;

	for (int needs_name = 1; needs_name >= 0; needs_name--) {
		TAILQ_FOREACH(device, devices, link) {
			for (size_t i = 0;
			     device->renamed && !device->gone && i < departures->count; i++) {
				struct departure *departure = &departures->items[i];

				if (!is_return(departure, device, needs_name || device->was_read))
					continue;
				welcome_back(device, departure, sink);
				forget(departures, departure);
				break;
			}
		}
	}
}

void departures_release(struct departures *departures)
{
	for (size_t i = 0; i < departures->count; i++)
		alarms_release(&departures->items[i].memory.alarms);
	free(departures->items);
}
