/* SPDX-License-Identifier: MIT */
/* Whether a RoCE port has an address by which RoCE v2 can reach it. The kernel has this in memory.
 */
#include <errno.h>
#include <string.h>

#include "sources.h"

#define NODE_TYPE_CHANNEL_ADAPTER 1
#define WORD_SIZE 64
/* The kernel takes the first free entry, so a gap is only as long as the addresses that have gone.
 */
#define MAX_GAP 16

static void read_port(void *state, struct visit *visit)
{
	const struct family *family = &ethernet_families[ETH_ROCE_V2_GID];
	struct sysfs_dir top = visit_device_dir(visit, ""), gids = visit_dir(visit, "gids");
	struct sysfs_dir types = visit_dir(visit, "gid_attrs/types");
	enum roce_v2_gid best = ROCE_V2_NONE;
	uint64_t node_type;

	(void)state;
	/* A port loses its GIDs with its link, and an iWARP adapter is of another type. */
	if (!visit_is_due(visit) || visit->device->traffic_only || !visit_wants(visit, family) ||
	    visit->port->status.link_layer != LINK_ETHERNET ||
	    !port_is_active(&visit->port->status) ||
	    sysfs_read_number(&top, "node_type", &node_type) ||
	    node_type != NODE_TYPE_CHANNEL_ADAPTER || !sysfs_exists(&types, "0"))
		return;
	for (unsigned int entry = 0, gap = 0; best != ROCE_V2_ROUTABLE && gap < MAX_GAP; entry++) {
		char name[WORD_SIZE], text[WORD_SIZE];
		int status;

		text_format(name, sizeof(name), "%u", entry);
		status = sysfs_read_text(&types, name, text, sizeof(text));
		/* A free entry gives the first of these, and a copy of one either of the others. */
		if (status && status != -EINVAL && status != -EMPTY_FILE && status != -ENOENT)
			return;
		gap = status ? gap + 1 : 0;
		if (status || strcmp(text, "RoCE v2") != 0)
			continue;
		if (sysfs_read_text(&gids, name, text, sizeof(text)))
			return;
		best = strncmp(text, "fe80:", strlen("fe80:")) == 0 ? ROCE_V2_LINK_LOCAL
								    : ROCE_V2_ROUTABLE;
	}
	visit_add(visit, family, best);
}

const struct source roce_gids_source = {
	.scope = SCOPE_PORT,
	.read = read_port,
};
