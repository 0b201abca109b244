/* SPDX-License-Identifier: MIT */
#include "reports.h"

#include <errno.h>
#include <stdlib.h>

#include "output.h"
#include "process.h"
#include "table.h"
#include "terminal.h"

/* @due_ns is when the last reading was due. */
static bool await_turn(const struct command *command, uint64_t *due_ns)
{
	if (command->on_stdin)
		return process_await_line(!command->output);
	*due_ns += command->interval_ns;
	return process_sleep_until(*due_ns, !command->output);
}

static int write_report(const struct sample_store *store, const struct command *command)
{
	const struct format *format = command->format;
	struct output output;

	if (output_open(&output))
		return -ENOMEM;
	if (!format) {
		print_table(output.stream, store, command);
	} else if (format->print(output.stream, store)) {
		complain("out of memory");
		output_discard(&output);
		return -ENOMEM;
	}
	if (command->count != 1 && !command->output && (!format || format->needs_parting))
		fputc('\n', output.stream);
	return output_finish(&output, command->output);
}

int reports_run(struct session *session, const struct command *command)
{
	bool is_table = !command->format, absence_told = false;
	bool needs_device = is_table && command->collects_ports && command->count == 1;
	uint64_t reports = 0, due_ns = clock_monotonic_ns(), devices;

	if (command->ends_with_stdin)
		process_watch_stdin();
	if (command->on_stdin && !await_turn(command, &due_ns))
		return EXIT_SUCCESS;
	do {
		struct error error;
		int status = session_read(session, &error);

		session->keeps_interval = command->count != 1;
		/* After a delay, keep the interval rather than catch up with rates over an instant.
		 */
		if (clock_monotonic_ns() > due_ns + command->interval_ns / 2)
			due_ns = clock_monotonic_ns();
		session_pass_on_notices(session, command->shows_events);
		if (status == 0 && session->store.readings == 1)
			session_review_counters(session, true);
		if (status && !process_is_ending())
			complain("%s", error.text);
		/* One that runs for good tries again, as drivers that hang may let go. */
		if (status && !command->count && !allocation_failures())
			continue;
		if (status)
			return EXIT_FAILURE;
		/* A list of series may still have the host's to show. */
		if (!session_has_device(session, &absence_told) && needs_device &&
		    command->detail == DETAIL_NONE)
			return EXIT_FAILURE;
		/* A table is of what happened between two readings. */
		if (is_table && session->store.readings == 1)
			continue;
		if (write_report(&session->store, command))
			return EXIT_FAILURE;
		reports++;
	} while ((!command->count || reports < command->count) && await_turn(command, &due_ns));
	if (!store_count_devices(&session->store, &devices) || (needs_device && !devices))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
