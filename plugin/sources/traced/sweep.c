/* SPDX-License-Identifier: MIT */
/* Removes the trace instances that a crash left behind, even if no group traces any more. */
#include "source.h"
#include "tracefs.h"

static void sweep_once(void *state, struct visit *visit)
{
	bool *done = state;
	unsigned int removed;

	if (*done || !visit->context->is_live)
		return;
	*done = true;
	removed = tracefs_sweep(visit->context->options->sysfs_root);
	if (removed)
		report_log(visit, SEVERITY_OKAY, "removed trace instances of an earlier run: %u",
			   removed);
}

const struct source trace_sweep_source = {
	.name = "trace clean-up",
	.scope = PER_HOST,
	/* With the default group, but never the only reason to have a thread for the host. */
	.groups = GROUP_BIT(GROUP_RDS) | GROUP_BIT(GROUP_MAD) | GROUP_BIT(GROUP_COMPLETIONS),
	.state_size = sizeof(bool),
	.read = sweep_once,
};
