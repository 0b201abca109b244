/* SPDX-License-Identifier: MIT */
/* InfluxDB's line protocol: one line for each subject and scope. */
#include <inttypes.h>
#include <string.h>

#include "formats.h"
#include "naming.h"
#include "text.h"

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

static void print_key(FILE *out, const struct item *item, enum group group)
{
	struct labels labels;

	labels_fill(&labels, &item->subject);
	fprintf(out, "rdma_%s", scope_of(item->subject.kind, group));
	for (size_t i = 0; i < labels.count; i++) {
		fprintf(out, ",%s=", labels.pairs[i].key);
		print_quoted(out, labels.pairs[i].value, &quoting);
	}
}

static void print_group(FILE *out, const struct item *item, enum group group)
{
	uint64_t line_ns = 0;

	item_for_each(series, item) {
		/* Integers are signed there, and one that overflows would lose the whole line. */
		if (series->metric.group != group || !series->fresh ||
		    series->now.value > INT64_MAX)
			continue;
		if (line_ns && line_ns != series->wall_ns)
			fprintf(out, " %" PRIu64 "\n", line_ns);
		if (line_ns != series->wall_ns)
			print_key(out, item, group);
		fputc(line_ns == series->wall_ns ? ',' : ' ', out);
		line_ns = series->wall_ns;
		print_field_key(out, series->metric.name);
		fprintf(out, "=%" PRIu64 "i", series->now.value);
	}
	if (line_ns)
		fprintf(out, " %" PRIu64 "\n", line_ns);
}

void print_influx(FILE *out, const struct board *board)
{
	board_for_each(item, board)
		for (enum group group = 0; group <= GROUP_SELF; group++)
			print_group(out, item, group);
}
