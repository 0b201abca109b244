/* SPDX-License-Identifier: MIT */
/* What the checks need of the group peer. */
#pragma once

#include <string.h>

#include "source.h"

/* A far end's counter has the local one's name after this. */
#define PEER_PREFIX "peer_"
/* How long a port sends nothing after an SMP that an M_Key may have refused. */
#define PEER_REST_HOURS 6

enum peer_family {
	PEER_INFO,
	PEER_STATUS,
	PEER_ENABLED_RATE,
	PEER_SUPPORTED_RATE,
	PEER_LINK_DEGRADED,
	PEER_FAMILY_COUNT,
};
extern const struct family peer_families[PEER_FAMILY_COUNT];
/* Its one label is the counter's name at a local port. */
extern const struct family peer_saturation_family;
extern const struct group peer_group;

/* Those of PEER_INFO. */
enum peer_label {
	PEER_LABEL_NODE,
	PEER_LABEL_GUID,
	PEER_LABEL_PORT,
};

/* The values of PEER_STATUS. */
enum peer_status {
	PEER_UNKNOWN,
	PEER_READ,
	PEER_NAMED,
	PEER_REFUSED,
};

static inline bool counter_is_of_peer(const char *name)
{
	return strncmp(name, PEER_PREFIX, strlen(PEER_PREFIX)) == 0;
}

/* What the same counter is called at a local port. */
static inline const char *counter_local_name(const char *name)
{
	return counter_is_of_peer(name) ? name + strlen(PEER_PREFIX) : name;
}

/* For doctor: the group's own families are given whatever is selected. */
void peer_read_for_judging(struct options *options);
/* Before the first reading: an earlier process was refused at this port, by its kernel's name. */
void peer_keep_resting(struct options *options, const char *device, unsigned int port);

/* "leaf12 port 7 (0x...)", from the values of PEER_INFO's labels. */
void peer_title(char title[FAR_END_SIZE], const char *const labels[]);
