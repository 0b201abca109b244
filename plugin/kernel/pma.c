/* SPDX-License-Identifier: MIT */
#include "pma.h"

#include <string.h>

#include "big_endian.h"

/* ClassPortInfo: CapabilityMask, and CapabilityMask2 in the top 27 bits of the next word. */
#define CAPABILITY_MASK_BIT 16
#define CAPABILITY_MASK2_BIT 32
#define CAP_EXTENDED_WIDTH (1U << 9)
#define CAP_EXTENDED_WIDTH_NO_IETF (1U << 10)
#define CAP_XMIT_WAIT (1U << 12)
#define CAP_RS_FEC (1U << 14)
#define CAP_QP1_DROPPED (1U << 15)
#define CAP2_ADDITIONAL_EXTENDED (1U << 1)

#define TRAFFIC(name, standard, byte, select, wide_byte)                                         \
	{                                                                                        \
		name, standard, name "_64", (byte)*8, 32, select, wide_byte, PMA_WIDE_TRAFFIC, 0 \
	}
#define CAST(name, standard, wide_byte)                                             \
	{                                                                           \
		name, standard, "port_" name, 0, 0, 0, wide_byte, PMA_WIDE_CASTS, 0 \
	}
#define EVENT(name, standard, bit, bits, select, wide_byte, needs)                         \
	{                                                                                  \
		name, standard, NULL, bit, bits, select, wide_byte, PMA_WIDE_ERRORS, needs \
	}

const struct pma_field pma_fields[PMA_FIELD_COUNT] = {
	[PMA_RCV_DATA] = TRAFFIC("port_rcv_data", "PortRcvData", 28, 13, 16),
	[PMA_XMIT_DATA] = TRAFFIC("port_xmit_data", "PortXmitData", 24, 12, 8),
	[PMA_RCV_PACKETS] = TRAFFIC("port_rcv_packets", "PortRcvPkts", 36, 15, 32),
	[PMA_XMIT_PACKETS] = TRAFFIC("port_xmit_packets", "PortXmitPkts", 32, 14, 24),
	[PMA_UNICAST_RCV] = CAST("unicast_rcv_packets", "PortUnicastRcvPkts", 48),
	[PMA_UNICAST_XMIT] = CAST("unicast_xmit_packets", "PortUnicastXmitPkts", 40),
	[PMA_MULTICAST_RCV] = CAST("multicast_rcv_packets", "PortMulticastRcvPkts", 64),
	[PMA_MULTICAST_XMIT] = CAST("multicast_xmit_packets", "PortMulticastXmitPkts", 56),
	[PMA_SYMBOL_ERROR] = EVENT("symbol_error", "SymbolErrorCounter", 32, 16, 0, 72, 0),
	[PMA_LINK_ERROR_RECOVERY] =
		EVENT("link_error_recovery", "LinkErrorRecoveryCounter", 48, 8, 1, 80, 0),
	[PMA_LINK_DOWNED] = EVENT("link_downed", "LinkDownedCounter", 56, 8, 2, 88, 0),
	[PMA_RCV_ERRORS] = EVENT("port_rcv_errors", "PortRcvErrors", 64, 16, 3, 96, 0),
	[PMA_RCV_REMOTE_PHYSICAL_ERRORS] = EVENT("port_rcv_remote_physical_errors",
						 "PortRcvRemotePhysicalErrors", 80, 16, 4, 104, 0),
	[PMA_RCV_SWITCH_RELAY_ERRORS] = EVENT("port_rcv_switch_relay_errors",
					      "PortRcvSwitchRelayErrors", 96, 16, 5, 112, 0),
	[PMA_XMIT_DISCARDS] = EVENT("port_xmit_discards", "PortXmitDiscards", 112, 16, 6, 120, 0),
	[PMA_XMIT_CONSTRAINT_ERRORS] =
		EVENT("port_xmit_constraint_errors", "PortXmitConstraintErrors", 128, 8, 7, 128, 0),
	[PMA_RCV_CONSTRAINT_ERRORS] =
		EVENT("port_rcv_constraint_errors", "PortRcvConstraintErrors", 136, 8, 8, 136, 0),
	[PMA_LOCAL_LINK_INTEGRITY_ERRORS] =
		EVENT("local_link_integrity_errors", "LocalLinkIntegrityErrors", 152, 4, 9, 144, 0),
	[PMA_EXCESSIVE_BUFFER_OVERRUN_ERRORS] =
		EVENT("excessive_buffer_overrun_errors", "ExcessiveBufferOverrunErrors", 156, 4, 10,
		      152, 0),
	[PMA_VL15_DROPPED] = EVENT("VL15_dropped", "VL15Dropped", 176, 16, 11, 160, 0),
	[PMA_XMIT_WAIT] =
		EVENT("port_xmit_wait", "PortXmitWait", 320, 32, 16, 168, PMA_HAS_XMIT_WAIT),
	[PMA_QP1_DROPPED] =
		EVENT("qp1_dropped", "QP1Dropped", 160, 16, 17, 176, PMA_HAS_QP1_DROPPED),
	/* In no attribute; only out-of-tree drivers have the file. */
	[PMA_RCV_DISCARDS] = { .name = "port_rcv_discards" },
};

unsigned int pma_parse_capabilities(const uint8_t data[PMA_DATA_SIZE])
{
	uint64_t mask = get_bits(data, CAPABILITY_MASK_BIT, 16);
	uint64_t mask2 = get_bits(data, CAPABILITY_MASK2_BIT, 27);
	unsigned int capabilities = 0;

	if (mask & CAP_EXTENDED_WIDTH)
		capabilities |= PMA_WIDE_TRAFFIC | PMA_WIDE_CASTS;
	if (mask & CAP_EXTENDED_WIDTH_NO_IETF)
		capabilities |= PMA_WIDE_TRAFFIC;
	if ((capabilities & PMA_WIDE_TRAFFIC) && (mask2 & CAP2_ADDITIONAL_EXTENDED))
		capabilities |= PMA_WIDE_ERRORS;
	if (mask & CAP_XMIT_WAIT)
		capabilities |= PMA_HAS_XMIT_WAIT;
	if (mask & CAP_QP1_DROPPED)
		capabilities |= PMA_HAS_QP1_DROPPED;
	if (mask & CAP_RS_FEC)
		capabilities |= PMA_HAS_RS_FEC;
	return capabilities;
}

void pma_parse_counters(const uint8_t data[PMA_DATA_SIZE], struct pma_reading *reading)
{
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++) {
		const struct pma_field *field = &pma_fields[i];

		if (!field->narrow_bits)
			continue;
		reading->narrow[i] = get_bits(data, field->narrow_bit, field->narrow_bits);
		reading->has_narrow |= PMA_BIT(i);
	}
}

void pma_parse_extended(const uint8_t data[PMA_DATA_SIZE], unsigned int capabilities,
			struct pma_reading *reading)
{
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++) {
		const struct pma_field *field = &pma_fields[i];

		if (!(field->wide_needs & capabilities))
			continue;
		reading->wide[i] = get_bits(data, field->wide_byte * 8U, 64);
		reading->has_wide |= PMA_BIT(i);
	}
}

uint16_t pma_parse_cause(const uint8_t data[PMA_DATA_SIZE], size_t position)
{
	return (uint16_t)get_bits(data, 32 + 16 * (unsigned int)position, 16);
}

uint32_t pma_parse_fec_blocks(const uint8_t data[PMA_DATA_SIZE], enum pma_fec_field field)
{
	return (uint32_t)get_bits(data, 1120 + 32 * field, 32);
}

uint16_t pma_parse_tick_bytes(const uint8_t data[PMA_DATA_SIZE])
{
	return (uint16_t)(get_bits(data, 16, 8) + 1);
}

size_t pma_find_field(const char *name)
{
	size_t id = 0;

	while (id < PMA_FIELD_COUNT && strcmp(pma_fields[id].name, name) != 0)
		id++;
	return id;
}
