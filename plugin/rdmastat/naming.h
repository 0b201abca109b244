/* SPDX-License-Identifier: MIT */
/* What the machine formats call a series and its subject. Users' queries depend on all of it. */
#pragma once

#include "board.h"

#define MAX_LABELS 3

struct labels {
	struct {
		const char *key;
		const char *value;
	} pairs[MAX_LABELS];
	size_t count;
	char port[12];
};

/* Those that are not empty, in the order of their keys. They point into @subject and @labels. */
void labels_fill(struct labels *labels, const struct subject *subject);

/* "port", "driver", "device", "job" and so on: names are unique within a scope and subject. */
const char *scope_of(enum subject_kind kind, enum group group);
/* "bytes", "packets" and so on, or "" for plain events, objects and codes. */
const char *unit_of(const struct series *series);

struct family {
	/* Every character of a name may gain an underscore. */
	char name[2 * COUNTER_NAME_SIZE + 96];
	/* The label "counter", where the name alone does not tell which it is; or NULL. */
	const char *counter;
	/* What takes the value to the base unit that Prometheus expects. */
	uint64_t divisor;
	const char *help;
};

/* Depends on nothing else on the host, so a name never changes as devices come and go. */
void family_fill(struct family *family, enum subject_kind kind, const struct series *series);
/* The PMA counter whose saturation @name flags, or NULL. */
const char *saturation_subject(const char *name);
