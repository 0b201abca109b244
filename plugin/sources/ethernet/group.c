/* SPDX-License-Identifier: MIT */
/* The group ethernet: what the network interfaces under a port count. */
#include "names.h"
#include "sources.h"

struct string_visitor {
	family_entry_fn visit;
	void *arg;
};

static void list_string(void *arg, const struct ethernet_row *row)
{
	static const char *const keys[] = { "direction", "priority", NULL };
	size_t directions = template_has_blank(row->string, keys[0]) ? DIRECTION_COUNT : 1;
	size_t priorities = template_has_blank(row->string, keys[1]) ? PRIORITY_ALL : 1;
	const struct string_visitor *visitor = arg;

	for (size_t i = 0; row->family < ETH_MAPPED_COUNT && i < directions * priorities; i++) {
		const char *const values[] = { direction_names[i / priorities],
					       priority_names[i % priorities] };
		char string[COUNTER_NAME_SIZE];

		template_fill(string, sizeof(string), row->string, keys, values);
		visitor->visit(
			visitor->arg,
			&(struct family_entry){ .metric.family = &ethernet_families[row->family],
						.other_names = { string },
						.is_behind_family = true });
	}
}

static void list_strings(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	catalog_list_ethernet(catalog, list_string, &(struct string_visitor){ visit, arg });
}

const struct group ethernet_group = {
	.name = "ethernet",
	.help = "Pause frames, discards, CRC and FEC errors, carrier losses and firmware health of each port's network interface, or of each member of its bond.",
	.default_interval_ns = 30 * NS_PER_SECOND,
	.budget_ns = NS_PER_SECOND,
	SOURCES(&link_counters_source, &health_reporters_source, &roce_gids_source),
	FAMILIES(ethernet_families),
	.list_entries = list_strings,
	.scope_name = "eth",
};
