/* SPDX-License-Identifier: MIT */
/* rdmastat fabric. */
#pragma once

#include "command.h"
#include "fabric_health.h"
#include "session.h"

/* Returns an enum health. */
int bad_links_run(struct session *session, const struct command *command);
/* Says UNKNOWN for this reason, where a health check's reader will see it. */
enum health bad_links_give_up(const struct command *command, const char *reason);

/* bad_links_report.c */
void print_bad_links(FILE *out, const struct fabric_verdict *verdict,
		     const struct command *command);
void print_bad_links_json(FILE *out, const struct fabric_verdict *verdict);
