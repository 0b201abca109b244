/* SPDX-License-Identifier: MIT */
#include "fed_devices.h"

#include <stdlib.h>

#include "port_totals.h"

struct fed_device {
	struct port_feed *feed;
	struct tenancy tenancy;
	/* One that is not may be stuck in its last reading, which nothing should wait for. */
	bool is_listed;
	struct fed_device *next;
};

bool fed_devices_find(struct fed_devices *fed, const struct visit *visit)
{
	struct port_feed *feed;

	while ((feed = port_feed_claim(visit_shared(visit)))) {
		struct fed_device *device = allocate(sizeof(*device));

		if (!device)
			break;
		*device = (struct fed_device){ .feed = feed, .next = fed->first };
		fed->first = device;
	}
	return fed->first;
}

static const struct device_view *find_view(const struct device_views *views, uint32_t index)
{
	for (size_t i = 0; i < views->count; i++)
		if (views->items[i].index == index)
			return &views->items[i];
	return NULL;
}

static void take_device(struct fed_devices *fed, struct fed_device *device, struct visit *visit,
			const struct device_views *views, const struct job_device *devices)
{
	const struct device_view *view = find_view(views, device->feed->device_index);
	struct port_record *record;

	for (const struct job_device *listed = devices; view && listed; listed = listed->next)
		if (listed->index == view->index)
			tenancy_learn_owners(&device->tenancy, &listed->objects[OBJECT_CONTEXT],
					     listed->contexts_listed_ns);
	/* Only whole cycles, so that a job's sum over devices is of one time. */
	while ((record = port_feed_take(visit_shared(visit), device->feed, views->listed_ns))) {
		tenancy_take(&device->tenancy, &fed->accounts, visit, record);
		port_record_free(record);
	}
	device->is_listed = view;
	tenancy_note_stuck(&device->tenancy, !view || view->stuck, visit->now_ns);
}

void fed_devices_take(struct fed_devices *fed, struct thread_jobs *threads,
		      const struct device_views *views, const struct job_device *devices)
{
	struct visit *visit = threads->visit;

	fed->accounts.now_ticks = threads->lookup.now_ticks;
	for (struct fed_device **link = &fed->first; *link;) {
		struct fed_device *device = *link;

		take_device(fed, device, visit, views, devices);
		if (!port_feed_retire(visit_shared(visit), device->feed)) {
			link = &device->next;
			continue;
		}
		*link = device->next;
		tenancy_release(&device->tenancy);
		free(device);
	}
}

void fed_devices_publish(struct fed_devices *fed, struct visit *visit,
			 const struct device_views *views)
{
	for (const struct fed_device *device = fed->first; device; device = device->next)
		if (device->is_listed)
			tenancy_tell_dependents(&device->tenancy, fed->accounts.table);
	port_totals_publish(fed->accounts.table, &fed->accounts.faults, visit, views->listed_ns);
}

void fed_devices_release(struct fed_devices *fed, struct visit *visit)
{
	while (fed->first) {
		struct fed_device *device = fed->first;

		fed->first = device->next;
		tenancy_release(&device->tenancy);
		free(device);
	}
	counter_set_release(&fed->accounts.faults, visit);
}
