/* SPDX-License-Identifier: MIT */
/* When a port's PMA may be read by MADs, and reading it so. */
#pragma once

#include "pma_agent.h"
#include "sources.h"

/* Zeroed, nothing is known yet. */
struct pma_mads {
	struct pma_agent agent;
	/* What stood in the way last time; it is assumed to remain while @retry pauses. */
	const struct access_reason *hindrance;
	struct fault retry;
	struct fault answers;
	struct fault clearing;

	/* When the counters were last asked for. */
	uint64_t sent_ns;

	bool capabilities_known;
	unsigned int capabilities;
	bool key_known;
	uint64_t key_searched_ns;
	bool has_virtual_functions;
	uint64_t functions_checked_ns;
	uint64_t list_version;
	bool hindrance_logged;
};

/* PMA_BITs. */
struct pma_wishes {
	uint32_t fields;
	/* Those whose narrow register is needed even if there is a wide one. */
	uint32_t narrow;
};

/* Returns whether it did. Either way it sets the reason in the port's status. */
bool pma_mads_read(struct pma_mads *mads, struct visit *visit, struct pma_wishes wishes,
		   struct pma_reading *reading);

/* Clears the narrow registers of @fields, straight after @before. Returns those seen to fall. */
uint32_t pma_mads_clear(struct pma_mads *mads, struct visit *visit, uint32_t fields,
			const struct pma_reading *before);

void pma_mads_close(struct pma_mads *mads, struct visit *visit);
