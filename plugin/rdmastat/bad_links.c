/* SPDX-License-Identifier: MIT */
/* Reads the fabric once or twice, and has it judged. */
#include "bad_links.h"

#include <inttypes.h>
#include <unistd.h>

#include "fabric_group.h"
#include "output.h"
#include "process.h"
#include "terminal.h"

#define CLEAR_LINE "\r\033[K"

static enum health publish(const struct fabric_verdict *verdict, const struct command *command)
{
	struct output output;

	if (output_open(&output))
		return HEALTH_UNKNOWN;
	if (command->format == &json_format) {
		print_bad_links_json(output.stream, verdict);
	} else {
		print_bad_links(output.stream, verdict, command);
		output_hide_bars(&output);
	}
	return output_finish(&output, NULL) ? HEALTH_UNKNOWN : verdict->health;
}

enum health bad_links_give_up(const struct command *command, const char *reason)
{
	struct fabric_verdict verdict = { .health = HEALTH_UNKNOWN };

	text_copy(verdict.summary, sizeof(verdict.summary), reason);
	text_make_printable(verdict.summary);
	return publish(&verdict, command);
}

static void show_progress(void *session, const struct progress *progress)
{
	(void)session;
	if (!progress->what)
		return;
	fprintf(stderr, CLEAR_LINE "%" PRIu64, progress->done);
	if (progress->total)
		fprintf(stderr, " of %" PRIu64, progress->total);
	fprintf(stderr, " %s", progress->what);
}

static int take_reading(struct session *session, struct error *error)
{
	int status = session_read(session, error);
	const char *missing = collector_missing(
		session->collector, options_group_position(session->options, &fabric_group));

	if (session->show_progress)
		fputs(CLEAR_LINE, stderr);
	if (status == 0 && missing)
		return error_set(error, "the fabric cannot be read: %s", missing);
	session_pass_on_notices(session, false);
	return status;
}

static int watch(struct session *session, const struct command *command, struct error *error)
{
	int status = take_reading(session, error);
	bool has_waited;

	if (status || command->reads_once)
		return status;
	if (session->show_progress)
		fprintf(stderr, "watching the counters for %g s",
			(double)command->interval_ns / (double)NS_PER_SECOND);
	has_waited = process_sleep_until(clock_monotonic_ns() + command->interval_ns, true);
	if (session->show_progress)
		fputs(CLEAR_LINE, stderr);
	return has_waited ? take_reading(session, error) : error_set(error, "it was interrupted");
}

int bad_links_run(struct session *session, const struct command *command)
{
	struct fabric_verdict verdict = { 0 };
	enum health health;
	struct error error;
	int status;

	if (isatty(STDERR_FILENO) && command->verbosity != QUIET)
		session->show_progress = show_progress;
	status = watch(session, command, &error);
	if (status == 0)
		fabric_examine(&verdict, &session->store, session->options, &command->profile,
			       command->judged_blames ? command->judged_blames : ALL_BLAMES);
	if (status == 0 && allocation_failures())
		status = error_set(&error, "out of memory");
	else if (status == 0 && !verdict.switch_count)
		status = error_set(&error, "there is no switch to read%s",
				   options_were_given(session->options, "FabricShard")
					   ? " in this shard"
					   : "");
	if (status)
		health = process_is_ending() ? HEALTH_UNKNOWN
					     : bad_links_give_up(command, error.text);
	else
		health = publish(&verdict, command);
	fabric_verdict_release(&verdict);
	return (int)health;
}
