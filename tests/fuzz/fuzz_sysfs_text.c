/* SPDX-License-Identifier: MIT */
/* Numbers, rates and names as sysfs gives them. */
#include "fuzz.h"
#include "names.h"
#include "pci.h"
#include "saved_values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	char series[FLAT_NAME_SIZE];
	struct saved_values saved;
	uint64_t value, lanes;

	sysfs_parse_number(text, &value);
	sysfs_parse_rate(text, &value, &lanes);
	pci_parse_speed(text);
	for (enum aer_severity severity = 0; severity < AER_SEVERITY_COUNT; severity++)
		pci_parse_errors(text, severity, &value);
	name_reduce(series, sizeof(series), text, size % 2);
	if (!series[0] || !name_is_plain(series))
		abort();
	if (saved_values_parse(&saved, text) == 0)
		saved_values_find(&saved, "rx_pause_frames", &value);
	saved_values_release(&saved);
	free(text);
	return 0;
}
