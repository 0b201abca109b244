/* SPDX-License-Identifier: MIT */
#include "inventory.h"

#include <stdlib.h>
#include <string.h>

#include "port_group.h"

/* A subnet manager alone sends less than this to a port that is cabled but has no users. */
#define USED_DATA_WORDS 250000

void inventory_begin(struct inventory *inventory, uint64_t interval_ns)
{
	inventory->stuck_devices = 0;
	inventory->is_partial = inventory->has_device_without_ports = false;
	for_each_port(port, inventory) {
		port->is_present = false;
		setup_let_pass(&port->setup, interval_ns);
	}
}

static struct seen_port *find_or_add(struct inventory *inventory, const struct subject *subject)
{
	struct seen_port *ports = inventory->ports;

	for (size_t tried = 0; tried < inventory->count; tried++) {
		struct seen_port *port = &ports[inventory->cursor++ % inventory->count];

		if (port->device.registration == subject->device->registration &&
		    port->number == subject->port)
			return port;
	}
	ports = array_reserve(ports, &inventory->capacity, inventory->count + 1, sizeof(*ports));
	if (!ports)
		return NULL;
	inventory->ports = ports;
	inventory->needs_sorting = true;
	ports[inventory->count] = (struct seen_port){ .number = subject->port };
	return &ports[inventory->count++];
}

static uint64_t raw_count(const struct port_status *status, enum pma_field_id field)
{
	return status->has_raw & PMA_BIT(field) ? status->raw[field] : 0;
}

bool port_has_carried_data(const struct port_status *status)
{
	return raw_count(status, PMA_RCV_DATA) >= USED_DATA_WORDS ||
	       raw_count(status, PMA_XMIT_DATA) >= USED_DATA_WORDS;
}

/* A port keeps its LID when the link drops, and one that has never been cabled has none. */
static bool shows_use(const struct port_status *status)
{
	uint64_t lid = port_status_value(status, ATTRIBUTE_LID);

	return port_is_active(status) || port_has_carried_data(status) ||
	       (lid && lid <= LAST_UNICAST_LID && raw_count(status, PMA_LINK_DOWNED));
}

void inventory_take_port(struct inventory *inventory, const struct port_status *status)
{
	struct seen_port *port = find_or_add(inventory, status->subject);

	inventory->is_partial |= !port;
	if (!port)
		return;
	port->device = *status->subject->device;
	memcpy(port->netdev, status->subject->netdev, sizeof(port->netdev));
	if (status->adapter)
		port->adapter = *status->adapter;
	port->status = *status;
	port->status.subject = NULL;
	port->status.adapter = NULL;
	port->status.optional_counters = NULL;
	port->was_used |= shows_use(status);
}

void inventory_take_sample(struct inventory *inventory, const struct sample *sample,
			   const struct sample_time *time)
{
	const struct subject *subject = sample->subject;

	if (subject->scope > SCOPE_DEVICE || !setup_is_told_by(sample->metric.family))
		return;
	for_each_port(port, inventory)
		if (port->device.registration == subject->device->registration &&
		    (subject->scope == SCOPE_DEVICE || port->number == subject->port))
			setup_take(&port->setup, sample, time);
}

void inventory_take_device(struct inventory *inventory, const struct subject *device, bool is_stuck)
{
	bool has_port = false;

	for_each_port(port, inventory) {
		if (port->device.registration != device->device->registration)
			continue;
		inventory->needs_sorting |= strcmp(port->device.shown, device->device->shown) != 0;
		port->device = *device->device;
		port->is_stuck = is_stuck;
		port->is_present = has_port = true;
	}
	inventory->stuck_devices += is_stuck;
	inventory->has_device_without_ports |= !has_port && !is_stuck;
}

static int compare_ports(const void *first, const void *second)
{
	const struct seen_port *a = first, *b = second;
	int order = strverscmp(a->device.shown, b->device.shown);

	return order ? order : (int)a->number - (int)b->number;
}

void inventory_end(struct inventory *inventory, const struct options *options, bool is_whole)
{
	size_t kept = 0;

	for_each_port(port, inventory) {
		if (!port->is_present || !options_select_port(options, &port->device, port->number))
			continue;
		if (port != &inventory->ports[kept])
			inventory->ports[kept] = *port;
		kept++;
	}
	inventory->count = kept;
	if (inventory->needs_sorting && kept)
		qsort(inventory->ports, kept, sizeof(*inventory->ports), compare_ports);
	inventory->needs_sorting = false;
	inventory->is_partial |= !is_whole && inventory->has_device_without_ports;
}

void inventory_release(struct inventory *inventory)
{
	free(inventory->ports);
	*inventory = (struct inventory){ 0 };
}

struct seen_port *inventory_find(const struct inventory *inventory, const struct subject *subject)
{
	for_each_port(port, inventory)
		if (subject->device && port->device.registration == subject->device->registration &&
		    (subject->scope == SCOPE_DEVICE || port->number == subject->port))
			return port;
	return NULL;
}

bool inventory_has_match(const struct inventory *inventory, const struct matcher *matcher)
{
	for_each_port(port, inventory)
		if (port_matches(matcher, &port->device, port->number))
			return true;
	return false;
}

struct subject_title seen_port_title(const struct seen_port *port)
{
	struct subject subject = seen_port_subject(port);

	return subject_title(&subject);
}

bool seen_port_is_virtual(const struct seen_port *port)
{
	/* A subfunction sits on an auxiliary device, such as mlx5_core.sf.2. */
	return port->status.is_virtual_function || strstr(port->adapter.function, ".sf.");
}

uint64_t seen_port_expected_rate(const struct seen_port *port, const struct options *options)
{
	const struct port_settings *settings = port_settings_of(options);

	for (size_t i = settings->expected_rate_count; i > 0; i--) {
		const struct expected_rate *rate = &settings->expected_rates[i - 1];

		if (port_matches(&rate->port, &port->device, port->number) &&
		    !(rate->port.is_regex && seen_port_is_virtual(port)))
			return rate->bits_per_second;
	}
	return 0;
}
