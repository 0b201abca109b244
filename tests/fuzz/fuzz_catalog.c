/* SPDX-License-Identifier: MIT */
#include "core/counters/catalog_layer.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct catalog_layer layer;
	struct error error;

	if (catalog_layer_parse(&layer, text, "fuzz", &error) == 0)
		catalog_layer_release(&layer);
	else if (!strstr(error.text, "fuzz, line "))
		abort();
	free(text);
	return 0;
}
