/* SPDX-License-Identifier: MIT */
#include "remote_totals.h"

static size_t position_of(size_t id)
{
	return id < PMA_SYMBOL_ERROR ? id : id - PMA_SYMBOL_ERROR + PMA_UNICAST_RCV;
}

uint64_t remote_total(const struct remote_totals *totals, size_t id)
{
	return totals->ledgers[position_of(id)].total;
}

static bool needs_narrow(const struct remote_totals *totals, unsigned int capabilities)
{
	bool needs = !(capabilities & PMA_WIDE_ERRORS) || !totals->ledgers[0].started;

	for (size_t i = 0; i < ARRAY_SIZE(totals->ledgers); i++)
		needs |= totals->ledgers[i].wired_to_zero;
	return needs;
}

size_t remote_totals_plan(const struct remote_totals *totals, unsigned int capabilities,
			  enum mad_attribute attributes[2])
{
	size_t count = 0;

	/* Narrow first, for the reason that pma_agent_read() gives. */
	if (needs_narrow(totals, capabilities))
		attributes[count++] = PMA_COUNTERS;
	if (capabilities & PMA_WIDE_TRAFFIC)
		attributes[count++] = PMA_COUNTERS_EXTENDED;
	return count;
}

void remote_totals_parse(enum mad_attribute attribute, const uint8_t data[PMA_DATA_SIZE],
			 unsigned int capabilities, struct pma_reading *reading)
{
	if (attribute == PMA_COUNTERS)
		pma_parse_counters(data, reading);
	else
		pma_parse_extended(data, capabilities, reading);
}

void remote_totals_record(struct remote_totals *totals, const struct pma_description descriptions[],
			  unsigned int capabilities, const struct pma_reading *reading)
{
	uint32_t fields = (reading->has_narrow | reading->has_wide) & REMOTE_FIELDS;

	totals->current = totals->risen = totals->saturated = 0;
	for (; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		struct ledger *ledger = &totals->ledgers[position_of(id)];
		struct ledger_reading field = pma_field_reading(&descriptions[id], id, reading);
		bool was_started = ledger->started;
		uint64_t before = ledger->total;

		if (pma_is_meaningless(&field,
				       pma_fields[id].needs & ~capabilities && !was_started))
			continue;
		if (ledger_record(ledger, &field))
			totals->current |= PMA_BIT(id);
		if (was_started && ledger->total != before)
			totals->risen |= PMA_BIT(id);
		if (ledger->saturated)
			totals->saturated |= PMA_BIT(id);
	}
	totals->ever_saturated |= totals->saturated;
}
