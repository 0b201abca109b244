/* SPDX-License-Identifier: MIT */
/* InfluxDB's line protocol: one line for each subject, scope and set of labels. */
#include <inttypes.h>
#include <string.h>

#include "formats.h"
#include "series_names.h"
#include "quoting.h"

/* The protocol has no way to write a backslash before a comma, or at the end. */
static const struct quoting quoting = { ", =", "\\", false };

static void print_field_key(FILE *out, const char *name)
{
	/* InfluxDB drops these fields, or confuses them with the tags. */
	static const char *const reserved[] = { "time",	  "_field", "_measurement",
						"device", "netdev", "port" };

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++) {
		if (strcmp(name, reserved[i]) == 0) {
			fprintf(out, "%%%02X%s", (uint8_t)name[0], name + 1);
			return;
		}
	}
	print_quoted(out, name, &quoting);
}

static void print_key(FILE *out, const struct stored_series *series, const struct labels *labels)
{
	fprintf(out, "rdma_%s", labelled_scope(series->group, series->metric.family));
	for (size_t i = 0; i < labels->count; i++) {
		fprintf(out, ",%s=", labels->pairs[i].key);
		print_quoted(out, labels->pairs[i].value, &quoting);
	}
}

/* Integers are signed there, and one that overflows would lose the whole line. */
static bool can_print(const struct stored_series *series)
{
	return series->fresh &&
	       (series->metric.family->is_real || series->now.value.integer <= INT64_MAX);
}

static void print_group(FILE *out, const struct stored_subject *stored, const struct group *group)
{
	bool line_is_shared = false;
	uint64_t line_ns = 0;

	for_each_series(series, stored) {
		const struct family *family = series->metric.family;
		bool is_shared, joins_line;
		struct labels labels;
		size_t of_subject;

		if (series->group != group || !can_print(series))
			continue;
		labels_of_subject(&labels, &stored->subject);
		of_subject = labels.count;
		labels_add_unnamed(&labels, series->metric, family->name);
		is_shared = labels.count == of_subject;
		joins_line = is_shared && line_is_shared && line_ns == series->wall_ns;
		if (line_ns && !joins_line)
			fprintf(out, " %" PRIu64 "\n", line_ns);
		if (!joins_line)
			print_key(out, series, &labels);
		fputc(joins_line ? ',' : ' ', out);
		line_ns = series->wall_ns;
		line_is_shared = is_shared;
		print_field_key(out, metric_name(series->metric));
		fputc('=', out);
		print_value(out, series);
		fputs(family->is_real ? "" : "i", out);
	}
	if (line_ns)
		fprintf(out, " %" PRIu64 "\n", line_ns);
}

static bool is_first_of_group(const struct stored_subject *stored,
			      const struct stored_series *series)
{
	for (const struct stored_series *other = series; other > stored->series;)
		if ((--other)->group == series->group)
			return false;
	return true;
}

static int print_influx(FILE *out, const struct sample_store *store)
{
	for_each_subject(stored, store)
		for_each_series(series, stored)
			if (is_first_of_group(stored, series))
				print_group(out, stored, series->group);
	return 0;
}

const struct format influx_format = { "influx", print_influx, false };
