/* SPDX-License-Identifier: MIT */
/* The MADs of one turn at the far end of one cable. They run in the thread for far ends. */
#pragma once

#include <stdatomic.h>

#include "../remote_totals.h"
#include "continuity.h"
#include "mad_engine.h"
#include "smp.h"

/* What a probe gives when the local link is not up, and when an SMP got no answer though it is. */
#define LINK_NOT_UP ENETDOWN
#define SMP_REFUSED EKEYREJECTED

struct far_end {
	/* Its entry port is the one that our cable is in. */
	struct smp_node node;
	char description[NODE_DESCRIPTION_SIZE];
	uint16_t lid;
	/* The link's, and the best that both ends have enabled and that both support. */
	struct link_rate rate;
	struct link_rate enabled;
	struct link_rate supported;
};

/* It begins zeroed. */
struct probe {
	/* Set before each turn. */
	char device[DEVICE_NAME_SIZE];
	unsigned int port;
	const atomic_bool *is_closing;
	uint16_t timeouts_ms[MAD_CLASS_COUNT];
	bool reads_counters;
	/* Clear it to have the far end identified. A turn clears it on finding that it is wrong. */
	bool is_identified;

	/* What the last turn did. */
	bool has_opened;
	bool has_identified;
	bool was_refused_here;
	/* If it was to read counters and gave 0: how that went. */
	int pma_status;

	struct far_end far_end;
	/* Of the port that @far_end names, whatever LIDs it has had. */
	struct remote_totals totals;
	struct continuity continuity;
	/* It rises whenever those begin anew. */
	unsigned int generation;
	uint64_t asked_ns;

	struct mad_engine *engine;
	struct mad_target pma;
	unsigned int capabilities;
	bool knows_capabilities;
	/* At any time since the far end became this port. */
	bool has_pma_answered;
};

/* Identifies the far end if need be, and adds its counters to the totals if they surely are its. */
int probe_run(struct probe *probe, const struct pma_description descriptions[]);
void probe_close(struct probe *probe);
