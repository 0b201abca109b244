/* SPDX-License-Identifier: MIT */
/* One line for each reading: an object that holds a flat list of samples. */
#include <inttypes.h>

#include "formats.h"
#include "naming.h"
#include "text.h"

static void print_member(FILE *out, const char *key, const char *text)
{
	static const struct quoting quoting = { "\"\\\n", "", true };

	fprintf(out, "\"%s\":\"", key);
	print_quoted(out, text, &quoting);
	fputs("\",", out);
}

static void print_sample(FILE *out, const struct item *item, const struct series *series)
{
	const struct metric *metric = &series->metric;
	struct labels labels;

	labels_fill(&labels, &item->subject);
	fputc('{', out);
	print_member(out, "scope", scope_of(item->subject.kind, metric->group));
	for (size_t i = 0; i < labels.count; i++) {
		if (labels.pairs[i].value == labels.port)
			fprintf(out, "\"port\":%s,", labels.port);
		else
			print_member(out, labels.pairs[i].key, labels.pairs[i].value);
	}
	print_member(out, "name", metric->name);
	fprintf(out, "\"value\":%" PRIu64 ",", series->now.value);
	print_member(out, "unit", unit_of(series));
	print_member(out, "kind", metric_type_is_counter(metric->type) ? "counter" : "gauge");
	print_member(out, "type", metric_type_names[metric->type]);
	print_member(out, "help", metric->help);
	fprintf(out, "\"time_ns\":%" PRIu64 "}", series->wall_ns);
}

void print_json(FILE *out, const struct board *board)
{
	const char *separator = "";

	fputs("{\"samples\":[", out);
	board_for_each(item, board) {
		item_for_each(series, item) {
			fputs(separator, out);
			print_sample(out, item, series);
			separator = ",";
		}
	}
	fputs("]}\n", out);
}
