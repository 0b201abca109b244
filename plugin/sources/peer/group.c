/* SPDX-License-Identifier: MIT */
/* The group peer: who is at the far end of each InfiniBand cable, and what it counts. */
#include "turns.h"

#include "counters.h"

const struct family peer_families[] = {
	[PEER_INFO] = { .name = "peer_info",
		.help = "The name, GUID and port of the node at the far end of the cable, as last known.",
		.type = TYPE_INFO, .labels = LABELS("peer_node", "peer_guid", "peer_port"),
		.flat = "peer_{peer_node}_port{peer_port}_{peer_guid}", },
	[PEER_STATUS] = { .name = "peer_status",
		.help = "What is known of the far end: 0 nothing since the link last changed, 1 its name and counters, 2 only its name, 3 nothing because an SMP was refused.",
		.type = TYPE_GAUGE, },
	[PEER_ENABLED_RATE] = { .name = "peer_enabled_rate",
		.help = "The best rate that both ends of the link have enabled, in bits per second.",
		.type = TYPE_GAUGE, .unit = UNIT_BITS_PER_SECOND,
		.prometheus_name = "enabled_rate_bytes_per_second",
		.prometheus_help = "The best rate that both ends of the link have enabled, in bytes per second.", },
	[PEER_SUPPORTED_RATE] = { .name = "peer_supported_rate",
		.help = "The best rate that both ends of the link support, in bits per second.",
		.type = TYPE_GAUGE, .unit = UNIT_BITS_PER_SECOND,
		.prometheus_name = "supported_rate_bytes_per_second",
		.prometheus_help = "The best rate that both ends of the link support, in bytes per second.", },
	[PEER_LINK_DEGRADED] = { .name = "peer_link_degraded",
		.help = "1 while the link runs below the best rate that both of its ends have enabled.",
		.type = TYPE_GAUGE, },
};

void peer_title(char title[FAR_END_SIZE], const char *const labels[])
{
	text_format(title, FAR_END_SIZE, "%s port %s (%s)", labels[PEER_LABEL_NODE],
		    labels[PEER_LABEL_PORT], labels[PEER_LABEL_GUID]);
}

static struct peer_settings *settings_in(struct options *options)
{
	return options->group_settings[options_group_position(options, &peer_group)];
}

void peer_read_for_judging(struct options *options)
{
	settings_in(options)->gives_all_facts = true;
}

void peer_keep_resting(struct options *options, const char *device, unsigned int port)
{
	struct peer_settings *settings = settings_in(options);
	struct resting_port *resting = &settings->resting[settings->resting_count];

	if (settings->resting_count == ARRAY_SIZE(settings->resting))
		return;
	settings->resting_count++;
	text_copy(resting->device, sizeof(resting->device), device);
	resting->number = port;
}

const struct group peer_group = {
	.name = "peer",
	.help = "The far end of each InfiniBand cable: who it is, its counters, and whether the link is as fast as both ends allow. It sends SMPs, and needs ib_umad.",
	.budget_ns = NS_PER_SECOND,
	.asks_other_nodes = true,
	SOURCES(&peer_source),
	FAMILIES(peer_families),
	.list_entries = peer_list_counters,
	.settings_size = sizeof(struct peer_settings),
};
