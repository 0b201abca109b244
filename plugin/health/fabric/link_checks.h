/* SPDX-License-Identifier: MIT */
/* The checks of a fabric's links and switches. */
#pragma once

#include "fabric_group.h"
#include "fabric_health.h"

/* Each counter of either end may have one for its rise and one for its ceiling. */
#define MAX_LINK_FINDINGS (4 * PMA_FIELD_COUNT)

/* One link, or one switch, while it is being checked. */
struct link_exam {
	const struct options *options;
	const struct profile *profile;
	/* Of each end, or NULL where it is an adapter's or another shard's. */
	const struct stored_subject *samples[2];
	/* For a switch: its cabled ports that the last reading left out. */
	unsigned int unread_ports;

	/* The check that is running, and the end that it looks at. */
	const struct link_check *check;
	unsigned int end;
	struct link_finding findings[MAX_LINK_FINDINGS];
	size_t count;
};

struct link_check {
	const char *id;
	enum trouble trouble;
	enum blame blame;
	enum scope scope;
	/* Both ends would say the same, so the first that has a finding speaks for the link. */
	bool is_shared;
	void (*run)(struct link_exam *exam, const struct stored_subject *samples);
};

/* It ends with a row that has no id. */
extern const struct link_check link_checks[];

/* NULL unless the last reading gave it. */
const struct stored_series *fresh_series(const struct stored_subject *samples,
					 enum fabric_family family);
