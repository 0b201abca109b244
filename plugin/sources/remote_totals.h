/* SPDX-License-Identifier: MIT */
/* The totals of a port on another node, whose PMA is only ever read by MADs. Pure. */
#pragma once

#include "mad.h"
#include "pma_families.h"

/* The four traffic counters, and then every event up to PMA_QP1_DROPPED. */
#define REMOTE_EVENT_COUNT (PMA_QP1_DROPPED + 1 - PMA_SYMBOL_ERROR)
#define REMOTE_FIELDS \
	((PMA_BIT(PMA_UNICAST_RCV) - 1) | (PMA_BIT(REMOTE_EVENT_COUNT) - 1) << PMA_SYMBOL_ERROR)

/* Zeroed, nothing has been read. Masks are of PMA_BITs. */
struct remote_totals {
	/* Totals that the last reading brought up to date, and that it raised. */
	uint32_t current;
	uint32_t risen;
	/* Stuck at the ceiling now, and at any time. */
	uint32_t saturated;
	uint32_t ever_saturated;
	struct ledger ledgers[PMA_UNICAST_RCV + REMOTE_EVENT_COUNT];
};

/*
 * What to ask for, in this order; returns how many. An agent with 64-bit errors is asked for its
 * narrow registers too only the first time, or if that showed wide ones to be wired to zero.
 */
size_t remote_totals_plan(const struct remote_totals *totals, unsigned int capabilities,
			  enum mad_attribute attributes[2]);
/* Adds the answer to one of those to @reading. */
void remote_totals_parse(enum mad_attribute attribute, const uint8_t data[PMA_DATA_SIZE],
			 unsigned int capabilities, struct pma_reading *reading);

/* Takes a reading that has all the answers, and pma_describe()'s description of each field. */
void remote_totals_record(struct remote_totals *totals, const struct pma_description descriptions[],
			  unsigned int capabilities, const struct pma_reading *reading);

/* One of REMOTE_FIELDS, before it is scaled. */
uint64_t remote_total(const struct remote_totals *totals, size_t id);
