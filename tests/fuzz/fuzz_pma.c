/* SPDX-License-Identifier: MIT */
#include "fuzz.h"
#include "pma.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t attribute[PMA_DATA_SIZE] = { 0 };
	struct pma_reading reading = { 0 };

	memcpy(attribute, data, MIN_OF(size, sizeof(attribute)));
	pma_parse_counters(attribute, &reading);
	pma_parse_extended(attribute, pma_parse_capabilities(attribute), &reading);
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++)
		if (reading.narrow[i] >> pma_fields[i].narrow_bits)
			abort();
	return 0;
}
