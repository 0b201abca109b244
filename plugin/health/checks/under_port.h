/* SPDX-License-Identifier: MIT */
/* The checks of what lies under a port: its interfaces, its cable and the adapter's bus. */
#pragma once

#include "../checks.h"

/* flow_control.c */
void check_paused(struct examination *exam, const struct seen_port *port);
void check_pause_storm(struct examination *exam, const struct counter_view *counter);
void check_lossless_discards(struct examination *exam, const struct counter_view *counter);
void check_lossy_traffic(struct examination *exam, const struct seen_port *port);

/* settings.c */
void check_profile_setup(struct examination *exam, const struct shortfall *shortfall);
void check_mtu(struct examination *exam, const struct seen_port *port);
void check_pfc(struct examination *exam, const struct seen_port *port);
void check_roce_gid(struct examination *exam, const struct seen_port *port);

/* line.c */
void check_line_errors(struct examination *exam, const struct counter_view *counter);
void check_low_light(struct examination *exam, const struct seen_port *port);
void check_module_heat(struct examination *exam, const struct seen_port *port);
void check_module_ranges(struct examination *exam, const struct seen_port *port);
/* Adds to the evidence why the driver says that the port's interfaces are down. */
void tell_why_down(const struct examination *exam, struct finding *finding);

/* adapter.c */
void check_firmware_health(struct examination *exam, const struct seen_port *port);
void check_adapter_heat(struct examination *exam);
void check_pcie_degraded(struct examination *exam);
void check_pcie_limiting(struct examination *exam);
void check_pcie_errors(struct examination *exam, const struct counter_view *counter);

/* Whether one of these judges the counter, so that check_fault_limit() must not. */
bool is_judged_by_flow_control(const struct counter_view *counter);
bool is_pcie_errors(const struct counter_view *counter);

/* Goes before a text about one member of a bond: "eth1: ", or "". */
struct member_prefix {
	char text[NETDEV_NAME_SIZE + 2];
};

static inline struct member_prefix member_prefix(const char *member)
{
	struct member_prefix prefix;

	text_format(prefix.text, sizeof(prefix.text), "%s%s", member, member[0] ? ": " : "");
	return prefix;
}
