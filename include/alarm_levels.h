/* SPDX-License-Identifier: MIT */
/* When something under a port is a fault: for notifications, and by default for doctor. */
#pragma once

#include "base.h"

/* Fractions of the time for which the switch, or this host, has paused. */
#define RX_PAUSE_LEVEL 0.2
#define TX_PAUSE_LEVEL 0.5

/* Fractions of the time for which a switch's port has waited: for a warning, and for a note. */
#define XMIT_WAIT_LEVEL 0.2
#define NOTABLE_WAIT_SHARE 0.02

/* Within an hour. */
#define LOSSLESS_DISCARDS_LEVEL 100
#define FEC_UNCORRECTABLE_LEVEL 100
#define CRC_ERRORS_LEVEL 1000
#define SYMBOL_ERRORS_LEVEL 2000
#define PCIE_CORRECTABLE_LEVEL 1000

/* Less is a test or a handshake, and no job. */
#define LEAST_JOB_BYTES 1000000000

/*
 * By the bytes sent: of RDMA, with PFC, and in the busiest priority without. The priorities'
 * include TCP's, which belongs on a lossy one, so the lossless ones must have had too few to hold
 * the RDMA.
 */
static inline bool rdma_was_lossy(uint64_t rdma, uint64_t lossless, uint64_t lossy)
{
	return MIN_OF(rdma, lossy) >= LEAST_JOB_BYTES && lossless < MIN_OF(rdma / 2, lossy);
}

/*
 * bnxt counts bytes by queue, and a queue's go by the lowest of its priorities. So those of
 * @priority may be of a higher one that has PFC, but no count of its own.
 */
static inline bool may_be_lossless_bytes(unsigned int priority, uint64_t pfc_mask,
					 unsigned int counted_mask)
{
	return (pfc_mask & ~counted_mask) >> priority;
}

/* An adapter that is within so many degrees of its critical limit is not yet cool. */
#define NEAR_CRITICAL_CELSIUS 5
