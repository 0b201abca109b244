/* SPDX-License-Identifier: MIT */
/* Reports of what the ports are doing: one, or one after another. */
#pragma once

#include "command.h"
#include "session.h"

/* Returns the exit status. */
int reports_run(struct session *session, const struct command *command);
