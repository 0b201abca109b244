/* SPDX-License-Identifier: MIT */
/* Which ports a device has, and which of them only show another's link again. */
#pragma once

#include "identity.h"

/* Those within the limit, and an uplink beyond it. */
#define MAX_PORTS (MAX_PORT_NUMBER + 2)

struct port_layout {
	bool has_port[MAX_PORT_NUMBER + 1];
	/* It may lie beyond the limit. */
	unsigned int last;
	/* In switchdev mode, the one port that is a link; else 0. */
	unsigned int uplink;
	bool are_planes;
};

/* The numbers of the visited device's ports. It opens nothing where there is netlink. */
int port_layout_list(struct port_layout *layout, const struct visit *visit,
		     const struct listed_device *listed);
/* Their kinds, once the driver is known. It logs what will be left out. */
int port_layout_classify(struct port_layout *layout, struct visit *visit,
			 const struct listed_device *listed);

enum port_kind port_layout_kind(const struct port_layout *layout, unsigned int port);

/* Whether the options select any port, even one beyond the limit. */
bool port_layout_has_selected(const struct port_layout *layout, const struct visit *visit);
/* Those to be read, in order. Returns how many. */
size_t port_layout_select(const struct port_layout *layout, const struct visit *visit,
			  unsigned int numbers[MAX_PORTS]);
