/* SPDX-License-Identifier: MIT */
#include "doctor.h"

#include <stdlib.h>
#include <string.h>

#include "diagnosis.h"
#include "output.h"
#include "peer_group.h"
#include "process.h"
#include "terminal.h"

struct doctor {
	struct session *session;
	struct history history;
	struct state_file state_file;
};

static enum health publish(const struct verdict *verdict, const struct evidence *evidence,
			   const struct command *command)
{
	struct output output;

	if (output_open(&output))
		return HEALTH_UNKNOWN;
	if (command->format == &json_format) {
		print_diagnosis_json(output.stream, verdict, evidence);
	} else {
		print_diagnosis(output.stream, verdict, evidence, command);
		output_hide_bars(&output);
	}
	return output_finish(&output, NULL) ? HEALTH_UNKNOWN : verdict->health;
}

enum health doctor_give_up(const struct command *command, const char *reason)
{
	struct finding finding = { .id = "not_examined",
				   .severity = HEALTH_UNKNOWN,
				   .blame = BLAME_MONITOR,
				   .is_judged = true,
				   .subject = { "node" } };
	struct verdict verdict = { .health = HEALTH_UNKNOWN, .findings = &finding, .count = 1 };

	text_copy(finding.evidence, sizeof(finding.evidence), reason);
	text_make_printable(finding.evidence);
	text_copy(verdict.summary, sizeof(verdict.summary), finding.evidence);
	text_make_printable(verdict.summary);
	return publish(&verdict, NULL, command);
}

static int observe(struct doctor *doctor, struct error *error)
{
	struct session *session = doctor->session;
	struct observation observation = { session->options, &session->store,
					   &session->watch.inventory, .began = moment_now() };
	int status = session_read(session, error);

	observation.ended = moment_now();
	if (status == 0)
		state_file_update(&doctor->state_file, &doctor->history, &observation);
	return status;
}

void doctor_heed_refusals(const struct command *command, struct options *options)
{
	struct history earlier = { 0 };
	struct moment now;

	if (!command->state_path || !options_collect(options, &peer_group))
		return;
	state_file_peek(command->state_path, &earlier);
	now = moment_now();
	history_keep_resting(&earlier, &now, options);
	history_release(&earlier);
}

static int watch(struct doctor *doctor, const struct command *command, struct error *error)
{
	uint64_t began_ns = clock_monotonic_ns();
	int status = observe(doctor, error);

	if (status || command->reads_once)
		return status;
	/* After a slow first reading, still watch for the time that was asked. */
	if (clock_monotonic_ns() > began_ns + command->interval_ns / 2)
		began_ns = clock_monotonic_ns();
	if (!process_sleep_until(began_ns + command->interval_ns, true))
		return error_set(error, "it was interrupted");
	return observe(doctor, error);
}

static struct evidence evidence_of(const struct doctor *doctor)
{
	struct session *session = doctor->session;

	return (struct evidence){ .options = session->options,
				  .collector = session->collector,
				  .profile = session->watch.profile,
				  .store = &session->store,
				  .inventory = &session->watch.inventory,
				  .history = &doctor->history,
				  .state_file = &doctor->state_file,
				  .notices = session->notices,
				  .notice_count = session->notice_count };
}

int doctor_run(struct session *session, const struct command *command)
{
	struct doctor doctor = { session,
				 .state_file = { .path = command->state_path,
						 .lock_timeout_ns = command->timeout_ns } };
	struct verdict verdict = { 0 };
	struct evidence evidence;
	enum health health;
	struct error error;

	if (watch(&doctor, command, &error)) {
		health = process_is_ending() ? HEALTH_UNKNOWN : doctor_give_up(command, error.text);
	} else {
		evidence = evidence_of(&doctor);
		health_examine(&verdict, &evidence,
			       command->judged_blames ? command->judged_blames : ALL_BLAMES);
		health = publish(&verdict, &evidence, command);
	}
	free(verdict.findings);
	history_release(&doctor.history);
	return (int)health;
}

/* The profile is written all the same, for the operator who knows better. */
static int write_profile(const struct evidence *evidence, const struct command *command)
{
	struct verdict verdict;
	struct output output;
	bool is_written;

	if (output_open(&output))
		return EXIT_FAILURE;
	health_examine(&verdict, evidence, 1U << BLAME_HARDWARE);
	free(verdict.findings);
	if (!profile_print(output.stream, evidence)) {
		output_discard(&output);
		complain(
			"a profile needs a healthy node, and this one has no active port to expect: %s",
			verdict.summary);
		return EXIT_FAILURE;
	}
	is_written = output_finish(&output, command->output) == 0;
	if (verdict.health != HEALTH_OK)
		complain("this node may not be a good model; doctor says: %s - %s",
			 health_words[verdict.health], verdict.summary);
	return is_written && verdict.health == HEALTH_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

int profile_run(struct session *session, const struct command *command)
{
	struct doctor doctor = { .session = session };
	struct evidence evidence;
	int status = EXIT_FAILURE;
	struct error error;

	if (observe(&doctor, &error)) {
		complain("%s", error.text);
	} else {
		evidence = evidence_of(&doctor);
		status = write_profile(&evidence, command);
	}
	history_release(&doctor.history);
	return status;
}
