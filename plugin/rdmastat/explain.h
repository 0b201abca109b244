/* SPDX-License-Identifier: MIT */
/* `rdmastat explain`: what a series means, by any of the names under which it is shown. */
#pragma once

#include "command.h"
#include "session.h"

/* Returns the exit status. */
int explain_run(struct session *session, const struct command *command);
