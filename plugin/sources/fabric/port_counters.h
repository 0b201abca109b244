/* SPDX-License-Identifier: MIT */
/*
 * The counters of one switch port. A PMA's answers do not say whose they are, so they wait here
 * until the LID is known to be still the switch's, and only then enter the totals. Pure.
 */
#pragma once

#include "../remote_totals.h"
#include "mad_engine.h"
#include "smp.h"

#define ATTRIBUTE_BIT(attribute) (1U << (attribute))
#define CAUSE_COUNT (PMA_RCV_ERROR_CAUSES + PMA_DISCARD_CAUSES)

/* A counter of an optional attribute, which has one narrow register. */
struct side_counter {
	uint64_t total;
	struct ledger_track track;
	uint32_t pending;
};

/* The optional attributes that are read when some errors move. */
enum follow_up {
	FOLLOW_RCV_ERRORS,
	FOLLOW_DISCARDS,
	FOLLOW_FEC,
	FOLLOW_UP_COUNT,
};

struct port_counters {
	struct remote_totals totals;
	struct side_counter fec[PMA_FEC_COUNT];
	/* CAUSE_COUNT of them, its own; NULL until one is read. */
	struct side_counter *causes;
	/* The sums of raw errors that each optional attribute was last read for. */
	uint64_t followed[FOLLOW_UP_COUNT];
	uint64_t raw_packets;
	uint64_t raw_wait;
	uint64_t read_ns;
	/* The ticks that port_xmit_wait rose by in a second, or below 0 if that is not known. */
	double wait_rate;
	/* The cycles of the last reading and of the last of FEC, and the last that is over with. */
	uint32_t read_cycle;
	uint32_t fec_cycle;
	uint32_t done_cycle;
	bool wants_fec;
	bool is_idle;

	/* The reading under way. ATTRIBUTE_BITs: yet to be answered, and answered. */
	uint16_t wanted;
	uint16_t answered;
	bool is_asking;
	struct pma_reading pending;
};

/* What a reading says of the link. */
enum port_news {
	NEWS_LINK_DROPPED = 1 << 0,
	NEWS_RESTARTED = 1 << 1,
	NEWS_RECEIVED = 1 << 2,
};

void port_counters_free(struct port_counters *counters);

/* Begins a reading. */
void port_counters_plan(struct port_counters *counters, unsigned int capabilities);
/* Takes an answer. After the last of those that were planned, it wants what is @offered and due. */
void port_counters_take(struct port_counters *counters, enum mad_attribute attribute,
			const struct mad_reply *reply, unsigned int capabilities,
			unsigned int offered);
/* Whether an attribute is one without which there is no reading. */
bool attribute_is_basic(enum mad_attribute attribute);
bool port_counters_are_whole(const struct port_counters *counters);
/* Adds a whole reading to the totals. Returns its port_news. */
unsigned int port_counters_commit(struct port_counters *counters,
				  const struct pma_description descriptions[],
				  unsigned int capabilities, uint32_t cycle);

/* Whether the length of this device's tick can be worked out. */
bool device_has_known_tick(const struct smp_node *device);
/* The share of time that so many ticks a second are, or below 0 if that is not known. */
double wait_share(const struct smp_node *device, struct link_rate rate, unsigned int tick_bytes,
		  double ticks_per_second);
