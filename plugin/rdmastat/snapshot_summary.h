/* SPDX-License-Identifier: MIT */
/* What a snapshot says of itself: to the person who took it, and to the one who gets it. */
#pragma once

#include <stdio.h>

#include "session.h"
#include "snapshot_copier.h"

struct snapshot_summary {
	/* With the reading of the source. */
	const struct session *session;
	/* As the user named it. */
	const char *directory;
	bool is_of_live_host;
	size_t file_count;
	struct copy_outcome outcome;
};

void snapshot_print_readme(FILE *out, const struct snapshot_summary *summary);
/* What was saved goes to standard output, and what could not be read to standard error. */
int snapshot_tell_user(const struct snapshot_summary *summary);
