/* SPDX-License-Identifier: MIT */
#include "snapshot_summary.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "output.h"
#include "terminal.h"

#define SAME_PORTS "Give the same --port there: a device's other ports are saved by number only."

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static const char *cause_of(int error)
{
	static const struct {
		int error;
		const char *text;
	} causes[] = {
		{ -EACCES, "Permission denied; run as root to save all" },
		{ -ETIMEDOUT, "the driver does not answer" },
		{ -EXDEV, "a link on the way leaves the tree, or goes round in a circle" },
		{ -EILSEQ, "no file can have that name" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].error == error)
			return causes[i].text;
	return errno_text(error);
}

static void print_identifiers(FILE *out, const struct copy_outcome *outcome)
{
	static const char *const names[IDENTIFIER_COUNT] = {
		[IDENTIFIER_GUID] = "GUIDs",
		[IDENTIFIER_GID] = "GIDs (with MAC or IP addresses)",
		[IDENTIFIER_SERIAL] = "serial numbers",
	};
	char list[128] = "";

	for (size_t i = 0; i < IDENTIFIER_COUNT; i++)
		if (outcome->holds[i])
			text_list_add(list, sizeof(list), names[i]);
	if (list[0])
		fprintf(out, "It identifies the adapters by their %s.\n", list);
}

static void print_line(FILE *out, const char *first, const char *between, const char *second)
{
	char line[PATH_MAX];

	text_format(line, sizeof(line), "  %s%s%s", first, between, second);
	text_make_printable(line);
	fprintf(out, "%s\n", line);
}

void snapshot_print_readme(FILE *out, const struct snapshot_summary *summary)
{
	const struct copy_outcome *outcome = &summary->outcome;
	const struct session *session = summary->session;
	const struct selection *ports = &session->options->ports;
	struct utsname system;

	fputs("This is what rdmastat " COLLECTD_RDMA_VERSION " reads of ", out);
	if (summary->is_of_live_host && uname(&system) == 0)
		fprintf(out, "a host with Linux %s on %s.\n", system.release, system.machine);
	else
		fputs("another saved tree.\n", out);
	print_identifiers(out, outcome);
	fputs("An empty file was there, but was not read.\n"
	      "To see the report, run this here: rdmastat --sysfs-root .\n",
	      out);
	if (ports->count)
		fprintf(out, SAME_PORTS "\n\nPorts %s:\n",
			ports->inverted ? "ignored" : "selected");
	for (size_t i = 0; i < ports->count; i++)
		print_line(out, ports->matchers[i].text, "", "");
	if (session->notice_count)
		fputs("\nMessages of the original reading:\n", out);
	for (size_t i = 0; i < session->notice_count; i++)
		print_line(out, session->notices[i].text, "", "");
	if (outcome->failure_count)
		fputs("\nWhat could not be read:\n", out);
	for (size_t i = 0; i < outcome->failure_count; i++)
		print_line(out, outcome->failures[i].path, ": ",
			   cause_of(outcome->failures[i].error));
}

/* One line for each cause. */
static void tell_failures(const struct copy_outcome *outcome)
{
	for (size_t i = 0; i < outcome->failure_count; i++) {
		const struct copy_failure *failure = &outcome->failures[i];
		size_t first = 0, others = 0;
		char more[64] = "";

		while (outcome->failures[first].error != failure->error)
			first++;
		if (first < i)
			continue;
		for (size_t later = i + 1; later < outcome->failure_count; later++)
			others += outcome->failures[later].error == failure->error;
		if (others)
			text_format(more, sizeof(more), " and %zu more (see the README)", others);
		complain("could not read %s%s: %s", failure->path, more, cause_of(failure->error));
	}
}

static void tell_lack_of_mads(const struct sample_store *store)
{
	for_each_subject(stored, store) {
		const struct access_reason *reason = stored->status.reason;

		if (reason && reason->remedy) {
			complain("counters that only MADs give are not saved: %s; %s", reason->why,
				 reason->remedy);
			return;
		}
	}
}

static void print_for_shell(FILE *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-";
	const char *quote = word[strspn(word, plain)] ? "'" : "";
	char printable[PATH_MAX];

	text_format(printable, sizeof(printable), "%s%s", word[0] == '-' ? "./" : "", word);
	text_make_printable(printable);
	fputs(quote, out);
	for (const char *at = printable; *at; at++) {
		if (*at == '\'')
			fputs("'\\'", out);
		fputc(*at, out);
	}
	fputs(quote, out);
}

int snapshot_tell_user(const struct snapshot_summary *summary)
{
	const struct session *session = summary->session;
	uint64_t devices = 0;
	struct output output;

	tell_failures(&summary->outcome);
	tell_lack_of_mads(&session->store);
	if (output_open(&output))
		return -ENOMEM;
	store_count_devices(&session->store, &devices);
	fprintf(output.stream, "Saved a tree of %" PRIu64 " device%s, with %zu value%s.\n", devices,
		plural(devices), summary->file_count, plural(summary->file_count));
	print_identifiers(output.stream, &summary->outcome);
	fputs("To send it, keep its links: tar czf snapshot.tar.gz ", output.stream);
	print_for_shell(output.stream, summary->directory);
	fputs("\nTo read it: rdmastat --sysfs-root ", output.stream);
	print_for_shell(output.stream, summary->directory);
	fputs(session->options->ports.count ? "\n" SAME_PORTS "\n" : "\n", output.stream);
	return output_finish(&output, NULL);
}
