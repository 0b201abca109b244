/* SPDX-License-Identifier: MIT */
#include "pma.h"

#include <string.h>

/* ClassPortInfo: CapabilityMask, and CapabilityMask2 in the top 27 bits of the next word. */
#define CAPABILITY_MASK_BIT 16
#define CAPABILITY_MASK2_BIT 32
#define CAP_EXTENDED_WIDTH (1U << 9)
#define CAP_EXTENDED_WIDTH_NO_IETF (1U << 10)
#define CAP_XMIT_WAIT (1U << 12)
#define CAP_QP1_DROPPED (1U << 15)
#define CAP2_ADDITIONAL_EXTENDED (1U << 1)

#define TRAFFIC(name, byte, select, wide_byte)                                         \
	{                                                                              \
		name, name "_64", (byte)*8, 32, select, wide_byte, PMA_WIDE_TRAFFIC, 0 \
	}
#define CAST(name, wide_byte)                                             \
	{                                                                 \
		name, "port_" name, 0, 0, 0, wide_byte, PMA_WIDE_CASTS, 0 \
	}
#define EVENT(name, bit, bits, select, wide_byte, needs)                         \
	{                                                                        \
		name, NULL, bit, bits, select, wide_byte, PMA_WIDE_ERRORS, needs \
	}

const struct pma_field pma_fields[PMA_FIELD_COUNT] = {
	[PMA_RCV_DATA] = TRAFFIC("port_rcv_data", 28, 13, 16),
	[PMA_XMIT_DATA] = TRAFFIC("port_xmit_data", 24, 12, 8),
	[PMA_RCV_PACKETS] = TRAFFIC("port_rcv_packets", 36, 15, 32),
	[PMA_XMIT_PACKETS] = TRAFFIC("port_xmit_packets", 32, 14, 24),
	[PMA_UNICAST_RCV] = CAST("unicast_rcv_packets", 48),
	[PMA_UNICAST_XMIT] = CAST("unicast_xmit_packets", 40),
	[PMA_MULTICAST_RCV] = CAST("multicast_rcv_packets", 64),
	[PMA_MULTICAST_XMIT] = CAST("multicast_xmit_packets", 56),
	[PMA_SYMBOL_ERROR] = EVENT("symbol_error", 32, 16, 0, 72, 0),
	[PMA_LINK_ERROR_RECOVERY] = EVENT("link_error_recovery", 48, 8, 1, 80, 0),
	[PMA_LINK_DOWNED] = EVENT("link_downed", 56, 8, 2, 88, 0),
	[PMA_RCV_ERRORS] = EVENT("port_rcv_errors", 64, 16, 3, 96, 0),
	[PMA_RCV_REMOTE_PHYSICAL_ERRORS] =
		EVENT("port_rcv_remote_physical_errors", 80, 16, 4, 104, 0),
	[PMA_RCV_SWITCH_RELAY_ERRORS] = EVENT("port_rcv_switch_relay_errors", 96, 16, 5, 112, 0),
	[PMA_XMIT_DISCARDS] = EVENT("port_xmit_discards", 112, 16, 6, 120, 0),
	[PMA_XMIT_CONSTRAINT_ERRORS] = EVENT("port_xmit_constraint_errors", 128, 8, 7, 128, 0),
	[PMA_RCV_CONSTRAINT_ERRORS] = EVENT("port_rcv_constraint_errors", 136, 8, 8, 136, 0),
	[PMA_LOCAL_LINK_INTEGRITY_ERRORS] = EVENT("local_link_integrity_errors", 152, 4, 9, 144, 0),
	[PMA_EXCESSIVE_BUFFER_OVERRUN_ERRORS] =
		EVENT("excessive_buffer_overrun_errors", 156, 4, 10, 152, 0),
	[PMA_VL15_DROPPED] = EVENT("VL15_dropped", 176, 16, 11, 160, 0),
	[PMA_XMIT_WAIT] = EVENT("port_xmit_wait", 320, 32, 16, 168, PMA_HAS_XMIT_WAIT),
	[PMA_QP1_DROPPED] = EVENT("qp1_dropped", 160, 16, 17, 176, PMA_HAS_QP1_DROPPED),
	/* In no attribute; only out-of-tree drivers have the file. */
	[PMA_RCV_DISCARDS] = { .name = "port_rcv_discards" },
};

/* A big-endian field that lies within eight whole bytes. */
static uint64_t get_bits(const uint8_t *data, unsigned int first, unsigned int count)
{
	unsigned int end = first + count;
	uint64_t value = 0;

	for (unsigned int byte = first / 8; byte < (end + 7) / 8; byte++)
		value = value << 8 | data[byte];
	value >>= (8 - end % 8) % 8;
	return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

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

bool pma_is_field_name(const char *name)
{
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++)
		if (strcmp(pma_fields[i].name, name) == 0)
			return true;
	return false;
}
