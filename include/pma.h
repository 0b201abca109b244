/* SPDX-License-Identifier: MIT */
/* The counters of a port's performance management agent (PMA), and where each is found. */
#pragma once

#include "base.h"

enum pma_field_id {
	PMA_RCV_DATA,
	PMA_XMIT_DATA,
	PMA_RCV_PACKETS,
	PMA_XMIT_PACKETS,
	PMA_UNICAST_RCV,
	PMA_UNICAST_XMIT,
	PMA_MULTICAST_RCV,
	PMA_MULTICAST_XMIT,
	PMA_SYMBOL_ERROR,
	PMA_LINK_ERROR_RECOVERY,
	PMA_LINK_DOWNED,
	PMA_RCV_ERRORS,
	PMA_RCV_REMOTE_PHYSICAL_ERRORS,
	PMA_RCV_SWITCH_RELAY_ERRORS,
	PMA_XMIT_DISCARDS,
	PMA_XMIT_CONSTRAINT_ERRORS,
	PMA_RCV_CONSTRAINT_ERRORS,
	PMA_LOCAL_LINK_INTEGRITY_ERRORS,
	PMA_EXCESSIVE_BUFFER_OVERRUN_ERRORS,
	PMA_VL15_DROPPED,
	PMA_XMIT_WAIT,
	PMA_QP1_DROPPED,
	PMA_RCV_DISCARDS,
	PMA_FIELD_COUNT,
};

/* The first four are in the order of the common series that they feed. */
static inline bool pma_feeds_common_series(size_t field)
{
	return field < PMA_UNICAST_RCV;
}

/* MADs may count traffic for the physical port where sysfs counts it for one function. */
static inline bool pma_is_traffic(size_t field)
{
	return field < PMA_SYMBOL_ERROR;
}

/* What an agent supports, from its ClassPortInfo. */
enum pma_capability {
	PMA_WIDE_TRAFFIC = 1 << 0,
	PMA_WIDE_CASTS = 1 << 1,
	PMA_WIDE_ERRORS = 1 << 2,
	PMA_HAS_XMIT_WAIT = 1 << 3,
	PMA_HAS_QP1_DROPPED = 1 << 4,
	PMA_HAS_RS_FEC = 1 << 5,
};

struct pma_field {
	/* Its file in counters/. */
	const char *name;
	/* As the specification and perfquery spell it, or NULL. */
	const char *standard_name;
	/* Its 64-bit file in the out-of-tree driver's counters_ext/, or NULL. */
	const char *ext_name;
	/* Position and width in PortCounters; no bits if it is not there. */
	uint16_t narrow_bit;
	uint8_t narrow_bits;
	/* The bit that clears it: CounterSelect, then CounterSelect2 from 16. */
	uint8_t select_bit;
	/* Position in PortCountersExtended, valid with the capability @wide_needs. */
	uint8_t wide_byte;
	uint8_t wide_needs;
	/* The capability without which a 0 in this field means nothing. */
	uint8_t needs;
};

extern const struct pma_field pma_fields[PMA_FIELD_COUNT];

/* One reading of a port; bit N of a mask says that field N was read in that width. */
struct pma_reading {
	uint32_t has_narrow;
	uint32_t has_wide;
	uint64_t narrow[PMA_FIELD_COUNT];
	uint64_t wide[PMA_FIELD_COUNT];
	/* When the traffic counters came, on the monotonic clock. */
	uint64_t answered_ns;
};
#define PMA_BIT(field) (UINT32_C(1) << (field))

/* The attribute data of a PerfMgt MAD. */
#define PMA_DATA_SIZE 192

unsigned int pma_parse_capabilities(const uint8_t data[PMA_DATA_SIZE]);

/* Each adds its attribute's fields to @reading. */
void pma_parse_counters(const uint8_t data[PMA_DATA_SIZE], struct pma_reading *reading);
void pma_parse_extended(const uint8_t data[PMA_DATA_SIZE], unsigned int capabilities,
			struct pma_reading *reading);

/* PortRcvErrorDetails and PortXmitDiscardDetails are rows of 16-bit causes. */
#define PMA_RCV_ERROR_CAUSES 6
#define PMA_DISCARD_CAUSES 4
uint16_t pma_parse_cause(const uint8_t data[PMA_DATA_SIZE], size_t position);

enum pma_fec_field {
	PMA_FEC_CORRECTED,
	PMA_FEC_UNCORRECTABLE,
	PMA_FEC_COUNT,
};
/* 32-bit counts of blocks, from the PortExtendedSpeedsCounters of a link with Reed-Solomon FEC. */
uint32_t pma_parse_fec_blocks(const uint8_t data[PMA_DATA_SIZE], enum pma_fec_field field);

/* From a PortSamplesControl: the bytes that can be sent in a tick of port_xmit_wait. */
uint16_t pma_parse_tick_bytes(const uint8_t data[PMA_DATA_SIZE]);

/* The field that has this file in counters/, or PMA_FIELD_COUNT. */
size_t pma_find_field(const char *name);
