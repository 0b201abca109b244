/* SPDX-License-Identifier: MIT */
/* Which of a driver's statistics feed which series, and their raw values in one reading. */
#pragma once

#include "catalog.h"
#include "ethtool_statistics.h"

/* A slot is one series that an interface can have. Only four families have priorities. */
#define SLOTS_BY_PRIORITY ((size_t)DIRECTION_COUNT * (PRIORITY_ALL + 1))
#define SLOT_COUNT (4 * SLOTS_BY_PRIORITY + (size_t)DIRECTION_COUNT * (ETH_WITNESS + 1 - 4))

size_t slot_of(unsigned int family, unsigned int direction, unsigned int priority);

/* Totals may go on from one raw value to the next only while this stays the same. */
struct origin {
	/* A row of the catalog, or whatever else stands for a source; NULL if there is no value. */
	const void *source;
	/* How many statistics are added up, or what else tells a source's registers apart. */
	unsigned int parts;
};

struct raw_value {
	struct origin origin;
	uint64_t value;
	uint8_t wrap_bits;
	bool is_of_queue;
	/* There is no value because a lower priority has the same queue, which is in use. */
	bool shares_queue;
};

struct registers {
	struct raw_value slots[SLOT_COUNT];
};

static inline bool same_origin(struct origin a, struct origin b)
{
	return a.source == b.source && a.parts == b.parts;
}

/* Zeroed, it knows no names. */
struct mapping {
	size_t name_count;
	uint64_t names_hash;
	struct mapped_statistic *items;
	size_t count;
	size_t capacity;
};

/* Returns 1 if these are other names than it had, 0 if not, or -ENOMEM. */
int mapping_update(struct mapping *mapping, const struct catalog *catalog, const char *driver,
		   const struct statistic_name names[], size_t count);
/* @values go with the names. Returns false if all are 0, which is how a driver in reset answers. */
bool mapping_apply(const struct mapping *mapping, const uint64_t values[],
		   struct registers *registers);
void mapping_release(struct mapping *mapping);

/* Whether @now could be values that stand under the names of others. */
bool registers_may_have_shifted(const struct registers *before, const struct registers *now);
bool registers_have_queues(const struct registers *registers);
/* Whether the counts show that a priority has been given another queue. */
bool registers_show_moved_queue(const struct registers *before, const struct registers *now);
