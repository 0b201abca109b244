/* SPDX-License-Identifier: MIT */
#include "explain.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "completion_status.h"
#include "output.h"
#include "port_group.h"
#include "series_names.h"
#include "spellings.h"
#include "suggestions.h"
#include "terminal.h"

#define INDENT 14

#define print_fact(out, label, ...) \
	(fprintf(out, "  %-*s", INDENT - 2, label), print_wrapped(out, INDENT, __VA_ARGS__))

static void print_kind(FILE *out, const struct family *family)
{
	static const char *const of_role[] = { [ROLE_NONE] = "",
					       [ROLE_TRAFFIC] = " of traffic",
					       [ROLE_CONGESTION] = " of congestion",
					       [ROLE_FLUSH] = " of flushes",
					       [ROLE_FAULT] = " of faults" };
	static const char *const subjects[] = {
		[SCOPE_PORT] = "each port",	[SCOPE_DEVICE] = "each device",
		[SCOPE_JOB] = "each job",	[SCOPE_HOST] = "the host",
		[SCOPE_SWITCH] = "each switch", [SCOPE_SWITCH_PORT] = "each cabled port of a switch"
	};
	const char *kind = metric_type_is_counter(family->type) ? "counter" : "gauge";
	const char *unit = labelled_unit(family);

	print_fact(out, "kind", "%s%s%s%s, for %s",
		   family->type == TYPE_INFO ? "text, with the value 1" : kind,
		   of_role[family_role(family)], unit[0] ? ", in " : "", unit,
		   subjects[family->scope]);
}

static void print_register(FILE *out, const struct known_series *known)
{
	const struct family_entry *entry = known->entry;
	const struct counter_info *info = entry->info;

	if (entry->ceiling_bits)
		print_fact(out, "width",
			   "stops at the end of %u bits, unless a 64-bit field serves",
			   entry->ceiling_bits);
	if (info->wrap_bits)
		print_fact(out, "width", "wraps at %u bits; the total carries on", info->wrap_bits);
	if (info->scale != 1)
		print_fact(out, "scale", "the kernel's value times %u", info->scale);
	if (known->group != &port_group && entry->metric.family->scope == SCOPE_PORT &&
	    info->feeds != FEEDS_NOTHING)
		print_fact(out, "feeds", "%s, on a port without standard counters",
			   port_families[info->feeds].name);
}

static void print_cause(FILE *out, const struct cause *cause)
{
	print_fact(out, "usually", "%s", cause->meaning);
	print_fact(out, "fix", "%s", cause->fix);
}

static void print_known(FILE *out, const struct known_series *known, struct metric metric)
{
	const struct family_entry *entry = known->entry;
	const struct family *family = metric.family;
	const char *help = entry->info ? entry->info->help : family->help;
	const struct cause *cause = metric_cause(metric);

	print_wrapped(out, 0, "%s",
		      entry->is_behind_family ? entry->other_names[0] : metric_name(metric));
	print_fact(out, "meaning", "%s %s", help[0] ? help : "not described",
		   entry->note ? entry->note : "");
	if (cause)
		print_cause(out, cause);
	print_kind(out, family);
	print_fact(out, "group", "%s", known->group->name);
	if (!family->skips_collectd)
		print_fact(out, "collectd", "%s", collectd_name(metric).text);
	/* A text cannot be recovered from a flat name. */
	print_fact(out, "prometheus", "%s",
		   prometheus_selector(known->group,
				       family->type == TYPE_INFO ? entry->metric : metric)
			   .text);
	print_fact(out, "influx", "rdma_%s %s", labelled_scope(known->group, family),
		   metric_name(metric));
	if (entry->other_names[1])
		print_fact(out, "perfquery", "%s", entry->other_names[1]);
	if (entry->driver)
		print_fact(out, "driver", "%s", entry->driver);
	if (known->is_from_host && family->type != TYPE_INFO)
		print_fact(out, "catalog", "not listed by name here, but this host has it");
	if (entry->info)
		print_register(out, known);
	fputc('\n', out);
}

struct search {
	FILE *out;
	struct wanted_name wanted;
	size_t found;
};

static void print_if_wanted(void *arg, const struct known_series *known)
{
	struct search *search = arg;
	struct metric metric = known->entry->metric;
	struct label_values *labels;

	if (!wanted_name_matches(&search->wanted, known, &labels))
		return;
	metric.labels = labels ? labels : metric.labels;
	print_known(search->out, known, metric);
	search->found++;
	free(labels);
}

/* A whole type, or one instance of it. */
static bool is_stock_name(const char *text, const char *type, const char *instance)
{
	size_t length = strlen(type);

	return strncasecmp(text, type, length) == 0 &&
	       (!text[length] || (text[length] == '-' && instance[0] &&
				  strcasecmp(text + length + 1, instance) == 0));
}

static void print_stock(struct search *search, const char *type, const char *instance,
			const char *help)
{
	if (search->wanted.type[0] || !is_stock_name(search->wanted.text, type, instance))
		return;
	print_wrapped(search->out, 0, "%s%s%s", type, instance[0] ? "-" : "", instance);
	print_fact(search->out, "meaning", "%s", help);
	print_fact(search->out, "collectd", "under the plugin infiniband, with the option Naming");
	fputc('\n', search->out);
	search->found++;
}

static void search_stock_names(struct search *search)
{
	for (const struct stock_gauge *gauge = stock_gauges; gauge->type; gauge++)
		print_stock(search, gauge->type, "", gauge->help);
	for (const struct stock_counter *counter = stock_counters; counter->type; counter++) {
		char fields[128] = "", help[256];

		for (size_t i = 0; i < ARRAY_SIZE(counter->fields); i++)
			if (counter->fields[i] >= 0)
				text_list_add(fields, sizeof(fields),
					      pma_fields[counter->fields[i]].name);
		text_format(help, sizeof(help), "The kernel's raw value%s of: %s.",
			    counter->scale == 1 ? "" : " in bytes", fields);
		print_stock(search, counter->type, counter->instance, help);
	}
}

static bool explain_listed(FILE *out, const struct options *options, const char *typed)
{
	struct search search = { .out = out };

	for (unsigned int i = 0; !search.found && wanted_name_read(&search.wanted, typed, i); i++) {
		if (!search.wanted.text[0])
			continue;
		known_series_list(options, UINT32_MAX, print_if_wanted, &search);
		search_stock_names(&search);
	}
	return search.found;
}

static bool explain_status(FILE *out, const char *typed)
{
	struct known_status status;
	const struct cause *cause;

	if (!status_find(typed, &status))
		return false;
	cause = status_cause(status.number);
	print_wrapped(out, 0, "%s", status.name);
	print_fact(out, "meaning", "Status %u of a completion: %s.", status.number, cause->words);
	print_cause(out, cause);
	print_fact(out, "group", "verbs");
	print_fact(out, "collectd", "%s", status.series);
	fputc('\n', out);
	return true;
}

/* The host is read only for a name that no list has, so that a hung adapter delays no other. */
static bool explain_from_host(FILE *out, struct session *session, const char *typed)
{
	struct search search = { .out = out };
	struct error error;

	if (session->store.readings == 0 && session_read(session, &error))
		complain("%s", error.text);
	for (unsigned int i = 0; !search.found && wanted_name_read(&search.wanted, typed, i); i++)
		known_series_list_unlisted(session->options, &session->store, true, print_if_wanted,
					   &search);
	return search.found;
}

static void suggest(const struct session *session, const char *typed)
{
	char names[MAX_SUGGESTIONS * FLAT_NAME_SIZE] = "";
	struct wanted_name wanted, last = { "", "", "" };
	struct suggestions suggestions = { .wanted = last.text };

	for (unsigned int i = 0; wanted_name_read(&wanted, typed, i); i++)
		if (wanted.text[0] && (!last.text[0] || strlen(wanted.text) < strlen(last.text)))
			last = wanted;
	known_series_list(session->options, UINT32_MAX, suggestions_consider, &suggestions);
	known_series_list_unlisted(session->options, &session->store, true, suggestions_consider,
				   &suggestions);
	for (size_t i = 0; i < suggestions.count; i++)
		text_list_add(names, sizeof(names), suggestions.nearest[i].name);
	complain("no series is called \"%.100s\"%s%s", typed, names[0] ? "; similar names: " : "",
		 names);
}

int explain_run(struct session *session, const struct command *command)
{
	struct output output;
	bool all_known = true;

	session_review_selections(session);
	if (output_open(&output))
		return EXIT_FAILURE;
	for (size_t i = 0; i < command->operand_count; i++) {
		const char *typed = command->operands[i];

		if (explain_listed(output.stream, session->options, typed) ||
		    explain_status(output.stream, typed) ||
		    explain_from_host(output.stream, session, typed))
			continue;
		suggest(session, typed);
		all_known = false;
	}
	return output_finish(&output, NULL) == 0 && all_known ? EXIT_SUCCESS : EXIT_FAILURE;
}
