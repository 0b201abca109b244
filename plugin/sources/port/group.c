/* SPDX-License-Identifier: MIT */
/* The group port: what every adapter has in common. */
#include "sources.h"

#include <errno.h>
#include <stdlib.h>

#define TRAFFIC(own_name, flat_name, metric_type, pma_name, text)                                \
	{                                                                                        \
		.name = (own_name), .help = (text), .type = (metric_type), .role = ROLE_TRAFFIC, \
		.flat = (flat_name), .alias = (pma_name)                                         \
	}

const struct family port_families[] = {
	[TRAFFIC_RX_BYTES] = TRAFFIC("rx_bytes", "rx", TYPE_TOTAL_BYTES, "port_rcv_data", "Bytes received."),
	[TRAFFIC_TX_BYTES] = TRAFFIC("tx_bytes", "tx", TYPE_TOTAL_BYTES, "port_xmit_data", "Bytes sent."),
	[TRAFFIC_RX_PACKETS] = TRAFFIC("rx_packets", "rx", TYPE_PACKETS, "port_rcv_packets", "Packets received."),
	[TRAFFIC_TX_PACKETS] = TRAFFIC("tx_packets", "tx", TYPE_PACKETS, "port_xmit_packets", "Packets sent."),
	[FAMILY_STATE] = { .name = "state",
		.help = "Logical port state: 1 down, 2 initializing, 3 armed, 4 active, 5 active but deferring.",
		.type = TYPE_GAUGE, },
	[FAMILY_PHYS_STATE] = { .name = "phys_state",
		.help = "Physical port state: 1 sleeping, 2 polling, 3 disabled, 4 training, 5 link up, 6 recovering, 7 testing.",
		.type = TYPE_GAUGE, },
	[FAMILY_LID] = { .name = "lid",
		.help = "The local identifier given by the subnet manager; 0 until it gives one.",
		.type = TYPE_GAUGE, },
	[FAMILY_LINK_LAYER] = { .name = "link_layer",
		.help = "The link layer: 1 InfiniBand, 2 Ethernet, 0 other.", .type = TYPE_GAUGE, },
	[FAMILY_COUNTER_SOURCE] = { .name = "counter_source",
		.help = "Where the port counters are read: 1 by MAD, 2 in sysfs.", .type = TYPE_GAUGE,
		.prometheus_name = "source", },
	[FAMILY_LINK_RATE] = { .name = "link_rate", .help = "The link's rate in bits per second.",
		.type = TYPE_GAUGE, .unit = UNIT_BITS_PER_SECOND,
		.prometheus_name = "link_rate_bytes_per_second",
		.prometheus_help = "The link's rate in bytes per second.", },
	[FAMILY_LINK_LANES] = { .name = "link_lanes", .help = "Lanes that the link is using.", .type = TYPE_GAUGE, },
	[FAMILY_LINK_DEGRADED] = { .name = "link_degraded",
		.help = "1 while the link is up but slower than expected or than it has been, or its bond has lost a member.", .type = TYPE_GAUGE, },
	[FAMILY_SATURATED_COUNTERS] = { .name = "saturated_counters",
		.help = "Port counters that are stuck at their ceiling and so hide new events.", .type = TYPE_COUNT, },
	[FAMILY_ROLE] = { .name = "role_info",
		.help = "What a port is for, if it is no part of the fabric: nvswitch_management.", .type = TYPE_INFO,
		.labels = LABELS("role"), .flat = "role_{role}", .alias = "role", },
};

bool port_wants(const struct visit *visit, unsigned int family)
{
	return visit->context->options->naming != NAMING_INFINIBAND &&
	       visit_wants(visit, &port_families[family]) &&
	       (!visit->device->traffic_only || family <= FAMILY_STATE);
}

void port_add(struct visit *visit, unsigned int family, uint64_t value)
{
	if (port_wants(visit, family))
		visit_add(visit, &port_families[family], value);
}

static int set_access(void *settings, const char *const values[], struct error *error)
{
	static const char *const words[] = { "auto", "mad", "sysfs" };
	struct port_settings *port = settings;
	int word = keyword_parse(values[0], words, ARRAY_SIZE(words), error);

	if (word < 0)
		return word;
	port->access = (enum access_choice)word;
	return 0;
}

static int set_expected_rate(void *settings, const char *const values[], struct error *error)
{
	struct port_settings *port = settings;
	struct expected_rate *rates, *rate;

	rates = reallocarray(port->expected_rates, port->expected_rate_count + 1, sizeof(*rates));
	if (!rates)
		return error_set(error, "out of memory");
	port->expected_rates = rates;
	rate = &rates[port->expected_rate_count];
	if (option_parse_number(values[1], (struct number_range){ 0.1, 100000, 1000000000, "Gb/s" },
				&rate->bits_per_second, error) ||
	    matcher_init(&rate->port, values[0], error))
		return -EINVAL;
	port->expected_rate_count++;
	/* An expression takes no subfunction, and only its adapter's facts tell one. */
	port->describes_adapters |= rate->port.is_regex;
	return 0;
}

static int set_clear_saturating(void *settings, const char *const values[], struct error *error)
{
	struct port_settings *port = settings;

	return option_parse_switch(values[0], &port->clear_saturating, error);
}

static int set_profile(void *settings, const char *const values[], struct error *error)
{
	struct port_settings *port = settings;

	if (!values[0][0])
		return error_set(error, "the file's name is empty");
	free(port->profile);
	port->profile = text_duplicate(values[0]);
	port->describes_adapters = true;
	return port->profile ? 0 : error_set(error, "out of memory");
}

void port_read_for_judging(struct options *options)
{
	struct port_settings *port =
		options->group_settings[options_group_position(options, &port_group)];

	port->describes_adapters = port->counts_carrier_losses = options->keeps_traffic = true;
}

static void review_expected_rates(const struct options *options,
				  const struct device *const devices[], size_t count,
				  const struct sink *sink)
{
	const struct port_settings *settings = port_settings_of(options);

	for (size_t i = 0; i < settings->expected_rate_count; i++) {
		const struct matcher *name = &settings->expected_rates[i].port;
		bool is_matched = false;

		for (size_t n = 0; n < count; n++)
			for (size_t port = 0; port < devices[n]->port_count; port++)
				is_matched |= port_matches(name, &devices[n]->name,
							   devices[n]->ports[port].number);
		if (!is_matched)
			sink_log(sink, SEVERITY_OKAY,
				 "option ExpectRate: %s matches no port that is read", name->text);
	}
}

static void release_settings(void *settings)
{
	struct port_settings *port = settings;

	for (size_t i = 0; i < port->expected_rate_count; i++)
		matcher_release(&port->expected_rates[i].port);
	free(port->expected_rates);
	free(port->profile);
}

uint64_t port_expected_rate(const struct options *options, const struct subject *port)
{
	const struct port_settings *settings = port_settings_of(options);

	for (size_t i = settings->expected_rate_count; i > 0; i--)
		if (port_matches(&settings->expected_rates[i - 1].port, port->device, port->port))
			return settings->expected_rates[i - 1].bits_per_second;
	return 0;
}

static const struct option_spec port_options[] = {
	{
		.key = "PortCounterSource",
		.flag = "port-counter-source",
		.arguments = "auto|mad|sysfs",
		.help = "Says where to read port counters. With auto, MADs are used on an active InfiniBand port that holds P_Key 0xffff and is not shared with virtual functions; with mad, on any active InfiniBand port. Sysfs is used wherever MADs are not.",
		.preset = "auto",
		.arity = 1,
		.set = set_access,
	},
	{
		.key = "ExpectRate",
		.flag = "expect-rate",
		.arguments = "PORT GBPS",
		.help = "Calls a port's link degraded below this many Gb/s; the last match wins. Such a port is also missed if it is absent or down. Without it, a link is degraded below the best rate seen since the start.",
		.arity = 2,
		.set = set_expected_rate,
	},
	{
		.key = "Profile",
		.flag = "profile",
		.arguments = "FILE",
		.help = "Says which ports this kind of node should have, and for doctor the limits on its faults. A port that is absent, down or different is counted and notified. The command rdmastat profile writes such a file.",
		.arity = 1,
		.set = set_profile,
	},
	{
		.key = "ClearSaturating",
		.flag = "clear-saturating",
		.arguments = "true|false",
		.help = "Clears narrow port counters that are past half their range. This needs MADs, and other tools will see the clear.",
		.preset = "false",
		.arity = 1,
		.is_switch = true,
		.set = set_clear_saturating,
	},
};

const struct group port_group = {
	.name = "port",
	.help = "Each port's state, rate, traffic and standard error counters.",
	.by_default = true,
	.budget_ns = 2 * NS_PER_SECOND,
	/* The PMA needs the state, and the rest need to know whether link_downed rose. */
	SOURCES(&state_source, &pma_source, &link_alarm_source, &rate_source, &role_source,
		&adapter_source, &stock_attributes_source),
	FAMILIES(port_families),
	.list_entries = pma_list_families,
	OPTIONS(port_options),
	.settings_size = sizeof(struct port_settings),
	.release_settings = release_settings,
	.review_options = review_expected_rates,
};
