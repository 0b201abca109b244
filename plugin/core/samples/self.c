/* SPDX-License-Identifier: MIT */
/* The families of the collector's own health. */
#include "collector.h"

const struct family self_families[] = {
	[SELF_CYCLE_MICROSECONDS] = { .name = "cycle_microseconds",
				      .help = "Wall time taken to read and deliver all devices.",
				      .scope = SCOPE_HOST,
				      .type = TYPE_GAUGE,
				      .unit = UNIT_MICROSECONDS,
				      .prometheus_name = "cycle_seconds" },
	[SELF_READ_ERRORS] = { .name = "read_errors",
			       .help = "Reads from the kernel that failed; the log names each cause once.",
			       .scope = SCOPE_HOST,
			       .type = TYPE_DERIVE },
	[SELF_STUCK_DEVICES] = { .name = "stuck_devices",
				 .help = "Devices whose driver does not answer in time.",
				 .scope = SCOPE_HOST,
				 .type = TYPE_COUNT },
	[SELF_SLOW_DEVICES] = { .name = "slow_devices",
				.help = "Devices that answer, but take longer to read than they should.",
				.scope = SCOPE_HOST,
				.type = TYPE_COUNT },
	[SELF_DEVICES] = { .name = "devices",
			   .help = "RDMA devices being watched.",
			   .scope = SCOPE_HOST,
			   .type = TYPE_COUNT },
	[SELF_STUCK] = { .name = "stuck",
			 .help = "1 while this device's driver does not answer in time; otherwise absent.",
			 .scope = SCOPE_DEVICE,
			 .type = TYPE_GAUGE,
			 .skips_collectd = true },
	[SELF_MISSING_PORTS] = { .name = "missing_ports",
				 .help = "Ports that the profile or ExpectRate counts on, and that are absent, stuck or not active.",
				 .scope = SCOPE_HOST,
				 .type = TYPE_COUNT },
	[SELF_PROFILE_MISMATCHES] = { .name = "profile_mismatches",
				      .help = "Active ports that have less rate, lanes or bond members than the profile says, or other firmware.",
				      .scope = SCOPE_HOST,
				      .type = TYPE_COUNT },
};

const struct subject self_subject = { .scope = SCOPE_HOST, .safe_name = "self" };

const struct group self_group = {
	.name = "self",
	.help = "The monitor's own health.",
	FAMILIES(self_families),
};
