/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdint.h>

/* A big-endian field that lies within eight whole bytes. */
static inline uint64_t get_bits(const uint8_t *data, unsigned int first, unsigned int count)
{
	unsigned int end = first + count;
	uint64_t value = 0;

	for (unsigned int byte = first / 8; byte < (end + 7) / 8; byte++)
		value = value << 8 | data[byte];
	value >>= (8 - end % 8) % 8;
	return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}
