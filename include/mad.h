/* SPDX-License-Identifier: MIT */
/* The bytes of the only MADs that go to other nodes: SMP Gets and PMA Gets. Pure. */
#pragma once

#include "pma.h"

#define MAD_SIZE 256
#define MAD_MAX_HOPS 63
#define SMP_DATA_SIZE 64

enum mad_class {
	MAD_SMP,
	MAD_PMA,
	MAD_CLASS_COUNT,
};

enum mad_attribute {
	SMP_NODE_DESCRIPTION,
	SMP_NODE_INFO,
	SMP_PORT_INFO,
	SMP_PORT_INFO_EXTENDED,
	PMA_CLASS_PORT_INFO,
	PMA_SAMPLES_CONTROL,
	PMA_COUNTERS,
	PMA_RCV_ERROR_DETAILS,
	PMA_XMIT_DISCARD_DETAILS,
	PMA_COUNTERS_EXTENDED,
	PMA_EXTENDED_SPEEDS_COUNTERS,
	MAD_ATTRIBUTE_COUNT,
};

enum mad_class mad_class_of(enum mad_attribute attribute);

/* The port by which an SMP leaves each node, from ours on. Zeroed, it leads to our own node. */
struct mad_route {
	uint8_t hops;
	uint8_t ports[MAD_MAX_HOPS];
};

/* False if the route is as long as one can be. */
bool mad_route_extend(struct mad_route *route, uint8_t port);

struct mad_request {
	enum mad_attribute attribute;
	/* The port that is asked about, for the attributes that are about one. */
	uint8_t port;
	/* An SMP goes to this LID, or without one along the route. */
	uint16_t lid;
	struct mad_route route;
	/* Of each try. */
	uint16_t timeout_ms;
	/* An M_Key refuses by silence, and each refusal does harm: give none where one may. */
	uint8_t retries;
};

/* Where a PMA says that it is to be asked instead. */
struct mad_redirection {
	uint16_t lid;
	uint8_t sl;
	uint32_t qp;
	uint32_t qkey;
};

/* Always a Get, and never with a key. */
void mad_encode(const struct mad_request *request, uint32_t transaction, uint8_t mad[MAD_SIZE]);
/* The half of the id that the kernel leaves to us. */
uint32_t mad_transaction(const uint8_t mad[MAD_SIZE]);

/* Zeroes the places in a received MAD that can hold an M_Key. */
void mad_wipe_keys(uint8_t mad[MAD_SIZE]);

/*
 * 0 for an answer to @request; -EBADMSG for one to something else, -EBUSY if the agent is, -EREMOTE
 * with @redirection filled in, or -EREMOTEIO for any other error status.
 */
int mad_check_reply(const struct mad_request *request, const uint8_t mad[MAD_SIZE], size_t length,
		    struct mad_redirection *redirection);

/* SMP_DATA_SIZE or PMA_DATA_SIZE bytes. */
static inline const uint8_t *mad_data(const uint8_t mad[MAD_SIZE])
{
	return mad + 64;
}
