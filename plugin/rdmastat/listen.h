/* SPDX-License-Identifier: MIT */
/* `rdmastat --listen`: readings at an interval, each served until the next. */
#pragma once

#include "command.h"
#include "session.h"

/* Returns the exit status. */
int listen_run(struct session *session, const struct command *command);
