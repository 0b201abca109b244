/* SPDX-License-Identifier: MIT */
/* The table of ports, and the list of series under it. */
#include <string.h>
#include <time.h>

#include "formats.h"
#include "text.h"

#define UNKNOWN "-"
#define GAP 2

struct cell {
	struct number_text value;
	enum colour colour;
};

struct column {
	const char *heading;
	/* Negative to align left. */
	int width;
};

enum {
	STATE,
	LINK,
	RX,
	RX_SHARE,
	TX,
	TX_SHARE,
	ERRORS,
	SATURATED,
	PORT_COLUMNS
};
enum {
	VALUE,
	CHANGE,
	RATE,
	SERIES_COLUMNS
};

/* With the gaps, the names and columns of each table make LINE_WIDTH. */
#define PORT_NAME_WIDTH 16
static const struct column port_columns[PORT_COLUMNS] = {
	{ "STATE", -8 }, { "LINK", 5 }, { "RX b/s", 6 }, { "RX%", 4 },
	{ "TX b/s", 6 }, { "TX%", 4 },	{ "ERRORS", 6 }, { "SATURATED", 9 },
};
#define SERIES_NAME_WIDTH 37
static const struct column series_columns[SERIES_COLUMNS] = {
	{ "VALUE", 20 },
	{ "CHANGE", 12 },
	{ "PER S", 5 },
};

struct table {
	FILE *out;
	bool has_colour;
	int name_width;
	const struct column *columns;
	size_t column_count;
};

static struct cell cell_of(const char *text, enum colour colour)
{
	struct cell cell = { .colour = colour };

	text_copy(cell.value.text, sizeof(cell.value.text), text);
	return cell;
}

/* A long name gets a line to itself, as in df: shortened, two might look the same. */
static void print_row(const struct table *table, const char *name, enum colour name_colour,
		      const struct cell cells[])
{
	bool fits = text_width(name) <= (size_t)table->name_width;

	print_cell(table->out, fits ? -table->name_width : 0,
		   table->has_colour ? name_colour : PLAIN, name);
	if (!fits)
		fprintf(table->out, "\n%*s", table->name_width, "");
	for (size_t i = 0; i < table->column_count; i++) {
		fprintf(table->out, "%*s", GAP, "");
		print_cell(table->out, table->columns[i].width,
			   table->has_colour ? cells[i].colour : PLAIN,
			   cells[i].value.text[0] ? cells[i].value.text : UNKNOWN);
	}
	fputc('\n', table->out);
}

static void print_headings(const struct table *table, const char *first)
{
	struct cell cells[PORT_COLUMNS];

	for (size_t i = 0; i < table->column_count; i++)
		cells[i] = cell_of(table->columns[i].heading, BOLD);
	print_row(table, first, BOLD, cells);
}

static struct cell state_cell(const struct port_status *status)
{
	if (port_is_active(status) && port_is_degraded(status))
		return cell_of("degraded", YELLOW);
	return cell_of(port_state_word(status), port_is_active(status) ? GREEN : RED);
}

static void fill_traffic(const struct item *port, enum fixed_metric metric, struct cell *rate,
			 struct cell *share)
{
	double bytes, percent;

	if (!series_rate(item_find(port, metric), &bytes))
		return;
	rate->value = number_scaled(8 * bytes);
	if (!port_has_rate(&port->status))
		return;
	percent = 800 * bytes / (double)port->status.attributes[ATTRIBUTE_RATE];
	/* Software devices and loopback traffic do outrun the link. */
	if (percent >= 999.5)
		*share = cell_of(">999", PLAIN);
	else if (percent > 0 && percent < 0.1)
		*share = cell_of("<0.1", PLAIN);
	else
		text_format(share->value.text, sizeof(share->value.text), "%.*f",
			    percent > 0 && percent < 99.95, percent);
}

static struct cell errors_cell(const struct item *port)
{
	const struct port_status *status = &port->status;
	uint32_t not_errors = (PMA_BIT(PMA_SYMBOL_ERROR) - 1) | PMA_BIT(PMA_XMIT_WAIT);
	bool partial = status->saturated & ~not_errors;
	struct cell cell = { 0 };
	bool known = false;
	uint64_t sum = 0;

	item_for_each(series, port) {
		uint64_t increase;

		if (series->metric.type != TYPE_ERRORS)
			continue;
		if (!series_increase(series, &increase)) {
			partial = true;
			continue;
		}
		known = true;
		sum += MIN_OF(increase, UINT64_MAX - sum);
	}
	/* A down port's counters are repeated, not read. */
	if (!known || (!sum && status->attributes[ATTRIBUTE_STATE] == PORT_DOWN))
		return cell;
	text_format(cell.value.text, sizeof(cell.value.text), "%s%s", number_fitted(sum, 5).text,
		    partial ? "+" : "");
	cell.colour = sum ? RED : PLAIN;
	return cell;
}

static void print_port(const struct table *table, const struct item *port)
{
	const struct series *saturated = item_find(port, METRIC_SATURATED_COUNTERS);
	const struct port_status *status = &port->status;
	struct cell cells[PORT_COLUMNS] = {
		[STATE] = state_cell(status), [ERRORS] = errors_cell(port)
	};

	if (port_has_rate(status))
		cells[LINK] =
			(struct cell){ number_scaled((double)status->attributes[ATTRIBUTE_RATE]),
				       port_is_degraded(status) ? YELLOW : PLAIN };
	fill_traffic(port, METRIC_RX_BYTES, &cells[RX], &cells[RX_SHARE]);
	fill_traffic(port, METRIC_TX_BYTES, &cells[TX], &cells[TX_SHARE]);
	if (saturated)
		cells[SATURATED] = (struct cell){ number_fitted(saturated->now.value, 9),
						  saturated->now.value ? YELLOW : PLAIN };
	print_row(table, item_name(port).text, PLAIN, cells);
}

static size_t print_ports(FILE *out, const struct board *board, bool has_colour)
{
	const struct table table = { out, has_colour, PORT_NAME_WIDTH, port_columns, PORT_COLUMNS };
	const struct cell stuck[PORT_COLUMNS] = { [STATE] = cell_of("stuck", RED) };
	const char *stuck_device = NULL;
	size_t rows = 0;

	board_for_each(item, board) {
		bool is_port = item->subject.kind == SUBJECT_PORT;

		if (item->stuck)
			stuck_device = item->subject.device;
		else if (!is_port ||
			 (stuck_device && strcmp(stuck_device, item->subject.device) == 0))
			continue;
		if (rows++ == 0)
			print_headings(&table, "PORT");
		if (is_port)
			print_port(&table, item);
		else
			print_row(&table, item_name(item).text, PLAIN, stuck);
	}
	return rows;
}

static bool has_moved(const struct series *series)
{
	if (series->metric.group == GROUP_SELF || !series->fresh)
		return false;
	if (series->has_before)
		return series->now.value != series->before.value;
	return series->is_new && series->now.value;
}

static void print_series(const struct table *table, const struct series *series)
{
	struct cell cells[SERIES_COLUMNS] = { [VALUE].value =
						      number_fitted(series->now.value, 20) };
	uint64_t now = series->now.value, before = series->before.value;
	bool is_counter = metric_type_is_counter(series->metric.type);
	bool is_fault = series->metric.type == TYPE_ERRORS && has_moved(series);
	char name[COUNTER_NAME_SIZE + 32];
	double rate;

	if (series->is_new)
		cells[CHANGE] = cell_of("new", PLAIN);
	else if (series->fresh && series->has_before && (now >= before || !is_counter))
		text_format(cells[CHANGE].value.text, sizeof(cells[CHANGE].value.text), "%s%s",
			    now > before   ? "+"
			    : now < before ? "-"
					   : "",
			    number_fitted(MAX_OF(now, before) - MIN_OF(now, before), 11).text);
	cells[CHANGE].colour = is_fault ? RED : PLAIN;
	if (series_rate(series, &rate))
		cells[RATE].value = number_scaled(rate);
	text_format(name, sizeof(name), "  %s", series->metric.name);
	text_make_printable(name);
	print_row(table, name, cells[CHANGE].colour, cells);
}

static void print_listing(FILE *out, const struct board *board, const struct command *command)
{
	const struct table table = { out, command->has_colour, SERIES_NAME_WIDTH, series_columns,
				     SERIES_COLUMNS };
	const struct item *headed = NULL;

	board_for_each(item, board) {
		item_for_each(series, item) {
			if (command->listing == LIST_MOVED && !has_moved(series))
				continue;
			if (!headed)
				print_headings(&table, "COUNTER");
			if (headed != item)
				fprintf(out, "%s\n", item_name(item).text);
			headed = item;
			print_series(&table, series);
		}
	}
	if (!headed)
		fputs("No counter moved.\n", out);
}

void print_table(FILE *out, const struct board *board, const struct command *command)
{
	time_t now = time(NULL);
	size_t rows = 0;
	struct tm local;
	char stamp[32];

	if (command->count != 1 &&
	    strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now, &local)))
		fprintf(out, "%s\n", stamp);
	if (command->collects_ports)
		rows = print_ports(out, board, command->has_colour);
	if (command->collects_ports && rows == 0)
		fputs("No RDMA port.\n", out);
	if (command->listing != LIST_NONE) {
		fputs(command->collects_ports ? "\n" : "", out);
		print_listing(out, board, command);
	}
}
