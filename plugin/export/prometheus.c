/* SPDX-License-Identifier: MIT */
/* Prometheus's text format, without timestamps, which node_exporter refuses. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"
#include "series_names.h"
#include "quoting.h"

/* Small, since a fabric has a million. */
struct line {
	/* One copy serves all lines of a family. */
	const char *family;
	const char *help;
	const struct stored_subject *stored;
	const struct stored_series *series;
};

static int compare_lines(const void *first, const void *second)
{
	const struct line *a = first, *b = second;

	if (a->family != b->family)
		return strcmp(a->family, b->family);
	if (a->stored != b->stored)
		return a->stored < b->stored ? -1 : 1;
	return (a->series > b->series) - (a->series < b->series);
}

static bool help_came_before(const struct line lines[], size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(lines[i].help, lines[index].help) == 0)
			return true;
	return false;
}

/* A family has one help line, though two drivers may mean different things by a name. */
static void print_header(FILE *out, const struct line lines[], size_t count)
{
	static const struct quoting quoting = { "\\\n", "", false };
	const char *name = lines[0].family;
	bool described = false;

	fprintf(out, "# HELP %s ", name);
	for (size_t i = 0; i < count; i++) {
		if (!lines[i].help[0] || help_came_before(lines, i))
			continue;
		if (described) {
			fputs(" On ", out);
			print_quoted(out, subject_title(&lines[i].stored->subject).text, &quoting);
			fputs(": ", out);
		}
		print_quoted(out, lines[i].help, &quoting);
		described = true;
	}
	fprintf(out, "%s\n# TYPE %s %s\n", described ? "" : "The catalog does not describe this.",
		name,
		metric_type_is_counter(lines[0].series->metric.family->type) ? "counter" : "gauge");
}

static void print_label(FILE *out, size_t position, const char *key, const char *value)
{
	static const struct quoting quoting = { "\"\\\n", "", false };

	fprintf(out, "%c%s=\"", position ? ',' : '{', key);
	print_quoted(out, value, &quoting);
	fputc('"', out);
}

/* printf would take most of the time of a page that is only filled in. */
static size_t write_integer(char *text, uint64_t integer)
{
	size_t length = 1;

	for (uint64_t rest = integer; rest >= 10; rest /= 10)
		length++;
	text[length] = '\0';
	for (size_t i = length; i--; integer /= 10)
		text[i] = (char)('0' + integer % 10);
	return length;
}

size_t prometheus_value_write(char text[PROMETHEUS_VALUE_SIZE],
			      const struct prometheus_value *value)
{
	union value now = value->series->now.value;
	double divisor = (double)value->divisor;

	if (value->series->metric.family->is_real)
		text_format(text, PROMETHEUS_VALUE_SIZE, "%.15g", now.real / divisor);
	else if (now.integer % value->divisor)
		text_format(text, PROMETHEUS_VALUE_SIZE, "%.6f", (double)now.integer / divisor);
	else
		return write_integer(text, now.integer / value->divisor);
	return strlen(text);
}

static void print_line(FILE *out, const struct line *line, struct prometheus_values *values)
{
	struct prometheus_name filled, *name = &filled;
	struct prometheus_value value;
	char text[PROMETHEUS_VALUE_SIZE];
	struct labels labels;

	prometheus_name_fill(name, line->series->group, line->series->metric);
	labels_of_subject(&labels, &line->stored->subject);
	fputs(name->family, out);
	for (size_t i = 0; i < labels.count; i++)
		print_label(out, i, labels.pairs[i].key, labels.pairs[i].value);
	for (size_t i = 0; i < name->labels.count; i++)
		print_label(out, labels.count + i, name->labels.pairs[i].key,
			    name->labels.pairs[i].value);
	if (labels.count || name->labels.count)
		fputc('}', out);
	value = (struct prometheus_value){ line->series, name->divisor };
	prometheus_value_write(text, &value);
	fprintf(out, " %s\n", text);
	if (values)
		values->all[values->count++] = value;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* The copy of @text in the tree @texts, or NULL without memory. */
static const char *share_text(void **texts, const char *text)
{
	char **found = tfind(text, texts, compare_texts), *copy;

	if (found)
		return *found;
	copy = strdup(text);
	if (copy && tsearch(copy, texts, compare_texts))
		return copy;
	free(copy);
	return NULL;
}

static bool fill_lines(struct line *lines, const struct sample_store *store, void **families)
{
	for_each_subject(stored, store) {
		for_each_series(series, stored) {
			struct prometheus_name name;

			prometheus_name_fill(&name, series->group, series->metric);
			*lines = (struct line){ share_text(families, name.family), name.help,
						stored, series };
			if (!lines++->family)
				return false;
		}
	}
	return true;
}

static void print_lines(FILE *out, struct line lines[], size_t count,
			struct prometheus_values *values)
{
	qsort(lines, count, sizeof(*lines), compare_lines);
	for (size_t first = 0, end = 0; first < count;) {
		while (end < count && lines[end].family == lines[first].family)
			end++;
		print_header(out, lines + first, end - first);
		while (first < end)
			print_line(out, &lines[first++], values);
	}
}

int prometheus_print(FILE *out, const struct sample_store *store, struct prometheus_values *values)
{
	void *families = NULL;
	struct line *lines;
	size_t count = 0;
	bool is_filled;

	for_each_subject(stored, store)
		count += stored->count;
	lines = calloc(count + 1, sizeof(*lines));
	if (values)
		*values = (struct prometheus_values){ calloc(count + 1, sizeof(*values->all)), 0 };
	is_filled = lines && (!values || values->all) && fill_lines(lines, store, &families);
	if (is_filled)
		print_lines(out, lines, count, values);
	tdestroy(families, free);
	free(lines);
	return is_filled ? 0 : -ENOMEM;
}

static int print_prometheus(FILE *out, const struct sample_store *store)
{
	return prometheus_print(out, store, NULL);
}

const struct format prometheus_format = { "prometheus", print_prometheus, true };
