/* SPDX-License-Identifier: MIT */
/*
 * The text of /metrics. Naming and sorting series costs more than reading them, so it is done only
 * when the series change. Other readings put their values into the text that was made then.
 */
#pragma once

#include "formats.h"

/* Zeroed, it is ready. It serves one store, which must have a series. */
struct page_template {
	char *text;
	size_t size;
	struct prometheus_values values;
	uint64_t layout;
};

/* Returns @size bytes for the caller to free, or NULL without memory. */
char *page_make(struct page_template *template, const struct sample_store *store, size_t *size);
void page_template_release(struct page_template *template);
