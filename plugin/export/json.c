/* SPDX-License-Identifier: MIT */
/* One line for each reading: an object that holds a flat list of samples. */
#include <inttypes.h>

#include "formats.h"
#include "series_names.h"
#include "quoting.h"

void json_print_string(FILE *out, const char *text)
{
	static const struct quoting quoting = { "\"\\\n", "", true };

	fputc('"', out);
	print_quoted(out, text, &quoting);
	fputc('"', out);
}

void json_print_member(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\":", key);
	json_print_string(out, text);
	fputc(',', out);
}

void json_print_description(FILE *out, const struct family *family)
{
	json_print_member(out, "unit", labelled_unit(family));
	json_print_member(out, "kind", metric_type_is_counter(family->type) ? "counter" : "gauge");
	json_print_member(out, "type", metric_type_names[family->type]);
	json_print_member(out, "help", family->help);
}

static void print_sample(FILE *out, const struct stored_subject *stored,
			 const struct stored_series *series)
{
	const struct family *family = series->metric.family;
	struct labels labels;

	labels_of_subject(&labels, &stored->subject);
	labels_add_unnamed(&labels, series->metric, family->name);
	fputc('{', out);
	json_print_member(out, "scope", labelled_scope(series->group, family));
	for (size_t i = 0; i < labels.count; i++) {
		if (labels.pairs[i].value == labels.port)
			fprintf(out, "\"port\":%s,", labels.port);
		else
			json_print_member(out, labels.pairs[i].key, labels.pairs[i].value);
	}
	json_print_member(out, "name", metric_name(series->metric));
	fputs("\"value\":", out);
	print_value(out, series);
	fputc(',', out);
	json_print_description(out, family);
	fprintf(out, "\"time_ns\":%" PRIu64 "}", series->wall_ns);
}

static int print_json(FILE *out, const struct sample_store *store)
{
	const char *separator = "";

	fputs("{\"samples\":[", out);
	for_each_subject(stored, store) {
		for_each_series(series, stored) {
			fputs(separator, out);
			print_sample(out, stored, series);
			separator = ",";
		}
	}
	fputs("]}\n", out);
	return 0;
}

const struct format json_format = { "json", print_json, false };
