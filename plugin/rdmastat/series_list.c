/* SPDX-License-Identifier: MIT */
#include "series_list.h"

#include <stdlib.h>

#include "known_series.h"
#include "output.h"
#include "series_names.h"
#include "terminal.h"

static const char *const subject_words[] = {
	[SCOPE_PORT] = "port", [SCOPE_DEVICE] = "device", [SCOPE_JOB] = "job",
	[SCOPE_HOST] = "host", [SCOPE_SWITCH] = "switch", [SCOPE_SWITCH_PORT] = "link",
};

struct printer {
	FILE *out;
	size_t rows;
};

static void print_cells(FILE *out, const char *const cells[])
{
	static const int widths[] = { -11, -7, -7, -42, -52, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		struct prometheus_selector cell;

		text_copy(cell.text, sizeof(cell.text), cells[i]);
		text_make_printable(cell.text);
		print_cell(out, widths[i], PLAIN, cell.text);
		fputs(widths[i] ? "  " : "\n", out);
	}
}

static void print_row(void *arg, const struct known_series *known)
{
	struct metric metric = known->entry->metric;
	struct collectd_name flat = collectd_name(metric);
	struct prometheus_selector selector = prometheus_selector(known->group, metric);
	char labelled[2 * COUNTER_NAME_SIZE];
	struct printer *printer = arg;

	if (known->entry->is_behind_family)
		return;
	text_format(labelled, sizeof(labelled), "rdma_%s %s",
		    labelled_scope(known->group, metric.family), metric_name(metric));
	print_cells(printer->out,
		    (const char *const[]){ known->group->name, subject_words[metric.family->scope],
					   known->entry->driver ? known->entry->driver : "-",
					   metric.family->skips_collectd ? "-" : flat.text,
					   selector.text, labelled });
}

static void print_object(void *arg, const struct known_series *known)
{
	struct metric metric = known->entry->metric;
	const struct family *family = metric.family;
	struct collectd_name flat = collectd_name(metric);
	struct printer *printer = arg;
	struct prometheus_name name;
	FILE *out = printer->out;

	if (known->entry->is_behind_family)
		return;
	prometheus_name_fill(&name, known->group, metric);
	fputs(printer->rows++ ? ",{" : "{", out);
	json_print_member(out, "group", known->group->name);
	json_print_member(out, "subject", subject_words[family->scope]);
	if (known->entry->driver)
		json_print_member(out, "driver", known->entry->driver);
	json_print_member(out, "scope", labelled_scope(known->group, family));
	json_print_member(out, "name", metric_name(metric));
	if (!family->skips_collectd)
		json_print_member(out, "collectd", flat.text);
	json_print_member(out, "prometheus", name.family);
	json_print_description(out, family);
	json_print_member(out, "role", role_names[family_role(family)]);
	if (family_role(family) == ROLE_FAULT)
		json_print_member(out, "blame", blame_names[family->blame]);
	fputs("\"labels\":[", out);
	for (size_t i = 0; i < family_label_count(family); i++)
		fprintf(out, "%s\"%s\"", i ? "," : "", family->labels[i]);
	fputs("]}", out);
}

int series_list_run(struct session *session, const struct command *command)
{
	known_series_fn print = command->format ? print_object : print_row;
	struct printer printer = { 0 };
	struct output output;
	struct error error;

	if (session_read(session, &error)) {
		complain("%s", error.text);
		return EXIT_FAILURE;
	}
	session_review_selections(session);
	if (output_open(&output))
		return EXIT_FAILURE;
	printer.out = output.stream;
	if (command->format)
		fputs("{\"families\":[", output.stream);
	else
		print_cells(output.stream,
			    (const char *const[]){ "GROUP", "SUBJECT", "DRIVER", "COLLECTD",
						   "PROMETHEUS", "INFLUX AND JSON" });
	known_series_list(session->options, command->chosen_groups, print, &printer);
	known_series_list_unlisted(session->options, &session->store, false, print, &printer);
	fputs(command->format ? "]}\n" : "", output.stream);
	return output_finish(&output, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}
