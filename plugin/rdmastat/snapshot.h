/* SPDX-License-Identifier: MIT */
/* rdmastat snapshot: saving what a report reads, as a tree for --sysfs-root. */
#pragma once

#include "command.h"
#include "session.h"

/* Returns the exit status. */
int snapshot_run(struct session *session, const struct command *command);
