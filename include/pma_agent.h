/* SPDX-License-Identifier: MIT */
/* A port's own PMA, asked by MADs through libibumad. Functions return 0 or a negative errno. */
#pragma once

#include "pma.h"

/* Zeroed, it is closed. */
struct pma_agent {
	bool is_open;
	int fd;
	int id;
	uint32_t transaction;
	uint8_t port;

	/* Set by the caller before each query. */
	uint16_t lid;
	uint16_t pkey_index;
	/* Of each of two tries. */
	int timeout_ms;
};

/*
 * -ENOPKG without ib_umad, -EACCES without privilege, -ENAMETOOLONG or -ENODEV where libibumad
 * cannot find the port.
 */
int pma_agent_open(struct pma_agent *agent, const char *device, unsigned int port);
void pma_agent_close(struct pma_agent *agent);

/* How long a query waits for an answer that does not come. */
int pma_agent_longest_wait_ms(const struct pma_agent *agent);

/*
 * Queries give -ETIMEDOUT without an answer, -EREMOTEIO for an answer with an error status, and
 * -EDESTADDRREQ on a port that requires a GRH.
 */
int pma_agent_get_capabilities(struct pma_agent *agent, unsigned int *capabilities);
/*
 * Reads PortCounters if @narrow, and PortCountersExtended if @capabilities has wide fields. Both
 * requests go out before either reply is awaited.
 */
int pma_agent_read(struct pma_agent *agent, bool narrow, unsigned int capabilities,
		   struct pma_reading *reading);
/* Clears the narrow registers of these PMA_BITs. */
int pma_agent_clear(struct pma_agent *agent, uint32_t fields);
