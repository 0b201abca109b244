/* SPDX-License-Identifier: MIT */
/* The notifications that follow from an interface's totals. Each goes by its total's series. */
#pragma once

#include "../port_interfaces.h"
#include "registers.h"
#include "rise_alarm.h"

/* What a reading found beside its totals. */
struct link_conditions {
	/* 0 if it is not known. */
	uint64_t pfc_mask;
	bool is_up;
	uint64_t carrier_losses;
	/* What the port had sent by RDMA just before. */
	uint64_t rdma_bytes;
	bool has_statistics;
};

/* Bytes that were sent since they were last judged. */
struct sent_bytes {
	bool is_new;
	uint64_t rdma;
	uint64_t by_priority[PRIORITY_ALL];
};

/* Zeroed at first. Only the device's thread uses it. */
struct link_alarms {
	struct link_conditions now, before;
	struct slot_alarm {
		struct rise_alarm rise;
		/* For errors: the stretch in which the total was last read. */
		uint64_t stretch;
		/* For pause and bytes: the total at the start of a span, and when that was, or 0.
		 */
		uint64_t base;
		uint64_t base_ns;
	} slots[SLOT_COUNT];
	struct sent_bytes sent;
};

struct link_total {
	enum ethernet_family family;
	enum direction direction;
	unsigned int priority;
	/* The driver no longer counts it, and there is no value. */
	bool is_gone;
	uint64_t value;
};

/* For each reading, and then for each total that it has published or lost. */
void link_alarms_begin(struct link_alarms *alarms, struct link_conditions conditions);
void link_alarms_take(struct link_alarms *alarms, struct port_interface *interface,
		      struct visit *visit, struct link_total total);

/* RDMA on a priority without PFC. It is of the whole port, whose members share its bytes. */
struct lossy_alarm {
	bool is_raised;
	uint8_t lossy_spans;
	uint8_t idle_readings;
};

void lossy_alarm_review(struct lossy_alarm *alarm, const struct port_interfaces *interfaces,
			struct link_alarms *(*alarms_of)(const struct port_interface *interface),
			struct visit *visit);
