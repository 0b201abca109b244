/* SPDX-License-Identifier: MIT */
#include "sweep.h"

#include "tracefs.h"

static void sweep_once(void *state, struct visit *visit)
{
	bool *done = state;
	unsigned int removed;

	if (*done || !visit->context->is_live)
		return;
	*done = true;
	visit_allow_wait(visit, TRACE_REMOVAL_NS);
	removed = tracefs_sweep(visit->context->options->sysfs_root);
	if (removed)
		visit_log(visit, SEVERITY_OKAY, "removed trace instances of an earlier run: %u",
			  removed);
}

const struct source trace_sweep_source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(bool),
	.read = sweep_once,
};
