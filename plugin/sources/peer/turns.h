/* SPDX-License-Identifier: MIT */
/* The source of the group peer. */
#pragma once

#include "peer_group.h"

extern const struct source peer_source;

struct peer_settings {
	/* Where an earlier process was refused. No more ports than this can have a umad node. */
	struct resting_port {
		char device[DEVICE_NAME_SIZE];
		unsigned int number;
	} resting[64];
	size_t resting_count;
	bool gives_all_facts;
};
