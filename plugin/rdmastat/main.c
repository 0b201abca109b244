/* SPDX-License-Identifier: MIT */
/* rdmastat: the collector as a command. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector.h"
#include "doctor.h"
#include "explain.h"
#include "formats.h"
#include "output.h"
#include "process.h"
#include "text.h"

/* Lets a device that began late in a reading run up the time after which it counts as stuck. */
#define SECOND_LOOK_NS (200 * NS_PER_MS)

struct session {
	const struct command *command;
	/* The collector's, and valid as long as it is. */
	const struct options *options;
	struct collector *collector;
	struct board board;
	/* When the last reading was due. */
	uint64_t due_ns;
	bool absence_told;
};

static void read_devices(struct session *session, const struct sink *sink)
{
	/* The first reading gives only half of the time to finding the devices. */
	uint64_t patience_ns = session->command->timeout_ns / (session->board.readings ? 1 : 2);
	uint64_t start_ns = clock_monotonic_ns();

	collector_read_devices(session->collector, sink);
	/* Without a second look, a late device would be neither shown nor called stuck. */
	if (clock_monotonic_ns() - start_ns >= patience_ns &&
	    process_sleep_until(clock_monotonic_ns() + SECOND_LOOK_NS, false))
		collector_read_devices(session->collector, sink);
}

static int take_reading(struct session *session)
{
	struct sink sink = board_sink(&session->board);

	board_begin(&session->board);
	read_devices(session, &sink);
	if (collector_has_host_sources(session->collector))
		collector_read_host(session->collector, &sink);
	board_end(&session->board);
	/* After a delay, keep the interval rather than catch up with rates over an instant. */
	if (clock_monotonic_ns() > session->due_ns + session->command->interval_ns / 2)
		session->due_ns = clock_monotonic_ns();
	return session->board.out_of_memory ? -ENOMEM : 0;
}

/* A device's first reading takes longer than the rest, which would bend the first rates. */
static void warm_up(struct session *session)
{
	struct sink sink = board_sink(&session->board);

	/* It would use up the turn of a group that is read rarely. */
	for (size_t group = 0; group < GROUP_COUNT; group++)
		if (session->options->group_interval_ns[group])
			return;
	sink.sample = NULL;
	sink.port = NULL;
	read_devices(session, &sink);
	session->due_ns = clock_monotonic_ns();
}

static bool await_turn(struct session *session)
{
	const struct command *command = session->command;

	if (command->on_stdin)
		return process_await_line(!command->output);
	session->due_ns += command->interval_ns;
	return process_sleep_until(session->due_ns, !command->output);
}

/* Returns whether there is a device. */
static bool pass_on_messages(struct session *session)
{
	struct board *board = &session->board;
	uint64_t devices = 0;
	bool listed = board_count_devices(board, &devices);

	for (size_t i = 0; i < board->message_count; i++)
		if (!board->messages[i].is_event || session->command->shows_events)
			complain("%s", board->messages[i].text);
	board_clear_messages(board);
	if (listed && !devices && !session->absence_told)
		complain("no %sRDMA device in %s/class/infiniband",
			 session->options->ports.count ? "selected " : "",
			 session->options->sysfs_root);
	session->absence_told = !devices && listed;
	return devices;
}

static int write_report(const struct session *session)
{
	const struct command *command = session->command;
	struct output output;

	if (output_open(&output))
		return -ENOMEM;
	if (command->format == FORMAT_TABLE) {
		print_table(output.stream, &session->board, command);
	} else if (command->format == FORMAT_JSON) {
		print_json(output.stream, &session->board);
	} else if (command->format == FORMAT_INFLUX) {
		print_influx(output.stream, &session->board);
	} else if (print_prometheus(output.stream, &session->board)) {
		complain("out of memory");
		output_discard(&output);
		return -ENOMEM;
	}
	/* Reports that take several lines are parted by an empty one. */
	if (command->count != 1 && !command->output &&
	    (command->format == FORMAT_TABLE || command->format == FORMAT_PROMETHEUS))
		fputc('\n', output.stream);
	return output_finish(&output, command->output);
}

static int run_reports(struct session *session)
{
	const struct command *command = session->command;
	bool is_table = command->format == FORMAT_TABLE;
	bool needs_device = is_table && command->collects_ports && command->count == 1;
	uint64_t reports = 0, devices;

	if (command->on_stdin && !await_turn(session))
		return EXIT_SUCCESS;
	if (is_table)
		warm_up(session);
	do {
		if (take_reading(session)) {
			complain("out of memory");
			return EXIT_FAILURE;
		}
		/* A listing may still have the host's series to show. */
		if (!pass_on_messages(session) && needs_device && command->listing == LIST_NONE)
			return EXIT_FAILURE;
		/* A table is of what happened between two readings. */
		if (is_table && session->board.readings == 1)
			continue;
		if (write_report(session))
			return EXIT_FAILURE;
		reports++;
	} while ((!command->count || reports < command->count) && await_turn(session));
	if (!board_count_devices(&session->board, &devices) || (needs_device && !devices))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static int run_doctor(struct session *session)
{
	int status = take_reading(session);

	if (!await_turn(session))
		return HEALTH_UNKNOWN;
	if (status || take_reading(session))
		return (int)doctor_give_up("out of memory");
	return (int)doctor_report(&session->board, session->options, session->command->has_colour);
}

static int give_up(const struct command *command, int status, const char *reason)
{
	/* A health check's reader sees only standard output. */
	if (command->action == ACTION_DOCTOR)
		return (int)doctor_give_up(reason);
	complain("%s", reason);
	return status;
}

static void log_at_close(void *host, enum severity severity, const char *text)
{
	bool *troubled = host;

	*troubled |= severity != SEVERITY_OKAY;
	complain("%s", text);
}

static int run_collector(struct command *command)
{
	struct session session = { .command = command,
				   .options = command->options,
				   .board.interval_ns = command->interval_ns };
	bool troubled = false;
	int status = process_start();

	if (status) {
		struct error error;

		error_set(&error, "cannot start a process: %s", errno_text(status));
		return give_up(command, EXIT_FAILURE, error.text);
	}
	session.collector =
		collector_new(command->options, command->interval_ns, command->timeout_ns);
	command->options = NULL;
	session.due_ns = clock_monotonic_ns();
	if (!session.collector)
		status = give_up(command, EXIT_FAILURE, "out of memory");
	else
		status = (command->action == ACTION_DOCTOR ? run_doctor : run_reports)(&session);
	collector_free(session.collector, &(struct sink){ .log = log_at_close, .host = &troubled });
	board_release(&session.board);
	process_end(status, troubled);
}

static int run_without_collector(const struct command *command)
{
	struct output output;
	bool all_known = true;

	if (output_open(&output))
		return EXIT_FAILURE;
	if (command->action == ACTION_HELP)
		command_print_help(output.stream);
	if (command->action == ACTION_VERSION)
		fputs("rdmastat " COLLECTD_RDMA_VERSION "\n", output.stream);
	for (size_t i = 0; command->action == ACTION_EXPLAIN && i < command->operand_count; i++)
		all_known &=
			!explain(output.stream, command->options->catalog, command->operands[i]);
	return output_finish(&output, NULL) == 0 && all_known ? EXIT_SUCCESS : EXIT_FAILURE;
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
	else if (command.action == ACTION_REPORT || command.action == ACTION_DOCTOR)
		status = run_collector(&command);
	else
		status = run_without_collector(&command);
	command_release(&command);
	return status;
}
