/* SPDX-License-Identifier: MIT */
#include "top_screen.h"

#include <curses.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define LEAST_LINES 6
/* The title, the headings and the totals. */
#define FRAME_LINES 3
/* Each with its heading, and the empty line before that. */
#define LEAST_JOB_LINES 5
#define LEAST_EVENT_LINES 4
#define MAX_TEXT 512

#define LINK_WIDTH 8
#define RATE_WIDTH 5
#define CONGESTION_WIDTH 10

/* The columns that share the width. Each gets its least, and then in turn what it wants. */
struct widths {
	int name;
	int bar;
	int error;
	int peer;
};

void top_screen_start(struct top_screen *screen)
{
	screen->has_colour = screen->has_colour && has_colors() && start_color() == OK &&
			     use_default_colors() == OK;
	if (screen->has_colour) {
		init_pair(GREEN, COLOR_GREEN, -1);
		init_pair(YELLOW, COLOR_YELLOW, -1);
		init_pair(RED, COLOR_RED, -1);
	}
	curs_set(0);
}

/* Without colours, trouble is still bold. */
static void use_colour(const struct top_screen *screen, enum colour colour)
{
	bool is_coloured = screen->has_colour && colour > BOLD;
	bool is_bold = colour == BOLD || colour == RED || (colour == YELLOW && !is_coloured);

	attr_set(is_bold ? A_BOLD : A_NORMAL, (short)(is_coloured ? colour : 0), NULL);
}

/* What the terminal's encoding cannot show in a column or two becomes a question mark. */
static size_t widen(wchar_t wide[MAX_TEXT], const char *text)
{
	size_t count = 0;

	while (*text && *text != '\n' && count < MAX_TEXT) {
		uint32_t code = 0;
		size_t length = text_decode(text, &code);
		bool is_shown = length && !character_is_control(code) && wcwidth((wchar_t)code) > 0;

		wide[count++] = is_shown ? (wchar_t)code : L'?';
		text += MAX_OF(length, 1);
	}
	return count;
}

/* As many of the characters as fit, from their start or, with a @step of -1, from their end. */
static int count_fitting(const wchar_t *from, int step, int count, int width)
{
	int fitting = 0;

	for (; fitting < count && wcwidth(from[(ptrdiff_t)fitting * step]) <= width; fitting++)
		width -= wcwidth(from[(ptrdiff_t)fitting * step]);
	return fitting;
}

/* A line that is too long loses its end. */
static void put_line(const struct top_screen *screen, int line, int column, enum colour colour,
		     const char *text)
{
	wchar_t wide[MAX_TEXT] = { 0 };
	int count = count_fitting(wide, 1, (int)widen(wide, text), COLS - column);

	use_colour(screen, colour);
	mvaddnwstr(line, column, wide, count);
}

struct pen {
	const struct top_screen *screen;
	int line;
	int column;
};

/* Pads as printf does. A name that is too long loses its middle, since names differ at their ends.
 */
static void put_cell(struct pen *pen, int width, enum colour colour, const char *text)
{
	wchar_t wide[MAX_TEXT] = { 0 };
	int count = (int)widen(wide, text[0] ? text : "-"), room = abs(width);
	int padding = room - wcswidth(wide, (size_t)count);

	use_colour(pen->screen, colour);
	move(pen->line, pen->column + (width > 0 ? MAX_OF(padding, 0) : 0));
	if (padding >= 0) {
		addnwstr(wide, count);
	} else {
		int tail = count_fitting(wide + count - 1, -1, count, (room - 1) / 2);

		addnwstr(wide, count_fitting(wide, 1, count, room / 2));
		addch('~');
		addnwstr(wide + count - tail, tail);
	}
	pen->column += room + 1;
}

/* A plus says that there may be more, and takes the place of the gap after it. */
static void put_rate(struct pen *pen, double rate, bool is_partial)
{
	put_cell(pen, RATE_WIDTH, PLAIN, rate < 0 ? "" : number_scaled(rate).text);
	if (rate >= 0 && is_partial)
		addch('+');
}

/* The whole bar is the link's rate, so there is none where that is not known. */
static void put_bar(struct pen *pen, int width, double bits, double link_bits)
{
	if (bits >= 0 && link_bits > 0) {
		int filled = (int)(MIN_OF(bits / link_bits, 1) * width + 0.5);

		use_colour(pen->screen, GREEN);
		mvhline(pen->line, pen->column, '|', filled);
		use_colour(pen->screen, PLAIN);
		mvhline(pen->line, pen->column + filled, '.', width - filled);
	}
	pen->column += width + 1;
}

static void put_error(struct pen *pen, int width, const struct top_row *row)
{
	char text[sizeof(row->error) + sizeof(struct number_text) + 4];

	text_format(text, sizeof(text), "%s %s/s", row->error, number_scaled(row->error_rate).text);
	put_cell(pen, -width, row->error_colour,
		 row->error_rate > 0 && text_width(text) <= (size_t)width ? text : row->error);
}

static void put_row(struct pen pen, const struct widths *widths, const struct top_row *row,
		    bool is_totals)
{
	put_cell(&pen, -widths->name, is_totals ? BOLD : PLAIN, row->name.text);
	put_cell(&pen, -LINK_WIDTH, row->link.colour, row->link.text);
	put_rate(&pen, row->rx_bits, row->is_partial);
	put_bar(&pen, widths->bar, row->rx_bits, row->link_bits);
	put_rate(&pen, row->tx_bits, row->is_partial);
	put_bar(&pen, widths->bar, row->tx_bits, row->link_bits);
	put_rate(&pen, row->packets, row->is_partial);
	/* No bar follows that plus, and a word must not run into it. */
	pen.column += row->is_partial;
	put_cell(&pen, -(CONGESTION_WIDTH - row->is_partial), row->congestion_cell.colour,
		 row->congestion_cell.text);
	put_error(&pen, widths->error, row);
	if (widths->peer && !is_totals)
		put_cell(&pen, -widths->peer, PLAIN, row->peer);
}

static void put_headings(struct pen pen, const struct widths *widths)
{
	put_cell(&pen, -widths->name, BOLD, "PORT");
	put_cell(&pen, -LINK_WIDTH, BOLD, "LINK");
	put_cell(&pen, RATE_WIDTH, BOLD, "RX");
	put_cell(&pen, -widths->bar, BOLD, "b/s");
	put_cell(&pen, RATE_WIDTH, BOLD, "TX");
	put_cell(&pen, -widths->bar, BOLD, "b/s");
	put_cell(&pen, RATE_WIDTH, BOLD, "PKT/S");
	put_cell(&pen, -CONGESTION_WIDTH, BOLD, "CONGESTION");
	put_cell(&pen, -widths->error, BOLD, "RISING ERROR");
	if (widths->peer)
		put_cell(&pen, -widths->peer, BOLD, "PEER");
}

static void grow(int *width, int wanted, int copies, int *spare)
{
	int more = MAX_OF(MIN_OF(wanted - *width, *spare / copies), 0);

	*width += more;
	*spare -= more * copies;
}

static struct widths share_width(const struct top_view *view)
{
	struct widths widths = {
		.name = 5, .bar = 4, .error = 12, .peer = view->has_peers ? 8 : 0
	};
	int names = 0, peers = 0, gaps = 8 + view->has_peers;
	int spare = COLS - gaps - LINK_WIDTH - 3 * RATE_WIDTH - CONGESTION_WIDTH - widths.name -
		    2 * widths.bar - widths.error - widths.peer;

	for (size_t i = 0; i < view->count; i++) {
		names = MAX_OF(names, (int)text_width(view->rows[i].name.text));
		peers = MAX_OF(peers, (int)text_width(view->rows[i].peer));
	}
	grow(&widths.name, MIN_OF(names, 14), 1, &spare);
	grow(&widths.error, 15, 1, &spare);
	grow(&widths.peer, MIN_OF(peers, 12), 1, &spare);
	grow(&widths.bar, 8, 2, &spare);
	grow(&widths.error, 28, 1, &spare);
	grow(&widths.name, names, 1, &spare);
	grow(&widths.peer, peers, 1, &spare);
	grow(&widths.bar, 20, 2, &spare);
	grow(&widths.error, 44, 1, &spare);
	grow(&widths.bar, INT_MAX, 2, &spare);
	return widths;
}

static void format_time(char text[16], time_t when)
{
	struct tm local;

	if (!localtime_r(&when, &local) || !strftime(text, 16, "%T", &local))
		text[0] = '\0';
}

static void put_title(const struct top_screen *screen, const struct top_view *view)
{
	static const char hint[] = " ? keys";
	char text[MAX_TEXT], stamp[16], pace[32] = "PAUSED", range[80] = "";

	format_time(stamp, view->time);
	if (!screen->is_paused)
		text_format(pace, sizeof(pace), "every %g s",
			    (double)screen->interval_ns / (double)NS_PER_SECOND);
	if ((size_t)screen->page_rows < view->count)
		text_format(range, sizeof(range), "  ports %ld-%ld of %zu", screen->first_row + 1,
			    screen->first_row + screen->page_rows, view->count);
	text_format(text, sizeof(text), "%s  %s  by %s%s  %s", stamp, pace, screen->order->name,
		    range, screen->host);
	put_line(screen, 0, 0, screen->is_paused ? YELLOW : PLAIN, text);
	put_line(screen, 0, COLS - (int)strlen(hint), PLAIN, hint);
}

static int count_lines(const char *text)
{
	int count = 0;

	for (; text && *text; text++)
		count += *text == '\n';
	return count;
}

/* The table begins with an empty line and its headings. */
static void put_jobs(const struct top_screen *screen, int line, int lines, const char *jobs)
{
	int all = count_lines(jobs);
	char text[80];

	for (int i = 0; i < lines; i++, jobs = strchr(jobs, '\n') + 1) {
		text_format(text, sizeof(text), "%d more lines; `rdmastat --collect +jobs` has all",
			    all - i);
		put_line(screen, line + i, 0, i == 1 ? BOLD : PLAIN,
			 i == lines - 1 && all > lines ? text : jobs);
	}
}

static void put_events(const struct top_screen *screen, int line, const struct top_events *events)
{
	static const enum colour colours[] = {
		[SEVERITY_OKAY] = PLAIN, [SEVERITY_WARNING] = YELLOW, [SEVERITY_FAILURE] = RED
	};

	if (!events->count || line + 2 >= LINES)
		return;
	put_line(screen, ++line, 0, BOLD, "EVENTS, NEWEST FIRST");
	for (size_t i = 0; i < events->count && ++line < LINES; i++) {
		char stamp[16];

		format_time(stamp, events->all[i].time);
		put_line(screen, line, 0, PLAIN, stamp);
		put_line(screen, line, (int)strlen(stamp) + 1, colours[events->all[i].severity],
			 events->all[i].text);
	}
}

static void put_keys(const struct top_screen *screen)
{
	static const char *const lines[] = {
		"Space                   pause the screen, or go on; the readings never pause",
		"Up, Down, k, j          scroll by a port",
		"PgUp, PgDn, Home, End   scroll by a page, or to either end",
		"?                       these keys; any key goes back",
		"q                       quit",
		"",
		"A whole bar is the link's rate. \"low\" marks a link that is slower than expected.",
		"pause   the share of the time for which the most paused priority stood still",
		"pfc     pause frames a second, where the driver does not give their time",
		"ecn     congestion marks or notices a second",
		"wait    ticks a second in which the port could not send; \"full\" at its ceiling",
		"-       not known;  +  there may be more;  vport  a switchdev representor",
		"The far ends are shown with --collect +peer, which sends MADs to the switches.",
	};
	int line = 0;

	put_line(screen, line++, 0, BOLD, "KEYS");
	for (const struct top_order *order = top_orders; order->key; order++) {
		char text[LINE_WIDTH];

		text_format(text, sizeof(text), "%-24csort by %s", order->key, order->name);
		put_line(screen, line++, 0, PLAIN, text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(lines) && line < LINES; i++)
		put_line(screen, line++, 0, PLAIN, lines[i]);
}

/* The ports come first, but leave the jobs and the events a few lines where there are twice that.
 */
static void put_view(struct top_screen *screen, const struct top_view *view)
{
	int ports = (int)view->count, jobs = count_lines(view->jobs), room = LINES - FRAME_LINES;
	int for_events = view->events.count ? LEAST_EVENT_LINES : 0;
	int for_others = MIN_OF(jobs, LEAST_JOB_LINES) + for_events;
	int rows = MIN_OF(ports, room - (room >= 2 * for_others ? for_others : 0));
	struct widths widths = share_width(view);
	struct pen pen = { screen, 1, 0 };

	screen->page_rows = rows;
	screen->first_row = MAX_OF(MIN_OF(screen->first_row, ports - rows), 0);
	put_title(screen, view);
	put_headings(pen, &widths);
	for (pen.line++; pen.line < 2 + rows; pen.line++)
		put_row(pen, &widths, &view->rows[screen->first_row + pen.line - 2], false);
	if (ports)
		put_row(pen, &widths, &view->totals, true);
	else
		put_line(screen, pen.line, 0, PLAIN, "No RDMA port.");
	jobs = MIN_OF(jobs, room - rows - for_events);
	if (jobs < 3)
		jobs = 0;
	put_jobs(screen, ++pen.line, jobs, view->jobs);
	put_events(screen, pen.line + jobs, &view->events);
}

void top_screen_draw(struct top_screen *screen, const struct top_view *view)
{
	use_colour(screen, PLAIN);
	erase();
	if (COLS < LINE_WIDTH || LINES < LEAST_LINES)
		printw("The screen needs %d columns and %d lines.", LINE_WIDTH, LEAST_LINES);
	else if (screen->shows_keys)
		put_keys(screen);
	else
		put_view(screen, view);
	refresh();
}
