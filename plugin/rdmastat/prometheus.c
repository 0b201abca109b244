/* SPDX-License-Identifier: MIT */
/* Prometheus's text format, without timestamps, which node_exporter refuses. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "naming.h"
#include "text.h"

struct line {
	struct family family;
	const struct item *item;
	const struct series *series;
};

static int compare_lines(const void *first, const void *second)
{
	const struct line *a = first, *b = second;
	int order = strcmp(a->family.name, b->family.name);

	if (order)
		return order;
	if (a->item != b->item)
		return a->item < b->item ? -1 : 1;
	return (a->series > b->series) - (a->series < b->series);
}

static bool help_came_before(const struct line lines[], size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(lines[i].family.help, lines[index].family.help) == 0)
			return true;
	return false;
}

/* A family has one help line, though two drivers may mean different things by a name. */
static void print_header(FILE *out, const struct line lines[], size_t count)
{
	static const struct quoting quoting = { "\\\n", "", false };
	const char *name = lines[0].family.name;
	bool described = false;

	fprintf(out, "# HELP %s ", name);
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].family.help[0] || help_came_before(lines, i))
			continue;
		if (described) {
			fputs(" On ", out);
			print_quoted(out, item_name(lines[i].item).text, &quoting);
			fputs(": ", out);
		}
		print_quoted(out, lines[i].family.help, &quoting);
		described = true;
	}
	fprintf(out, "%s\n# TYPE %s %s\n", described ? "" : "The catalog does not describe this.",
		name, metric_type_is_counter(lines[0].series->metric.type) ? "counter" : "gauge");
}

static void print_label(FILE *out, size_t position, const char *key, const char *value)
{
	static const struct quoting quoting = { "\"\\\n", "", false };

	fprintf(out, "%c%s=\"", position ? ',' : '{', key);
	print_quoted(out, value, &quoting);
	fputc('"', out);
}

static void print_line(FILE *out, const struct line *line)
{
	const struct family *family = &line->family;
	uint64_t value = line->series->now.value;
	struct labels labels;

	labels_fill(&labels, &line->item->subject);
	fputs(family->name, out);
	for (size_t i = 0; i < labels.count; i++)
		print_label(out, i, labels.pairs[i].key, labels.pairs[i].value);
	if (family->counter)
		print_label(out, labels.count, "counter", family->counter);
	if (labels.count || family->counter)
		fputc('}', out);
	if (value % family->divisor)
		fprintf(out, " %.6f\n", (double)value / (double)family->divisor);
	else
		fprintf(out, " %" PRIu64 "\n", value / family->divisor);
}

int print_prometheus(FILE *out, const struct board *board)
{
	struct line *lines;
	size_t count = 0;

	board_for_each(item, board)
		count += item->count;
	lines = calloc(count + 1, sizeof(*lines));
	if (!lines)
		return -ENOMEM;
	count = 0;
	board_for_each(item, board) {
		item_for_each(series, item) {
			lines[count].item = item;
			lines[count].series = series;
			family_fill(&lines[count++].family, item->subject.kind, series);
		}
	}
	qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t first = 0, end = 0; first < count;) {
		while (end < count && strcmp(lines[end].family.name, lines[first].family.name) == 0)
			end++;
		print_header(out, lines + first, end - first);
		while (first < end)
			print_line(out, &lines[first++]);
	}
	free(lines);
	return 0;
}
