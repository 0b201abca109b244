/* SPDX-License-Identifier: MIT */
/* What the files that speak to ethtool share. */
#pragma once

#include "ethtool.h"
#include "generic_netlink.h"
#include "guarded_buffer.h"

/* From linux/ethtool_netlink.h, which older systems do not have. */
#define ETHTOOL_USUAL_HEADER 1
#define ETHTOOL_WITH_STATISTICS 4

struct ethtool {
	struct generic_family family;
	struct netlink_socket *route;
	/* Negative while it is closed. */
	int ioctl_fd;
	/* They are kept, as all interfaces' readings pass through them. */
	struct guarded_buffer names;
	struct guarded_buffer values;
};

/*
 * Begins a request for netlink_ask() on @ethtool->family.socket. @header is the attribute that
 * names the interface in this command.
 */
int ethtool_request_init(struct ethtool *ethtool, struct netlink_request *request, uint8_t command,
			 uint16_t header, const struct interface_id *interface, uint32_t flags);
