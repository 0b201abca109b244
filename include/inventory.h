/* SPDX-License-Identifier: MIT */
/* A node's ports, each as it was last read, for as long as its device is there. */
#pragma once

#include "options.h"
#include "port_setup.h"
#include "series_names.h"

struct seen_port {
	struct device_name device;
	unsigned int number;
	char netdev[NETDEV_NAME_SIZE];
	/* Its pointers to the subject, adapter and lists are NULL. */
	struct port_status status;
	/* Zeroed unless the options describe adapters. */
	struct adapter_facts adapter;
	struct port_setup setup;
	bool is_stuck;
	/* It has been active, or its counters show that it once was. */
	bool was_used;
	/* Set by a history: the far end as last known, or ""; and whether the last reading had it.
	 */
	char peer[FAR_END_SIZE];
	bool is_peer_current;
	/* Likewise: what both ends have enabled, if the link is below it and that is not expected.
	 */
	uint64_t missed_rate;

	/* Set by expectations_compare(): the profile counts on it. */
	bool is_expected;
	/* Then, what its row asks for. */
	const struct wanted_setup *wanted;
	/* The inventory's own. */
	bool is_present;
};

/* Zeroed, it is empty. */
struct inventory {
	/* By device and number. */
	struct seen_port *ports;
	size_t count;
	size_t capacity;
	size_t stuck_devices;
	/* A device has not answered yet, or memory ran out: there may be more ports. */
	bool is_partial;

	size_t cursor;
	bool has_device_without_ports;
	bool needs_sorting;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument. */
#define for_each_port(each, inventory)                    \
	for (struct seen_port *each = (inventory)->ports; \
	     each && each < (inventory)->ports + (inventory)->count; (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Around each cycle of the devices, which come @interval_ns apart; @is_whole is what that returned.
 */
void inventory_begin(struct inventory *inventory, uint64_t interval_ns);
void inventory_end(struct inventory *inventory, const struct options *options, bool is_whole);
/* What a sink's functions of the same names are given. */
void inventory_take_sample(struct inventory *inventory, const struct sample *sample,
			   const struct sample_time *time);
void inventory_take_port(struct inventory *inventory, const struct port_status *status);
void inventory_take_device(struct inventory *inventory, const struct subject *device,
			   bool is_stuck);

void inventory_release(struct inventory *inventory);

/* The port that @subject is, or for a device its first; or NULL. */
struct seen_port *inventory_find(const struct inventory *inventory, const struct subject *subject);
/* Whether any port goes by this name, as for the Port option. */
bool inventory_has_match(const struct inventory *inventory, const struct matcher *matcher);

static inline bool seen_port_works(const struct seen_port *port)
{
	return port_is_active(&port->status) && !port->is_stuck;
}

static inline struct subject seen_port_subject(const struct seen_port *port)
{
	return subject_of_port(&port->device, port->number);
}

/* A virtual function or subfunction: one that is made, handed out and removed as containers come.
 */
bool seen_port_is_virtual(const struct seen_port *port);

struct subject_title seen_port_title(const struct seen_port *port);
/* Bits per second, or 0 if no ExpectRate matches. An expression does not count on virtual ports. */
uint64_t seen_port_expected_rate(const struct seen_port *port, const struct options *options);

/* About a megabyte or more, by its own counters. */
bool port_has_carried_data(const struct port_status *status);
