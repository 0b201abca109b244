/* SPDX-License-Identifier: MIT */
#include "core/catalog_layer.h"
#include "fuzz.h"

const char *__lsan_default_suppressions(void);

/* libconfig 1.5 loses the string that it was scanning when it meets a syntax error. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libconfig.so\n";
}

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
