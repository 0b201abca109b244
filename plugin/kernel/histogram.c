/* SPDX-License-Identifier: MIT */
#include "histogram.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void histogram_trigger(const struct histogram *histogram, char text[HISTOGRAM_TRIGGER_SIZE])
{
	text_format(text, HISTOGRAM_TRIGGER_SIZE,
		    "hist:keys=%s:vals=hitcount:sort=hitcount:size=%u if %s", histogram->keys,
		    histogram->size, histogram->filter);
}

/* These three step over white space and then their item. They give NULL, and pass it on. */
static const char *take_text(const char *at, const char *text, size_t length)
{
	if (!at)
		return NULL;
	at += strspn(at, " \n");
	return strncmp(at, text, length) == 0 ? at + length : NULL;
}

static const char *take(const char *at, const char *text)
{
	return take_text(at, text, strlen(text));
}

static const char *take_number(const char *at, uint64_t *value)
{
	char *end;

	at = take(at, "");
	if (!at || !isdigit((unsigned char)*at))
		return NULL;
	errno = 0;
	*value = strtoull(at, &end, 10);
	return errno ? NULL : end;
}

/* "{ status:          5, vendor_err:        249 } hitcount:        128" */
static const char *take_row(const char *at, const char *keys, struct histogram_row *row)
{
	at = take(at, "{");
	for (size_t i = 0; i < HISTOGRAM_MAX_KEYS && *keys; i++) {
		size_t length = strcspn(keys, ",");

		at = take_number(take(take_text(at, keys, length), ":"), &row->keys[i]);
		keys += length;
		if (*keys) {
			at = take(at, ",");
			keys++;
		}
	}
	return take_number(take(at, "} hitcount:"), &row->hits);
}

int histogram_parse(const struct histogram *histogram, const char *text, histogram_row_fn visit,
		    void *arg, uint64_t *dropped)
{
	char trigger[HISTOGRAM_TRIGGER_SIZE], heading[HISTOGRAM_TRIGGER_SIZE + 32];
	uint64_t rows = 0, hits = 0, entries = 0, lost = 0;
	const char *at;

	histogram_trigger(histogram, trigger);
	text_format(heading, sizeof(heading), "# trigger info: %s [active]\n", trigger);
	at = strstr(text, heading);
	if (!at)
		return -ESRCH;
	for (at = take(at + strlen(heading), "#"); take(at, "{"); rows++) {
		struct histogram_row row = { 0 };

		at = take_row(at, histogram->keys, &row);
		if (at)
			visit(arg, &row);
	}
	at = take_number(take(take(at, "Totals:"), "Hits:"), &hits);
	at = take_number(take(at, "Entries:"), &entries);
	at = take_number(take(at, "Dropped:"), &lost);
	if (!at || *at != '\n' || entries != rows)
		return -EPROTO;
	/* Short of memory to sort them, the kernel prints no rows, which would read as a clear. */
	if (rows == 0 && hits > 0)
		return -EAGAIN;
	*dropped += lost;
	return 0;
}
