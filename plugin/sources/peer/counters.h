/* SPDX-License-Identifier: MIT */
/* The series of a far end's counters. They belong to our port, and outlast any one far end. */
#pragma once

#include "../remote_totals.h"

/* It points into itself, so it stays where it was described. */
struct peer_counter {
	struct family family;
	char name[48];
	char flat[48];
	char help[256];
	struct label_values saturation_labels;
	char saturation_name[64];

	uint64_t total;
	/* What the present far end's own total was when it was last added to that. */
	uint64_t taken;
};

/* Masks are of PMA_BITs. */
struct peer_counters {
	uint32_t selected;
	uint32_t flagged;
	/* Those that have a total, and those for which @taken is of the present far end. */
	uint32_t started;
	uint32_t followed;
	uint32_t saturated;
	uint32_t ever_saturated;
	/* From an earlier registration. */
	uint32_t may_have_alarm;
	struct peer_counter fields[PMA_FIELD_COUNT];
	/* As of any port. Nothing changes them, so the thread for far ends may read them. */
	struct pma_description descriptions[PMA_FIELD_COUNT];
};

/* For zeroed counters. */
void peer_counters_describe(struct peer_counters *counters, const struct options *options);
/* What the next far end has counted until it is first read is none of this port's. */
void peer_counters_change_far_end(struct peer_counters *counters);
void peer_counters_publish(struct peer_counters *counters, struct visit *visit,
			   const struct remote_totals *totals);

void peer_list_counters(const struct catalog *catalog, family_entry_fn visit, void *arg);
