/* SPDX-License-Identifier: MIT */
/* The input is a key and its values, one on each line. */
#include "fuzz.h"
#include "groups.h"
#include "port_group.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct device_name name = { .kernel = "mlx5_0", .shown = "ib0" };
	struct subject port = subject_of_port(&name, 1);
	struct error error = { "" };
	struct options *options = options_new(&builtin_groups, &error);
	char *text = fuzz_text(data, size), *rest = text;
	const char *key = strsep(&rest, "\n"), *values[4];
	size_t count = 0;

	if (!options)
		abort();
	while (rest && count < ARRAY_SIZE(values))
		values[count++] = strsep(&rest, "\n");
	/* These two would open whatever file the input names. */
	if (strcasecmp(key, "Catalog") != 0 && strcasecmp(key, "SysfsRoot") != 0 &&
	    options_set(options, key, values, count, &error) && !error.text[0])
		abort();
	options_select_port(options, &name, 1);
	options_select_metric(options, (struct metric){ &port_families[TRAFFIC_RX_BYTES], NULL });
	port_expected_rate(options, &port);
	options_free(options);
	free(text);
	return 0;
}
