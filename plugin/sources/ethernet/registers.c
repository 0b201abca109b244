/* SPDX-License-Identifier: MIT */
#include "registers.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct mapped_statistic {
	size_t position;
	size_t slot;
	struct ethernet_match match;
};

static bool has_priorities(unsigned int family)
{
	return family == ETH_PAUSE_FRAMES || family == ETH_PAUSE_MICROSECONDS ||
	       family == ETH_PRIORITY_BYTES || family == ETH_DISCARDS;
}

size_t slot_of(unsigned int family, unsigned int direction, unsigned int priority)
{
	size_t slot = (size_t)priority * DIRECTION_COUNT + direction;

	assert(priority == 0 || has_priorities(family));
	for (unsigned int earlier = 0; earlier < family; earlier++)
		slot += has_priorities(earlier) ? SLOTS_BY_PRIORITY : DIRECTION_COUNT;
	return slot;
}

/* It spares each interface a copy of its names, which can be 600 kB. The kernel pads them with 0.
 */
static uint64_t hash_names(const struct statistic_name names[], size_t count)
{
	uint64_t hash = count;

	for (size_t at = 0; at < count * sizeof(*names); at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)names + at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	return hash;
}

static bool is_outranked(const struct mapping *mapping, const struct mapped_statistic *item)
{
	for (size_t i = 0; i < mapping->count; i++)
		if (mapping->items[i].slot == item->slot &&
		    mapping->items[i].match.rank < item->match.rank)
			return true;
	return false;
}

/* A driver that has one string twice does not count twice as much. */
static bool is_repeat(const struct mapping *mapping, const struct statistic_name names[],
		      size_t position)
{
	for (size_t i = 0; i < mapping->count; i++)
		if (strncasecmp(names[mapping->items[i].position].text, names[position].text,
				STATISTIC_NAME_SIZE) == 0)
			return true;
	return false;
}

static void drop_outranked(struct mapping *mapping)
{
	for (size_t i = 0; i < mapping->count;)
		if (is_outranked(mapping, &mapping->items[i]))
			mapping->items[i] = mapping->items[--mapping->count];
		else
			i++;
}

int mapping_update(struct mapping *mapping, const struct catalog *catalog, const char *driver,
		   const struct statistic_name names[], size_t count)
{
	uint64_t hash = hash_names(names, count);

	if (count == mapping->name_count && hash == mapping->names_hash)
		return 0;
	mapping->name_count = mapping->count = 0;
	for (size_t i = 0; i < count; i++) {
		char name[STATISTIC_NAME_SIZE + 1] = "";
		struct mapped_statistic *items;
		struct ethernet_match match;

		memcpy(name, names[i].text, STATISTIC_NAME_SIZE);
		/* An older mlx5 has a space after tx_pause_storm_warning_events. */
		for (size_t end = strlen(name); end && name[end - 1] == ' '; end--)
			name[end - 1] = '\0';
		if (!catalog_match_ethernet(catalog, driver, name, &match) ||
		    is_repeat(mapping, names, i))
			continue;
		items = array_reserve(mapping->items, &mapping->capacity, mapping->count + 1,
				      sizeof(*items));
		if (!items)
			return -ENOMEM;
		mapping->items = items;
		items[mapping->count++] = (struct mapped_statistic){
			i, slot_of(match.row->family, match.direction, match.priority), match
		};
	}
	drop_outranked(mapping);
	mapping->name_count = count;
	mapping->names_hash = hash;
	return 1;
}

/* A queue's count goes to the lowest of its priorities. */
static void drop_shared_queues(struct registers *registers, unsigned int family)
{
	for (unsigned int direction = 0; direction < DIRECTION_COUNT; direction++) {
		struct raw_value *first = &registers->slots[slot_of(family, direction, 0)];

		for (size_t priority = PRIORITY_ALL - 1; priority > 0; priority--) {
			struct raw_value *raw = first + priority * DIRECTION_COUNT;

			for (const struct raw_value *lower = first; raw->is_of_queue && lower < raw;
			     lower += DIRECTION_COUNT)
				if (lower->is_of_queue && lower->value == raw->value)
					*raw = (struct raw_value){ .shares_queue = raw->value };
		}
	}
}

/* A virtual machine's function lists the port's counters, and may not read them. */
static void drop_unwitnessed_zeros(struct registers *registers)
{
	const struct raw_value *witness = &registers->slots[slot_of(ETH_WITNESS, 0, 0)];

	if (!witness->origin.source || witness->value)
		return;
	for (size_t i = 0; i < SLOT_COUNT; i++)
		if (registers->slots[i].value == 0 && !registers->slots[i].shares_queue)
			registers->slots[i] = (struct raw_value){ 0 };
}

bool mapping_apply(const struct mapping *mapping, const uint64_t values[],
		   struct registers *registers)
{
	size_t zeros = 0;

	while (zeros < mapping->name_count && values[zeros] == 0)
		zeros++;
	if (zeros == mapping->name_count)
		return false;
	*registers = (struct registers){ 0 };
	for (size_t i = 0; i < mapping->count; i++) {
		const struct mapped_statistic *item = &mapping->items[i];
		struct raw_value *raw = &registers->slots[item->slot];

		raw->origin.source = item->match.row;
		raw->origin.parts++;
		raw->value += values[item->position];
		raw->wrap_bits = item->match.row->wrap_bits;
		raw->is_of_queue = item->match.row->is_of_queue;
		/* A sum of registers that wrap is right only in as many bits. */
		if (raw->wrap_bits && raw->wrap_bits < 64)
			raw->value &= (UINT64_C(1) << raw->wrap_bits) - 1;
	}
	for (unsigned int family = 0; family < ETH_MAPPED_COUNT; family++)
		if (has_priorities(family))
			drop_shared_queues(registers, family);
	drop_unwitnessed_zeros(registers);
	return true;
}

void mapping_release(struct mapping *mapping)
{
	free(mapping->items);
	*mapping = (struct mapping){ 0 };
}

static bool fell(const struct raw_value *before, const struct raw_value *now)
{
	return same_origin(before->origin, now->origin) && now->value < before->value;
}

/* Nothing need fall, since sound counters are 0. But the storms come first after those of PFC. */
bool registers_may_have_shifted(const struct registers *before, const struct registers *now)
{
	size_t storms = slot_of(ETH_PAUSE_STORMS, 0, 0);

	for (size_t i = 0; i < SLOT_COUNT; i++)
		if (fell(&before->slots[i], &now->slots[i]))
			return true;
	return now->slots[storms].value != before->slots[storms].value;
}

bool registers_have_queues(const struct registers *registers)
{
	for (size_t i = 0; i < SLOT_COUNT; i++)
		if (registers->slots[i].is_of_queue)
			return true;
	return false;
}

bool registers_show_moved_queue(const struct registers *before, const struct registers *now)
{
	for (size_t i = 0; i < SLOT_COUNT; i++) {
		const struct raw_value *old = &before->slots[i], *raw = &now->slots[i];

		if (raw->shares_queue != old->shares_queue ||
		    (raw->is_of_queue && !raw->wrap_bits && fell(old, raw)))
			return true;
	}
	return false;
}
