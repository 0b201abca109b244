/* SPDX-License-Identifier: MIT */
#include "formats.h"

#include <inttypes.h>

#define FOR_EACH_FORMAT(X) X(json_format) X(influx_format) X(prometheus_format)

#define DECLARE(name) extern const struct format name;
#define LIST(name) &(name),

FOR_EACH_FORMAT(DECLARE)

const struct format *const formats[] = { FOR_EACH_FORMAT(LIST) };
const size_t format_count = ARRAY_SIZE(formats);

void print_value(FILE *out, const struct stored_series *series)
{
	if (series->metric.family->is_real)
		fprintf(out, "%.15g", series->now.value.real);
	else
		fprintf(out, "%" PRIu64, series->now.value.integer);
}
