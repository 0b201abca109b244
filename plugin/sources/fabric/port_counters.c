/* SPDX-License-Identifier: MIT */
#include "port_counters.h"

#include <stdlib.h>

#define BASIC_ATTRIBUTES (ATTRIBUTE_BIT(PMA_COUNTERS) | ATTRIBUTE_BIT(PMA_COUNTERS_EXTENDED))
#define MELLANOX 0x0002c9

static const struct {
	enum mad_attribute attribute;
	/* PMA_BITs of the errors that it explains. */
	uint32_t errors;
	/* Its counters, among the causes or those of FEC. */
	uint8_t first;
	uint8_t count;
	uint8_t bits;
} follow_ups[FOLLOW_UP_COUNT] = {
	[FOLLOW_RCV_ERRORS] = { PMA_RCV_ERROR_DETAILS,
				PMA_BIT(PMA_RCV_ERRORS) | PMA_BIT(PMA_RCV_SWITCH_RELAY_ERRORS), 0,
				PMA_RCV_ERROR_CAUSES, 16 },
	[FOLLOW_DISCARDS] = { PMA_XMIT_DISCARD_DETAILS, PMA_BIT(PMA_XMIT_DISCARDS),
			      PMA_RCV_ERROR_CAUSES, PMA_DISCARD_CAUSES, 16 },
	[FOLLOW_FEC] = { PMA_EXTENDED_SPEEDS_COUNTERS,
			 PMA_BIT(PMA_SYMBOL_ERROR) | PMA_BIT(PMA_LINK_ERROR_RECOVERY) |
				 PMA_BIT(PMA_LINK_DOWNED) | PMA_BIT(PMA_RCV_ERRORS),
			 0, PMA_FEC_COUNT, 32 },
};

void port_counters_free(struct port_counters *counters)
{
	if (counters)
		free(counters->causes);
	free(counters);
}

bool attribute_is_basic(enum mad_attribute attribute)
{
	return ATTRIBUTE_BIT(attribute) & BASIC_ATTRIBUTES;
}

void port_counters_plan(struct port_counters *counters, unsigned int capabilities)
{
	enum mad_attribute attributes[2];
	size_t count = remote_totals_plan(&counters->totals, capabilities, attributes);

	counters->wanted = counters->answered = 0;
	counters->pending.has_narrow = counters->pending.has_wide = 0;
	while (count)
		counters->wanted |= (uint16_t)ATTRIBUTE_BIT(attributes[--count]);
}

static uint64_t raw_value(const struct pma_reading *reading, size_t id)
{
	if (reading->has_wide & PMA_BIT(id) && reading->wide[id])
		return reading->wide[id];
	return reading->has_narrow & PMA_BIT(id) ? reading->narrow[id] : 0;
}

static uint64_t raw_sum(const struct pma_reading *reading, uint32_t fields)
{
	uint64_t sum = 0;

	for (; fields; fields &= fields - 1)
		sum += raw_value(reading, (size_t)__builtin_ctz(fields));
	return sum;
}

static unsigned int follow_ups_due(const struct port_counters *counters)
{
	unsigned int due = counters->wants_fec || !counters->fec_cycle
				   ? ATTRIBUTE_BIT(PMA_EXTENDED_SPEEDS_COUNTERS)
				   : 0;

	for (size_t i = 0; i < FOLLOW_UP_COUNT; i++)
		if (raw_sum(&counters->pending, follow_ups[i].errors) != counters->followed[i])
			due |= ATTRIBUTE_BIT(follow_ups[i].attribute);
	return due;
}

static struct side_counter *counters_of(struct port_counters *counters, size_t follow_up)
{
	return follow_up == FOLLOW_FEC ? counters->fec
				       : counters->causes + follow_ups[follow_up].first;
}

static bool take_follow_up(struct port_counters *counters, size_t follow_up, const uint8_t *data)
{
	if (follow_up != FOLLOW_FEC && !counters->causes) {
		counters->causes = allocate(CAUSE_COUNT * sizeof(*counters->causes));
		if (!counters->causes)
			return false;
	}
	for (size_t i = 0; i < follow_ups[follow_up].count; i++)
		counters_of(counters, follow_up)[i].pending =
			follow_up == FOLLOW_FEC ? pma_parse_fec_blocks(data, (enum pma_fec_field)i)
						: pma_parse_cause(data, i);
	return true;
}

void port_counters_take(struct port_counters *counters, enum mad_attribute attribute,
			const struct mad_reply *reply, unsigned int capabilities,
			unsigned int offered)
{
	uint16_t bit = (uint16_t)ATTRIBUTE_BIT(attribute);

	counters->wanted &= (uint16_t)~bit;
	if (reply->status) {
		if (attribute_is_basic(attribute))
			counters->wanted = counters->answered = 0;
		return;
	}
	for (size_t i = 0; i < FOLLOW_UP_COUNT; i++)
		if (follow_ups[i].attribute == attribute &&
		    take_follow_up(counters, i, reply->data))
			counters->answered |= bit;
	if (!attribute_is_basic(attribute))
		return;
	remote_totals_parse(attribute, reply->data, capabilities, &counters->pending);
	counters->pending.answered_ns = reply->answered_ns;
	counters->answered |= bit;
	if (!(counters->wanted & BASIC_ATTRIBUTES))
		counters->wanted |= (uint16_t)(follow_ups_due(counters) & offered);
}

bool port_counters_are_whole(const struct port_counters *counters)
{
	return counters->answered & BASIC_ATTRIBUTES && !(counters->wanted & BASIC_ATTRIBUTES);
}

static void commit_follow_up(struct port_counters *counters, size_t follow_up)
{
	struct ledger_rule rule = { .ceiling_bits = follow_ups[follow_up].bits };

	for (size_t i = 0; i < follow_ups[follow_up].count; i++) {
		struct side_counter *side = &counters_of(counters, follow_up)[i];

		if (!side->track.known)
			side->total = side->pending;
		side->total += ledger_track_step(&side->track, rule, side->pending);
	}
	counters->followed[follow_up] = raw_sum(&counters->pending, follow_ups[follow_up].errors);
}

static bool counts_wait(const struct remote_totals *totals)
{
	return totals->current & ~totals->saturated & PMA_BIT(PMA_XMIT_WAIT);
}

/* Across a clear the total misses some ticks, and rises by another amount than the register. */
static double wait_rate_of(const struct port_counters *counters, uint64_t ticks)
{
	const struct pma_reading *reading = &counters->pending;

	if (raw_value(reading, PMA_XMIT_WAIT) != counters->raw_wait + ticks ||
	    reading->answered_ns <= counters->read_ns)
		return -1;
	return (double)ticks * (double)NS_PER_SECOND /
	       (double)(reading->answered_ns - counters->read_ns);
}

unsigned int port_counters_commit(struct port_counters *counters,
				  const struct pma_description descriptions[],
				  unsigned int capabilities, uint32_t cycle)
{
	const struct pma_reading *reading = &counters->pending;
	struct remote_totals *totals = &counters->totals;
	uint64_t waited = remote_total(totals, PMA_XMIT_WAIT);
	uint64_t packets = raw_value(reading, PMA_RCV_PACKETS);
	bool counted_wait = counts_wait(totals);
	unsigned int news = 0;

	remote_totals_record(totals, descriptions, capabilities, reading);
	for (size_t i = 0; i < FOLLOW_UP_COUNT; i++)
		if (counters->answered & ATTRIBUTE_BIT(follow_ups[i].attribute))
			commit_follow_up(counters, i);
	if (counters->answered & ATTRIBUTE_BIT(PMA_EXTENDED_SPEEDS_COUNTERS))
		counters->fec_cycle = cycle;

	if (totals->risen & PMA_BIT(PMA_LINK_DOWNED))
		news |= NEWS_LINK_DROPPED;
	if (totals->risen & PMA_BIT(PMA_RCV_PACKETS))
		news |= NEWS_RECEIVED;
	/* Narrow registers are cleared all the time. */
	if (reading->has_wide && packets < counters->raw_packets)
		news |= NEWS_RESTARTED;
	counters->wait_rate = -1;
	if (counted_wait && counts_wait(totals) && !(news & (NEWS_LINK_DROPPED | NEWS_RESTARTED)))
		counters->wait_rate =
			wait_rate_of(counters, remote_total(totals, PMA_XMIT_WAIT) - waited);
	counters->is_idle = counters->read_cycle && !(news & NEWS_RECEIVED);
	counters->raw_packets = packets;
	counters->raw_wait = raw_value(reading, PMA_XMIT_WAIT);
	counters->read_ns = reading->answered_ns;
	counters->read_cycle = counters->done_cycle = cycle;
	counters->wants_fec = false;
	return news;
}

/* Whether a tick's bytes go over one lane, or over all lanes of the port. */
static const struct ticking {
	uint16_t device;
	bool is_of_port;
} tickings[] = {
	/* SwitchX, Switch-IB and Switch-IB 2. */
	{ 0xc738, false },
	{ 0xcb20, false },
	{ 0xcf08, false },
	/* Quantum 1 to 3. */
	{ 0xd2f0, true },
	{ 0xd2f2, true },
	{ 0xd2f4, true },
};

static const struct ticking *ticking_of(const struct smp_node *device)
{
	for (size_t i = 0; device->vendor == MELLANOX && i < ARRAY_SIZE(tickings); i++)
		if (tickings[i].device == device->device)
			return &tickings[i];
	return NULL;
}

bool device_has_known_tick(const struct smp_node *device)
{
	return ticking_of(device);
}

double wait_share(const struct smp_node *device, struct link_rate rate, unsigned int tick_bytes,
		  double ticks_per_second)
{
	/* A lane's data, without its encoding. FDR10 carries a quarter more than the QDR it shows.
	 */
	static const double megabits[LANE_SPEED_COUNT] = {
		[SPEED_SDR] = 2000,   [SPEED_DDR] = 4000,  [SPEED_FDR] = 13636,
		[SPEED_EDR] = 25000,  [SPEED_HDR] = 50000, [SPEED_NDR] = 100000,
		[SPEED_XDR] = 200000,
	};
	const struct ticking *ticking = ticking_of(device);
	double bytes_per_second = megabits[rate.speed] * 1e6 / 8;

	if (!ticking || !rate.lanes || !tick_bytes || bytes_per_second <= 0 || ticks_per_second < 0)
		return -1;
	if (ticking->is_of_port)
		bytes_per_second *= rate.lanes;
	/* Our times are those of the replies, so a stalled port can seem a little over. */
	return MIN_OF(ticks_per_second * tick_bytes / bytes_per_second, 1);
}
