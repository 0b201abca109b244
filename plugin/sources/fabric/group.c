/* SPDX-License-Identifier: MIT */
/* The group fabric: every cabled switch port of the subnet. */
#include <errno.h>
#include <string.h>

#include "fabric.h"

#define MAX_SHARDS 1024

#define OF_PORT(own_name, metric_type, text) \
	.name = (own_name), .scope = SCOPE_SWITCH_PORT, .type = (metric_type), .help = (text)
#define OF_SWITCH(own_name, metric_type, text) \
	.name = (own_name), .scope = SCOPE_SWITCH, .type = (metric_type), .help = (text)
#define OF_POLLER(own_name, metric_type, text) \
	.name = (own_name), .scope = SCOPE_HOST, .type = (metric_type), .help = (text)

const struct family fabric_families[] = {
	[FABRIC_LINK] = { OF_PORT("link_info", TYPE_INFO, "The far end of this switch port's cable; while the link is down, the last that was seen."),
		.labels = LABELS("peer_node", "peer_port", "peer_guid"), .flat = "link_{peer_node}_port{peer_port}_{peer_guid}", .alias = "link", },
	[FABRIC_PEER_SILENT] = { OF_PORT("peer_silent", TYPE_GAUGE, "1 while the link is up but its far end could not be identified, so that what lies beyond may be missing."), },
	[FABRIC_STATE] = { OF_PORT("state", TYPE_GAUGE, "Logical port state: 1 down, 2 initializing, 3 armed, 4 active, 5 active but deferring."), },
	[FABRIC_PHYS_STATE] = { OF_PORT("phys_state", TYPE_GAUGE, "Physical state of a port whose link is not up: 1 sleeping, 2 polling, 3 disabled, 4 training, 6 recovering, 7 testing."), },
	[FABRIC_LINK_RATE] = { OF_PORT("link_rate", TYPE_GAUGE, "The link's rate in bits per second."),
		.unit = UNIT_BITS_PER_SECOND, .prometheus_name = "link_rate_bytes_per_second", .prometheus_help = "The link's rate in bytes per second.", },
	[FABRIC_LINK_DEGRADED] = { OF_PORT("link_degraded", TYPE_GAUGE, "1 while the link runs below the best rate that both its ends have enabled."), },
	[FABRIC_LINK_LANES] = { OF_PORT("link_lanes", TYPE_GAUGE, "Lanes that a degraded link is using."), },
	[FABRIC_ENABLED_RATE] = { OF_PORT("link_enabled_rate", TYPE_GAUGE, "The rate in bits per second that both ends of a degraded link have enabled."),
		.unit = UNIT_BITS_PER_SECOND, .prometheus_name = "link_enabled_rate_bytes_per_second", .prometheus_help = "The rate in bytes per second that both ends of a degraded link have enabled.", },
	[FABRIC_ENABLED_LANES] = { OF_PORT("link_enabled_lanes", TYPE_GAUGE, "Lanes that both ends of a degraded link have enabled."), },
	[FABRIC_ERRORS] = { OF_PORT("errors", TYPE_ERRORS, "The sum of the switch port's standard error counters, each of which appears once it is not 0."), .flat = "sum", },
	[FABRIC_WAIT_SHARE] = { OF_PORT("xmit_wait_share", TYPE_GAUGE, "The share of the time since the last reading, from 0 to 1, in which the port had data but could not send."),
		.role = ROLE_CONGESTION, .is_real = true, .prometheus_name = "xmit_wait_ratio", },
	[FABRIC_SATURATED_COUNTERS] = { OF_PORT("saturated_counters", TYPE_COUNT, "Counters of the switch port that are stuck at their ceiling and so hide new events."), },

	[FABRIC_FEC] = { OF_PORT("fec_corrected_blocks", TYPE_DERIVE, "Blocks that arrived damaged and were repaired; some are normal on a fast link."), },
	{ OF_PORT("fec_uncorrectable_blocks", TYPE_ERRORS, "Blocks that arrived damaged beyond repair; suspect the cable or a transceiver."), .blame = BLAME_HARDWARE, },

	[FABRIC_RCV_ERROR_CAUSES] = { OF_PORT("local_physical_errors", TYPE_ERRORS, "Of port_rcv_errors, the packets that were damaged on this link."), .blame = BLAME_HARDWARE, },
	{ OF_PORT("malformed_packet_errors", TYPE_ERRORS, "Of port_rcv_errors, the packets with a wrong length, version or virtual lane."), },
	{ OF_PORT("buffer_overrun_errors", TYPE_ERRORS, "Of port_rcv_errors, the packets for which the buffer had no room."), },
	{ OF_PORT("dlid_mapping_errors", TYPE_ERRORS, "Of port_rcv_switch_relay_errors, the packets for a LID to which the switch has no route."), },
	{ OF_PORT("vl_mapping_errors", TYPE_ERRORS, "Of port_rcv_switch_relay_errors, the packets whose service level has no usable virtual lane."), },
	{ OF_PORT("looping_errors", TYPE_ERRORS, "Of port_rcv_switch_relay_errors, the packets whose route led back out of the same port."), },

	[FABRIC_DISCARD_CAUSES] = { OF_PORT("inactive_discards", TYPE_ERRORS, "Of port_xmit_discards, the packets dropped because the port was not active."), },
	{ OF_PORT("neighbor_mtu_discards", TYPE_ERRORS, "Of port_xmit_discards, the packets that were larger than the far end's MTU."), },
	{ OF_PORT("sw_lifetime_limit_discards", TYPE_ERRORS, "Of port_xmit_discards, the packets that had been in the switch for too long."), },
	{ OF_PORT("sw_hoq_lifetime_limit_discards", TYPE_ERRORS, "Of port_xmit_discards, the packets that had been first in a blocked queue for too long."), },

	[FABRIC_SWITCH_SILENT] = { OF_SWITCH("switch_silent", TYPE_GAUGE, "1 if none of the switch's ports could be read; the log says why."), },
	[FABRIC_SWITCH_LOSSY] = { OF_SWITCH("switch_lossy", TYPE_GAUGE, "1 if the switch has answered only some of our MADs in one of the last ten readings."), },
	[FABRIC_LOST_MADS] = { OF_SWITCH("lost_mads", TYPE_DERIVE, "MADs to the switch that got no good answer."), },

	[FABRIC_UNREADABLE] = { OF_POLLER("unreadable", TYPE_GAUGE, "1 while the fabric cannot be read at all, as when an M_Key refuses; the log says why."), .blame = BLAME_MONITOR, },
	[FABRIC_SWITCHES] = { OF_POLLER("switches", TYPE_COUNT, "Switches in this poller's shard, silent ones included."), },
	[FABRIC_PORTS] = { OF_POLLER("cabled_ports", TYPE_COUNT, "Cabled ports of the switches in this poller's shard."), },
	[FABRIC_SILENT_PEERS] = { OF_POLLER("silent_peers", TYPE_COUNT, "Ports in this poller's shard whose far end could not be identified."), },
	[FABRIC_SMPS_SENT] = { OF_POLLER("smps_sent", TYPE_DERIVE, "Subnet management MADs that this poller has sent, with retries."), },
	[FABRIC_PMA_MADS_SENT] = { OF_POLLER("pma_mads_sent", TYPE_DERIVE, "Performance management MADs that this poller has sent, with retries."), },
	[FABRIC_READING_TIME] = { OF_POLLER("reading_microseconds", TYPE_GAUGE, "Wall time taken to read the fabric, in microseconds."),
		.unit = UNIT_MICROSECONDS, .prometheus_name = "reading_seconds", .prometheus_help = "Wall time taken to read the fabric, in seconds.", },
};

static int set_port(void *settings, const char *const values[], struct error *error)
{
	struct fabric_settings *fabric = settings;
	size_t length = strcspn(values[0], ":");
	uint64_t port = 0;

	if (length == 0 || length >= sizeof(fabric->device) || memchr(values[0], '/', length))
		return error_set(error,
				 "\"%.100s\" is not a device or a port, as mlx5_0 or mlx5_0:1",
				 values[0]);
	if (values[0][length] &&
	    option_parse_number(values[0] + length + 1,
				(struct number_range){ 1, MAX_PORT_NUMBER, 1, "" }, &port, error))
		return -EINVAL;
	text_copy(fabric->device, length + 1, values[0]);
	fabric->port = (unsigned int)port;
	return 0;
}

static int set_rate(void *settings, const char *const values[], struct error *error)
{
	struct fabric_settings *fabric = settings;
	uint64_t rate;

	if (option_parse_number(values[0], (struct number_range){ 1, 999999, 1, "" }, &rate, error))
		return -EINVAL;
	fabric->rate = (unsigned int)rate;
	return 0;
}

static int set_shard(void *settings, const char *const values[], struct error *error)
{
	struct fabric_settings *fabric = settings;
	uint64_t index, count;

	if (option_parse_number(values[0], (struct number_range){ 0, MAX_SHARDS - 1, 1, "" },
				&index, error) ||
	    option_parse_number(values[1], (struct number_range){ 1, MAX_SHARDS, 1, "" }, &count,
				error))
		return -EINVAL;
	if (index >= count)
		return error_set(error, "the index counts from 0, so it must be below %" PRIu64,
				 count);
	fabric->shard_index = index;
	fabric->shard_count = count;
	return 0;
}

void fabric_read_for_judging(struct options *options)
{
	struct fabric_settings *fabric =
		options->group_settings[options_group_position(options, &fabric_group)];

	fabric->reads_all_fec = true;
}

static void release_settings(void *settings)
{
	struct fabric_settings *fabric = settings;

	node_names_release(&fabric->names);
}

static const struct option_spec fabric_options[] = {
	{
		.key = "FabricPort",
		.flag = "fabric-port",
		.arguments = "DEVICE[:PORT]",
		.help = "Reaches the fabric through this port, by the kernel's name for its device. Without it libibumad chooses, as it does for the diagnostics.",
		.arity = 1,
		.set = set_port,
	},
	{
		.key = "FabricRate",
		.flag = "fabric-rate",
		.arguments = "MADS",
		.help = "Sends at most this many MADs a second for the group fabric, retries included.",
		.preset = "5000",
		.arity = 1,
		.set = set_rate,
	},
	{
		.key = "FabricShard",
		.flag = "fabric-shard",
		.arguments = "INDEX COUNT",
		.help = "Reads only one share of the switches, so that COUNT pollers with an INDEX from 0 read each switch once.",
		.arity = 2,
		.set = set_shard,
	},
	{
		.key = "NodeNameMap",
		.flag = "node-name-map",
		.arguments = "FILE",
		.help = "Names other nodes by this node-name map of infiniband-diags, instead of by their own descriptions.",
		.arity = 1,
		.set = node_names_set_file,
	},
};

const struct group fabric_group = {
	.name = "fabric",
	.help = "Every cabled switch port of the InfiniBand subnet, with its far end; for one or a few management nodes.",
	.default_interval_ns = 30 * NS_PER_SECOND,
	.budget_ns = 15 * NS_PER_SECOND,
	.runs_apart = true,
	SOURCES(&fabric_source),
	FAMILIES(fabric_families),
	.list_entries = series_list,
	OPTIONS(fabric_options),
	.settings_size = sizeof(struct fabric_settings),
	.release_settings = release_settings,
};
