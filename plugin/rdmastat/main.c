/* SPDX-License-Identifier: MIT */
/* rdmastat: the collector as a command. */
#include <stdlib.h>

#include "bad_links.h"
#include "doctor.h"
#include "explain.h"
#include "help.h"
#include "listen.h"
#include "output.h"
#include "reports.h"
#include "series_list.h"
#include "snapshot.h"
#include "terminal.h"
#include "top.h"

static int give_up(const struct command *command, int status, const char *reason)
{
	/* A health check's reader sees only standard output. */
	if (command->action == ACTION_DOCTOR)
		return (int)doctor_give_up(command, reason);
	if (command->action == ACTION_FABRIC)
		return (int)bad_links_give_up(command, reason);
	complain("%s", reason);
	return status;
}

static _Noreturn void run_with_session(struct command *command)
{
	static int (*const actions[])(struct session * session, const struct command *command) = {
		[ACTION_REPORT] = reports_run,	  [ACTION_DOCTOR] = doctor_run,
		[ACTION_EXPLAIN] = explain_run,	  [ACTION_SERIES] = series_list_run,
		[ACTION_SNAPSHOT] = snapshot_run, [ACTION_PROFILE] = profile_run,
		[ACTION_FABRIC] = bad_links_run,  [ACTION_TOP] = top_run,
	};
	struct options *options = command->options;
	struct session session;
	struct error error;

	command->options = NULL;
	doctor_heed_refusals(command, options);
	if (session_start(&session, options, &command->profile, command->interval_ns,
			  command->timeout_ns, &error))
		session_end(&session, give_up(command, EXIT_FAILURE, error.text));
	if (command->listen.host[0])
		session_end(&session, listen_run(&session, command));
	session_end(&session, actions[command->action](&session, command));
}

static int print_about(const struct command *command)
{
	struct output output;

	if (output_open(&output))
		return EXIT_FAILURE;
	if (command->action == ACTION_HELP)
		print_help(output.stream, command->options);
	else
		fputs("rdmastat " COLLECTD_RDMA_VERSION "\n", output.stream);
	return output_finish(&output, NULL) ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct command command;
	struct error error;
	int status;

	if (output_reserve_standard_streams())
		return EXIT_FAILURE;
	if (command_parse(&command, argc, argv, &error))
		status = give_up(&command, EXIT_USAGE, error.text);
	else if (command.action == ACTION_HELP || command.action == ACTION_VERSION)
		status = print_about(&command);
	else if (command.action == ACTION_TOP && top_prepare(&error))
		status = give_up(&command, EXIT_FAILURE, error.text);
	else
		run_with_session(&command);
	command_release(&command);
	return status;
}
