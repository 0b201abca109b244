/* SPDX-License-Identifier: MIT */
/* The tables of ports and of jobs, and the list of series under them. */
#pragma once

#include "command.h"

/* In place of a state, which a representor does not report. */
#define REPRESENTOR_WORD "vport"

void print_table(FILE *out, const struct sample_store *store, const struct command *command);
/* Its part on jobs, after an empty line; nothing if there is no job. */
void print_jobs(FILE *out, const struct sample_store *store, bool has_colour,
		bool is_busiest_first);
