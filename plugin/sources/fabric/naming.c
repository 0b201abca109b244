/* SPDX-License-Identifier: MIT */
/* A name for each node that stays apart from the others in every back end. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "topology.h"

#define GUID_DIGITS 16

struct candidate {
	struct fabric_node *node;
	const char *wanted;
	char reduced[NODE_NAME_SIZE];
};

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	return strcmp(a->reduced, b->reduced);
}

/* Such a name could be the one that another node is given. */
static bool ends_like_guid(const char *name)
{
	size_t length = strlen(name);

	return length >= GUID_DIGITS + 2 &&
	       strncmp(name + length - GUID_DIGITS - 2, "0x", 2) == 0 &&
	       strspn(name + length - GUID_DIGITS, "0123456789abcdef") == GUID_DIGITS;
}

static int set_name(const struct candidate *candidate, bool is_shared)
{
	struct fabric_node *node = candidate->node;
	const char *wanted = candidate->wanted;
	char name[NODE_NAME_SIZE + GUID_TEXT_SIZE], *copy;

	if (is_shared || !wanted[0] || ends_like_guid(wanted))
		text_format(name, sizeof(name), "%s%s" GUID_FORMAT, wanted, wanted[0] ? " " : "",
			    node->identity.guid);
	else
		text_copy(name, sizeof(name), wanted);
	if (node->name && strcmp(node->name, name) == 0)
		return 0;
	copy = text_duplicate(name);
	if (!copy)
		return -ENOMEM;
	free(node->name);
	node->name = copy;
	return 0;
}

/* Any host can set its adapter's description, so that never renames the series of a switch. */
static int name_namesakes(const struct candidate namesakes[], size_t count)
{
	size_t switches = 0;
	int status = 0;

	for (size_t i = 0; i < count; i++)
		switches += node_is_switch(namesakes[i].node);
	for (size_t i = 0; status == 0 && i < count; i++)
		status = set_name(&namesakes[i],
				  (node_is_switch(namesakes[i].node) ? switches : count) > 1);
	return status;
}

int topology_name_nodes(struct topology *topology, const struct node_names *map)
{
	size_t count = topology->count;
	struct candidate *all;
	int status = 0;

	if (!topology->needs_names || count == 0)
		return 0;
	all = allocate(count * sizeof(*all));
	if (!all)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct fabric_node *node = all[i].node = topology->nodes[i];

		all[i].wanted = node_names_find(map, node->identity.guid, node->description);
		name_reduce(all[i].reduced, sizeof(all[i].reduced), all[i].wanted, false);
	}
	qsort(all, count, sizeof(*all), compare_candidates);
	for (size_t first = 0, end = 0; status == 0 && first < count; first = end) {
		while (end < count && compare_candidates(&all[first], &all[end]) == 0)
			end++;
		status = name_namesakes(all + first, end - first);
	}
	free(all);
	topology->needs_names = status != 0;
	return status;
}
