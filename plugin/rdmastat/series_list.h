/* SPDX-License-Identifier: MIT */
/* `rdmastat series`: every family that the chosen groups can publish, with its name in each format.
 */
#pragma once

#include "command.h"
#include "session.h"

/* Returns the exit status. */
int series_list_run(struct session *session, const struct command *command);
