/* SPDX-License-Identifier: MIT */
#include "listen.h"

#include <stdlib.h>

#include "listen_http.h"
#include "listen_page.h"
#include "process.h"
#include "terminal.h"

/*
 * The store drops each series that misses its own group's turn. This is for when readings stop
 * altogether: one is missed, and the next has waited out both the devices and the host's groups.
 */
static uint64_t page_lifetime_ns(const struct command *command)
{
	return 2 * (command->interval_ns + command->timeout_ns);
}

/* A turn that has passed is left out, so that the readings keep their place between scrapes. */
static bool await_turn(uint64_t start_ns, uint64_t interval_ns)
{
	uint64_t turns = (clock_monotonic_ns() - start_ns) / interval_ns + 1;

	return process_sleep_until(start_ns + turns * interval_ns, false);
}

static int read_and_publish(struct session *session, struct page_template *template,
			    struct http_server *server, struct error *error)
{
	int status = session_read(session, error);
	size_t size;
	char *page;

	if (status)
		return status;
	page = page_make(template, &session->store, &size);
	return page && http_publish(server, page, size) ? 0 : error_set(error, "out of memory");
}

static int serve(struct session *session, const struct command *command, struct http_server *server,
		 const struct address_text *bound, struct error *error)
{
	uint64_t start_ns = clock_monotonic_ns();
	struct page_template template = { 0 };
	bool absence_told = false;
	int status;

	/* One slow adapter must not make the others' values stale. */
	session->has_deadline = true;
	do {
		status = read_and_publish(session, &template, server, error);
		session_pass_on_notices(session, command->shows_events);
		if (status)
			break;
		session_has_device(session, &absence_told);
		if (session->store.readings == 1) {
			session_review_counters(session, true);
			complain("serving http://%s/metrics", bound->text);
		}
	} while (await_turn(start_ns, command->interval_ns));
	page_template_release(&template);
	return status;
}

int listen_run(struct session *session, const struct command *command)
{
	struct http_server *server = NULL;
	struct address_text bound;
	struct error error;
	int status = listen_address_open(&command->listen, &bound, &error);

	if (command->ends_with_stdin)
		process_watch_stdin();
	if (status >= 0)
		server = http_start(status, page_lifetime_ns(command), &error);
	if (server) {
		status = serve(session, command, server, &bound, &error);
		http_stop(server);
	}
	if (server && status == 0)
		return EXIT_SUCCESS;
	complain("%s", error.text);
	return EXIT_FAILURE;
}
