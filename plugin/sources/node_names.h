/* SPDX-License-Identifier: MIT */
/* The site's own names for the nodes of a fabric, in the node-name map of infiniband-diags. */
#pragma once

#include "options.h"

#define NODE_NAME_SIZE 97
#define MAX_NODE_MAP_BYTES 16777216

/* Zeroed, it is empty. */
struct node_names {
	/* By GUID. They point into @text. */
	struct node_name *entries;
	size_t count;
	char *text;
};

/* Replaces the map. A refusal names @origin and the line, and changes nothing. */
int node_names_parse(struct node_names *names, const char *text, const char *origin,
		     struct error *error);
void node_names_release(struct node_names *names);

/* Printable, not empty, and at most NODE_NAME_SIZE with its terminator; or else @otherwise. */
const char *node_names_find(const struct node_names *names, uint64_t guid, const char *otherwise);

/* Sets the option NodeNameMap, in settings that begin with a struct node_names. */
int node_names_set_file(void *settings, const char *const values[], struct error *error);
/* That option's map, for any group. Never NULL. */
const struct node_names *node_names_of(const struct options *options);
