/* SPDX-License-Identifier: MIT */
/* A fabric's verdict as text, with a paragraph for each bad link, and as JSON. */
#include <inttypes.h>
#include <string.h>

#include "bad_links.h"
#include "diagnosis.h"

/* A large fabric has earlier errors on hundreds of links. */
#define MAX_LINKS_WITH_NOTES 10

static void print_line(FILE *out, const char *tag, enum colour colour, const char *text)
{
	fputs("  ", out);
	print_cell(out, -DIAGNOSIS_TAG_WIDTH, colour, tag);
	print_wrapped(out, 2 + DIAGNOSIS_TAG_WIDTH, "%s", text);
}

static void print_finding(FILE *out, const struct troubled_link *link,
			  const struct link_finding *finding, bool has_colour)
{
	const struct link_end *end = &link->ends[finding->end];
	bool is_of_one_end = finding->trouble <= TROUBLE_ERRING;
	char text[sizeof(finding->evidence) + sizeof(struct link_title)] = "";

	if (is_of_one_end)
		text_format(text, sizeof(text), "at %s port %u, ", end->node, end->port);
	text_format(text + strlen(text), sizeof(text) - strlen(text), "%s%s", finding->evidence,
		    finding->is_judged || finding->severity == HEALTH_OK ? "" : " (not judged)");
	if (finding->severity == HEALTH_OK)
		print_line(out, "note", PLAIN, text);
	else
		print_line(out, health_words[finding->severity],
			   has_colour ? health_colours[finding->severity] : PLAIN, text);
}

static bool is_new_fix(const struct troubled_link *link, size_t position)
{
	for (size_t i = 0; i < position; i++)
		if (strcmp(link->findings[i].fix, link->findings[position].fix) == 0)
			return false;
	return link->findings[position].fix[0];
}

static void print_link(FILE *out, const struct troubled_link *link, const struct command *command)
{
	fputc('\n', out);
	print_cell(out, 0, command->has_colour ? BOLD : PLAIN, link_title(link).text);
	fputc('\n', out);
	for (size_t i = 0; i < link->count; i++)
		if (!link->findings[i].is_detail || command->verbosity == VERBOSE)
			print_finding(out, link, &link->findings[i], command->has_colour);
	/* Unwrapped, since one may be a command to paste. */
	for (size_t i = 0; i < link->count; i++)
		if (is_new_fix(link, i))
			fprintf(out, "  %-*s%s\n", DIAGNOSIS_TAG_WIDTH, "fix",
				link->findings[i].fix);
}

void print_bad_links(FILE *out, const struct fabric_verdict *verdict, const struct command *command)
{
	size_t notes = 0;

	fputs("RDMA FABRIC ", out);
	print_cell(out, 0, command->has_colour ? health_colours[verdict->health] : PLAIN,
		   health_words[verdict->health]);
	fprintf(out, " - %s\n", verdict->summary);
	for (size_t i = 0; command->verbosity != QUIET && i < verdict->count; i++) {
		const struct link_finding *worst = verdict->links[i].findings;

		if (command->verbosity == VERBOSE || worst->severity != HEALTH_OK ||
		    (!worst->is_detail && ++notes <= MAX_LINKS_WITH_NOTES))
			print_link(out, &verdict->links[i], command);
	}
	if (notes > MAX_LINKS_WITH_NOTES)
		fprintf(out, "\nWith --verbose, the notes on %zu more are listed too.\n",
			notes - MAX_LINKS_WITH_NOTES);
}

static void print_end_json(FILE *out, const struct link_end *end)
{
	fputc('{', out);
	json_print_member(out, "node", end->node);
	json_print_member(out, "guid", end->guid);
	fprintf(out, "\"port\":%u}", end->port);
}

static void print_finding_json(FILE *out, const struct link_finding *finding)
{
	fputc('{', out);
	json_print_member(out, "id", finding->id);
	json_print_member(out, "severity", severity_names[finding->severity]);
	json_print_member(out, "blame", blame_names[finding->blame]);
	json_print_member(out, "evidence", finding->evidence);
	json_print_member(out, "fix", finding->fix);
	fprintf(out, "\"end\":%u,\"judged\":%s}", finding->end,
		finding->is_judged ? "true" : "false");
}

static void print_link_json(FILE *out, const struct troubled_link *link)
{
	fputs("{\"ends\":[", out);
	for (size_t i = 0; i < 2 && link->ends[i].node; i++) {
		fputs(i ? "," : "", out);
		print_end_json(out, &link->ends[i]);
	}
	fputs("],\"findings\":[", out);
	for (size_t i = 0; i < link->count; i++) {
		fputs(i ? "," : "", out);
		print_finding_json(out, &link->findings[i]);
	}
	fputs("]}", out);
}

void print_bad_links_json(FILE *out, const struct fabric_verdict *verdict)
{
	fputc('{', out);
	json_print_member(out, "status", health_words[verdict->health]);
	json_print_member(out, "summary", verdict->summary);
	fprintf(out, "\"switches_read\":%" PRIu64 ",\"links_read\":%" PRIu64 ",\"links\":[",
		verdict->switch_count, verdict->link_count);
	for (size_t i = 0; i < verdict->count; i++) {
		fputs(i ? "," : "", out);
		print_link_json(out, &verdict->links[i]);
	}
	fputs("]}\n", out);
}
