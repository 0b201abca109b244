/* SPDX-License-Identifier: MIT */
/* The terminal, its keys, and the readings between them. */
#include "top.h"

#include <curses.h>
#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "process.h"
#include "top_screen.h"

#define CONTROL(letter) ((letter)&0x1f)
/* A lone Escape is waited on for this long, and the readings with it. */
#define ESCAPE_MS 50

struct top {
	struct session *session;
	struct top_screen screen;
	struct top_view view;
	/* They go on while the view is paused. */
	struct top_events events;
	bool is_done;
};

static struct termios first_modes;

static void restore_terminal(void)
{
	const char *const sequences[] = { exit_attribute_mode, keypad_local, cursor_normal,
					  exit_ca_mode };

	for (size_t i = 0; i < ARRAY_SIZE(sequences); i++)
		if (sequences[i])
			putp(sequences[i]);
	fflush(stdout);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &first_modes);
}

int top_prepare(struct error *error)
{
	const char *name = getenv("TERM");
	int cause;

	if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &first_modes))
		return error_set(error,
				 "top needs a terminal; `rdmastat 1` prints a table each second");
	if (setupterm(NULL, STDOUT_FILENO, &cause) != OK || !cursor_address)
		return error_set(error, "top cannot draw on a terminal of the type TERM=\"%.100s\"",
				 name ? name : "");
	process_after_crash(restore_terminal);
	return 0;
}

static void show_latest(struct top *top)
{
	if (top->screen.is_paused)
		return;
	top_view_update(&top->view, &top->session->store);
	top->view.events = top->events;
}

static int take_reading(struct top *top, const struct command *command, struct error *error)
{
	struct session *session = top->session;
	int status = session_read(session, error);

	for (size_t i = 0; i < session->notice_count; i++)
		if (notice_is_shown(&session->notices[i], command->shows_events))
			top_events_add(&top->events, session->notices[i].severity,
				       session->notices[i].text);
	session_clear_notices(session);
	show_latest(top);
	return status;
}

/* The terminal is put right first, or the shell would find it in our modes. */
static void suspend(void)
{
	endwin();
	kill(0, SIGTSTP);
}

static void take_key(struct top *top, int key)
{
	struct top_screen *screen = &top->screen;
	const struct {
		int keys[2];
		long rows;
	} scrolls[] = {
		{ { KEY_UP, 'k' }, -1 },
		{ { KEY_DOWN, 'j' }, 1 },
		{ { KEY_PPAGE, CONTROL('B') }, -screen->page_rows },
		{ { KEY_NPAGE, CONTROL('F') }, screen->page_rows },
		{ { KEY_HOME, 'g' }, -(long)top->view.count },
		{ { KEY_END, 'G' }, (long)top->view.count },
	};

	top->is_done |=
		key == CONTROL('C') || key == CONTROL('\\') || (key == 'q' && !screen->shows_keys);
	if (key == CONTROL('Z'))
		suspend();
	if (key == CONTROL('L'))
		clearok(curscr, TRUE);
	if (key == KEY_RESIZE)
		return;
	if (key == '?' || screen->shows_keys) {
		screen->shows_keys = !screen->shows_keys;
		return;
	}
	if (key == ' ') {
		screen->is_paused = !screen->is_paused;
		show_latest(top);
	}
	for (size_t i = 0; i < ARRAY_SIZE(scrolls); i++)
		if (key == scrolls[i].keys[0] || key == scrolls[i].keys[1])
			screen->first_row += scrolls[i].rows;
	for (const struct top_order *order = top_orders; order->key; order++) {
		if (key == order->key) {
			screen->order = order;
			screen->first_row = 0;
		}
	}
}

/* Draws, and answers keys until then. Returns whether to go on. */
static bool serve_until(struct top *top, uint64_t until_ns)
{
	int key;

	do {
		top_view_sort(&top->view, top->screen.order);
		top_screen_draw(&top->screen, &top->view);
		key = getch();
		if (key == ERR)
			process_await_input(until_ns);
		else
			take_key(top, key);
	} while (!top->is_done && !process_is_ending() &&
		 (key != ERR || clock_monotonic_ns() < until_ns));
	return !top->is_done && !process_is_ending();
}

int top_run(struct session *session, const struct command *command)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct top top = { session, .screen = { .order = top_orders,
						.host = host,
						.interval_ns = command->interval_ns,
						.has_colour = command->has_colour } };
	uint64_t due_ns = clock_monotonic_ns();
	struct error error;
	int status;

	gethostname(host, sizeof(host) - 1);
	setlocale(LC_CTYPE, "");
	initscr();
	/* Ctrl-C and Ctrl-Z come as keys, since the signals would also reach our parent at once. */
	raw();
	noecho();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(ESCAPE_MS);
	top_screen_start(&top.screen);
	/* One slow adapter must not stop the screen. */
	session->has_deadline = true;
	do {
		status = take_reading(&top, command, &error);
		session->keeps_interval = true;
		/* After a delay, keep the interval rather than catch up with rates over an instant.
		 */
		if (clock_monotonic_ns() > due_ns + command->interval_ns / 2)
			due_ns = clock_monotonic_ns();
		due_ns += command->interval_ns;
	} while (status == 0 && serve_until(&top, due_ns));
	endwin();
	top_view_release(&top.view);
	if (status)
		complain("%s", error.text);
	else
		session_review_counters(session, true);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
