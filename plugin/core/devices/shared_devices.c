/* SPDX-License-Identifier: MIT */
#include "shared_devices.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void shared_devices_init(struct shared_devices *shared, const struct options *options)
{
	pthread_mutex_init(&shared->lock, NULL);
	for (size_t i = 0; i < options->table.count; i++)
		for (const struct source *const *source = options->table.groups[i]->sources;
		     *source; source++)
			shared->are_needed |=
				(*source)->needs_devices && options->groups & GROUP_BIT(i);
}

void shared_devices_release(struct shared_devices *shared)
{
	free(shared->views.items);
	pthread_mutex_destroy(&shared->lock);
}

void shared_devices_begin(struct shared_devices *shared)
{
	pthread_mutex_lock(&shared->lock);
	shared->views.count = 0;
	shared->known = true;
}

void shared_devices_add(struct shared_devices *shared, const struct device_view *view)
{
	struct device_views *views = &shared->views;
	struct device_view *items =
		array_reserve(views->items, &views->capacity, views->count + 1, sizeof(*items));

	shared->known &= items != NULL;
	if (!items)
		return;
	views->items = items;
	items[views->count++] = *view;
}

void shared_devices_end(struct shared_devices *shared, bool is_complete)
{
	shared->known &= is_complete;
	shared->views.listed_ns = clock_monotonic_ns();
	pthread_mutex_unlock(&shared->lock);
}

int visit_list_devices(struct visit *visit, struct device_views *views)
{
	struct shared_devices *shared = visit->context->shared_devices;
	struct device_view *items;
	int status;

	pthread_mutex_lock(&shared->lock);
	items = array_reserve(views->items, &views->capacity, shared->views.count, sizeof(*items));
	status = !items ? -ENOMEM : shared->known ? 0 : -EAGAIN;
	views->count = status ? 0 : shared->views.count;
	views->listed_ns = shared->views.listed_ns;
	if (items)
		views->items = items;
	if (items && views->count)
		memcpy(items, shared->views.items, views->count * sizeof(*items));
	pthread_mutex_unlock(&shared->lock);
	return status;
}
