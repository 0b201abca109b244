/* SPDX-License-Identifier: MIT */
/* The input is an event's hist file. */
#include "fuzz.h"
#include "histogram.h"

static void on_row(void *arg, const struct histogram_row *row)
{
	/* Only two keys were asked for. */
	if (row->keys[2])
		abort();
	*(uint64_t *)arg += row->hits;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct histogram histogram = { "a/b", "status,vendor_err", 128,
						    "status != 0" };
	char *text = fuzz_text(data, size);
	uint64_t hits = 0, dropped = 0;

	if (histogram_parse(&histogram, text, on_row, &hits, &dropped) && dropped)
		abort();
	free(text);
	return 0;
}
