/* SPDX-License-Identifier: MIT */
/* Numbers, rates and names as sysfs gives them. */
#include "fuzz.h"
#include "names.h"
#include "sysfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	char series[SERIES_NAME_SIZE];
	uint64_t value, lanes;

	sysfs_parse_number(text, &value);
	sysfs_parse_rate(text, &value, &lanes);
	name_reduce(series, sizeof(series), text, size % 2);
	if (!series[0] || !name_is_plain(series))
		abort();
	free(text);
	return 0;
}
