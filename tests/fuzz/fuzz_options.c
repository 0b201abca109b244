/* SPDX-License-Identifier: MIT */
/* The input is a key and its values, one on each line. */
#include "fuzz.h"
#include "options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Without a catalog, which is slow to load and has its own fuzzer. */
	struct options *options = calloc(1, sizeof(*options));
	char *text = fuzz_text(data, size), *rest = text;
	const char *key = strsep(&rest, "\n"), *values[4];
	struct error error = { "" };
	size_t count = 0;

	if (!options)
		abort();
	while (rest && count < ARRAY_SIZE(values))
		values[count++] = strsep(&rest, "\n");
	/* These two would open whatever file the input names. */
	if (strcasecmp(key, "Catalog") != 0 && strcasecmp(key, "SysfsRoot") != 0 &&
	    options_set(options, key, values, count, &error) && !error.text[0])
		abort();
	options_select_port(options, "mlx5_0", 1);
	options_select_metric(options, &fixed_metrics[METRIC_RX_BYTES], NULL);
	options_expected_rate(options, "mlx5_0", 1);
	options_free(options);
	free(text);
	return 0;
}
