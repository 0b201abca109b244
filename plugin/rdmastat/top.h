/* SPDX-License-Identifier: MIT */
/* rdmastat top. */
#pragma once

#include "command.h"
#include "session.h"

/* Before the session, whose parent process puts the terminal right if the child cannot. */
int top_prepare(struct error *error);
int top_run(struct session *session, const struct command *command);
