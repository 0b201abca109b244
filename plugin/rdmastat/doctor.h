/* SPDX-License-Identifier: MIT */
/* rdmastat doctor, which judges this node, and rdmastat profile, which says what it has. */
#pragma once

#include "command.h"
#include "session.h"

/* Before the session: a scheduler runs doctor often, and an M_Key is to be left alone for hours. */
void doctor_heed_refusals(const struct command *command, struct options *options);

/* Returns an enum health. */
int doctor_run(struct session *session, const struct command *command);
/* Says UNKNOWN for this reason, where a health check's reader will see it. */
enum health doctor_give_up(const struct command *command, const char *reason);

int profile_run(struct session *session, const struct command *command);
