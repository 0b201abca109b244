/* SPDX-License-Identifier: MIT */
/* What each of a PMA's fields is published as, and how its registers behave. */
#pragma once

#include "ledger.h"
#include "port_group.h"

/* It points into itself, so it stays where it was described. */
struct pma_description {
	struct counter_info info;
	/* The field is published only as one of the four traffic series. */
	bool feeds;
	/* Where the driver lets its narrow or its wide register wrap, or 0. */
	uint8_t wrap_bits;
	uint8_t wide_wrap_bits;
	struct metric metric;
	struct metric saturation;

	struct family family;
	struct label_values saturation_labels;
	char saturation_name[48];
};

/* @driver is "" for a port of another node. */
void pma_describe(struct pma_description *description, const struct catalog *catalog,
		  const char *driver, size_t id);

/* The families that a PMA's counters make. */
void pma_list_families(const struct catalog *catalog, family_entry_fn visit, void *arg);

/* A flag goes with its counter, unless it is ignored by name. */
static inline bool pma_flag_is_selected(const struct options *options, struct metric flag)
{
	return !options->counters.inverted || options_select_metric(options, flag);
}

/* One field of a reading, for its ledger. */
static inline struct ledger_reading pma_field_reading(const struct pma_description *description,
						      size_t id, const struct pma_reading *all)
{
	return (struct ledger_reading){
		.narrow = all->narrow[id],
		.wide = all->wide[id],
		.has_narrow = all->has_narrow & PMA_BIT(id),
		.has_wide = all->has_wide & PMA_BIT(id),
		.narrow_rule = { description->wrap_bits,
				 description->wrap_bits ? 0 : pma_fields[id].narrow_bits },
		.wide_wrap_bits = description->wide_wrap_bits,
	};
}

/* Whether a reading says nothing. A field that is @unsupported counts once it is not 0. */
static inline bool pma_is_meaningless(const struct ledger_reading *reading, bool unsupported)
{
	/* All ones is what a device that has dropped off its bus reads as. */
	if (reading->wide == UINT64_MAX || reading->narrow == UINT64_MAX)
		return true;
	return unsupported && reading->wide == 0 && reading->narrow == 0;
}
