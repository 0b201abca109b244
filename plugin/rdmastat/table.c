/* SPDX-License-Identifier: MIT */
#include "table.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "collector.h"
#include "port_group.h"
#include "series_names.h"
#include "terminal.h"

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
	JOB_QPS,
	JOB_ALONE,
	JOB_RX,
	JOB_TX,
	JOB_ERRORS,
	/* These are shown only where applications report. */
	JOB_POSTED,
	JOB_FAILED,
	JOB_COLUMNS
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
static const struct column job_columns[JOB_COLUMNS] = {
	{ "QPS", 6 },	 { "ALONE%", 6 },      { "RX b/s", 6 }, { "TX b/s", 6 },
	{ "ERRORS", 6 }, { "POSTED b/s", 10 }, { "FAILED", 6 },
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
	struct cell cells[MAX_OF((int)PORT_COLUMNS, (int)JOB_COLUMNS)];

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

static void fill_traffic(const struct stored_subject *port, enum traffic traffic, struct cell *rate,
			 struct cell *share)
{
	double bytes, percent;

	if (!series_rate(subject_find(port, &port_families[traffic]), &bytes))
		return;
	rate->value = number_scaled(8 * bytes);
	if (!port_has_rate(&port->status))
		return;
	percent = 800 * bytes / (double)port->status.attributes[ATTRIBUTE_RATE];
	/* Then either the rate is not the link's, or some traffic never went over the link. */
	if (percent > 100)
		return;
	if (percent > 0 && percent < 0.1)
		*share = cell_of("<0.1", PLAIN);
	else
		text_format(share->value.text, sizeof(share->value.text), "%.*f",
			    percent > 0 && percent < 99.95, percent);
}

/* The rises of several counters, added up. */
struct tally {
	uint64_t sum;
	bool is_known;
	bool is_partial;
};

static void tally_add(struct tally *tally, const struct stored_series *series)
{
	uint64_t increase;

	/* Such a series begins with its first event. */
	if (series->is_new && series->group->counts_from_zero) {
		increase = series->now.value.integer;
	} else if (!series_increase(series, &increase)) {
		tally->is_partial = true;
		return;
	}
	tally->is_known = true;
	tally->sum += MIN_OF(increase, UINT64_MAX - tally->sum);
}

/* A plus says that there may be more. */
static struct cell at_least(struct number_text number, bool is_partial)
{
	struct cell cell = { 0 };

	text_format(cell.value.text, sizeof(cell.value.text), "%s%s", number.text,
		    is_partial ? "+" : "");
	return cell;
}

static struct cell faults_cell(struct tally faults)
{
	struct cell cell = at_least(number_fitted(faults.sum, 5), faults.is_partial);

	cell.colour = faults.sum ? RED : PLAIN;
	return faults.is_known ? cell : (struct cell){ 0 };
}

static struct cell errors_cell(const struct stored_subject *port)
{
	const struct port_status *status = &port->status;
	struct tally faults = { .is_partial = port_has_saturated_errors(status) };

	for_each_series(series, port)
		if (family_role(series->metric.family) == ROLE_FAULT)
			tally_add(&faults, series);
	/* A down port's counters are repeated, not read. */
	if (!faults.sum && status->attributes[ATTRIBUTE_STATE] == PORT_DOWN)
		faults.is_known = false;
	return faults_cell(faults);
}

static void print_port(const struct table *table, const struct stored_subject *port)
{
	const struct stored_series *saturated =
		subject_find(port, &port_families[FAMILY_SATURATED_COUNTERS]);
	const struct port_status *status = &port->status;
	struct cell cells[PORT_COLUMNS] = {
		[STATE] = state_cell(status), [ERRORS] = errors_cell(port)
	};

	if (port->subject.is_representor)
		cells[STATE] = cell_of(REPRESENTOR_WORD, PLAIN);
	if (port_has_rate(status))
		cells[LINK] =
			(struct cell){ number_scaled((double)status->attributes[ATTRIBUTE_RATE]),
				       port_is_degraded(status) ? YELLOW : PLAIN };
	fill_traffic(port, TRAFFIC_RX_BYTES, &cells[RX], &cells[RX_SHARE]);
	fill_traffic(port, TRAFFIC_TX_BYTES, &cells[TX], &cells[TX_SHARE]);
	if (saturated)
		cells[SATURATED] = (struct cell){ number_fitted(saturated->now.value.integer, 9),
						  saturated->now.value.integer ? YELLOW : PLAIN };
	print_row(table, subject_title(&port->subject).text, PLAIN, cells);
}

static size_t print_ports(FILE *out, const struct sample_store *store, bool has_colour)
{
	const struct table table = { out, has_colour, PORT_NAME_WIDTH, port_columns, PORT_COLUMNS };
	const struct cell stuck[PORT_COLUMNS] = { [STATE] = cell_of("stuck", RED) };
	size_t rows = 0;

	for_each_subject(stored, store) {
		bool is_port = stored->subject.scope == SCOPE_PORT;

		if (!is_port && !stored->stuck)
			continue;
		if (rows++ == 0)
			print_headings(&table, "PORT");
		if (is_port)
			print_port(&table, stored);
		else
			print_row(&table, subject_title(&stored->subject).text, PLAIN, stuck);
	}
	return rows;
}

/* A job's families come from several groups and from the catalog. NULL if it has no such series. */
static const struct stored_series *of_family(const struct stored_subject *job, const char *name)
{
	for_each_series(series, job)
		if (strcmp(series->metric.family->name, name) == 0)
			return series;
	return NULL;
}

/* How many devices, on average, it had to itself and with others. */
struct tenure {
	double alone;
	double shared;
};

static struct cell alone_cell(struct tenure tenure)
{
	double percent = 100 * tenure.alone / (tenure.alone + tenure.shared);

	/* Rounded, a part must not look like all or nothing. */
	if (tenure.alone > 0 && tenure.shared > 0)
		percent = MIN_OF(MAX_OF(percent, 1), 99);
	return (struct cell){ number_fitted((uint64_t)(percent + 0.5), 3), PLAIN };
}

/* The job's own counter sets serve where it shares every device, but lack its DevX QPs. */
static struct cell job_rate_cell(const struct stored_subject *job, struct tenure tenure,
				 const char *of_ports, const char *of_sets)
{
	double bytes;

	if (!series_rate(of_family(job, tenure.alone > 0 ? of_ports : of_sets), &bytes))
		return (struct cell){ 0 };
	return at_least(number_scaled(8 * bytes), tenure.shared > 0 || !(tenure.alone > 0));
}

/* The ports' counters include those of the sets, so the two are never added. */
static struct cell job_errors_cell(const struct stored_subject *job, struct tenure tenure)
{
	struct tally of_ports = { .is_partial = tenure.shared > 0 };
	struct tally of_sets = { .is_partial = true };

	for_each_series(series, job) {
		const struct family *family = series->metric.family;

		if (family->info && family_role(family) == ROLE_FAULT)
			tally_add(family->repeats_devices ? &of_ports : &of_sets, series);
	}
	if ((tenure.alone > 0 || of_ports.sum) && of_ports.is_known && of_ports.sum >= of_sets.sum)
		return faults_cell(of_ports);
	return faults_cell(of_sets);
}

static void print_job(const struct table *table, const struct stored_subject *job)
{
	const struct stored_series *qps = of_family(job, "job_qp");
	const struct stored_series *left_out = of_family(job, "job_devices_left_out");
	const struct stored_series *failed = of_family(job, "job_wc_failed");
	struct cell cells[JOB_COLUMNS] = { 0 };
	struct tenure tenure = { 0 };
	struct tally failures = { 0 };
	double bytes;

	if (qps)
		cells[JOB_QPS] = at_least(number_fitted(qps->now.value.integer, 5),
					  left_out && left_out->now.value.integer);
	series_rate(of_family(job, "job_port_microseconds"), &tenure.alone);
	if (series_rate(of_family(job, "job_port_shared_microseconds"), &tenure.shared) &&
	    tenure.alone + tenure.shared > 0)
		cells[JOB_ALONE] = alone_cell(tenure);
	cells[JOB_RX] = job_rate_cell(job, tenure, "job_port_rx_bytes", "job_rdma_rx_bytes");
	cells[JOB_TX] = job_rate_cell(job, tenure, "job_port_tx_bytes", "job_rdma_tx_bytes");
	cells[JOB_ERRORS] = job_errors_cell(job, tenure);
	if (series_rate(of_family(job, "job_posted"), &bytes))
		cells[JOB_POSTED].value = number_scaled(8 * bytes);
	if (failed)
		tally_add(&failures, failed);
	cells[JOB_FAILED] = faults_cell(failures);
	/* The heading says that it is a job. */
	print_row(table, subject_title(&job->subject).text + strlen("job "), PLAIN, cells);
}

/* Bytes a second, by the best that is known of it; or less than 1 for a job that only holds QPs. */
static double activity_of(const struct stored_subject *job)
{
	static const char *const traffic[] = { "job_port_rx_bytes", "job_port_tx_bytes",
					       "job_rdma_rx_bytes", "job_rdma_tx_bytes",
					       "job_posted" };
	const struct stored_series *qps = of_family(job, "job_qp");
	double most = qps ? 1 - 1 / ((double)qps->now.value.integer + 1) : 0, bytes;

	for (size_t i = 0; i < ARRAY_SIZE(traffic); i++)
		if (series_rate(of_family(job, traffic[i]), &bytes))
			most = MAX_OF(most, bytes);
	return most;
}

struct job_row {
	const struct stored_subject *job;
	double activity;
};

static int compare_activity(const void *first, const void *second)
{
	const struct job_row *a = first, *b = second;

	if (a->activity != b->activity)
		return a->activity > b->activity ? -1 : 1;
	return (a->job > b->job) - (a->job < b->job);
}

void print_jobs(FILE *out, const struct sample_store *store, bool has_colour, bool is_busiest_first)
{
	struct table table = { out, has_colour, LINE_WIDTH, job_columns, JOB_POSTED };
	struct job_row *rows = allocate((store->count + 1) * sizeof(*rows));
	size_t count = 0;

	if (!rows)
		return;
	for_each_subject(stored, store) {
		if (stored->subject.scope != SCOPE_JOB)
			continue;
		rows[count++] =
			(struct job_row){ stored, is_busiest_first ? activity_of(stored) : 0 };
		if (of_family(stored, "job_posted") || of_family(stored, "job_wc_failed"))
			table.column_count = JOB_COLUMNS;
	}
	for (size_t i = 0; i < table.column_count; i++)
		table.name_width -= GAP + job_columns[i].width;
	qsort(rows, count, sizeof(*rows), compare_activity);
	if (count) {
		fputc('\n', out);
		print_headings(&table, "JOB");
	}
	for (size_t i = 0; i < count; i++)
		print_job(&table, rows[i].job);
	free(rows);
}

static bool has_moved(const struct stored_series *series)
{
	if (series->group == &self_group || !series->fresh)
		return false;
	if (series->has_before)
		return series->now.value.integer != series->before.value.integer;
	return series->is_new && series->now.value.integer;
}

static void name_row(char *name, size_t size, struct metric metric)
{
	struct labels labels = { .count = 0 };

	labels_add_unnamed(&labels, metric, metric.family->name);
	text_format(name, size, "  %s", metric_name(metric));
	for (size_t i = 0; i < labels.count; i++)
		text_format(name + strlen(name), size - strlen(name), " %s", labels.pairs[i].value);
	text_make_printable(name);
}

static void print_series(const struct table *table, const struct stored_series *series)
{
	struct cell cells[SERIES_COLUMNS] = {
		[VALUE] = { number_fitted(series->now.value.integer, 20), PLAIN }
	};
	uint64_t now = series->now.value.integer, before = series->before.value.integer;
	bool is_counter = metric_type_is_counter(series->metric.family->type);
	bool is_fault = family_role(series->metric.family) == ROLE_FAULT && has_moved(series);
	char name[COUNTER_NAME_SIZE + 32];
	double rate;

	if (series->metric.family->is_real)
		text_format(cells[VALUE].value.text, sizeof(cells[VALUE].value.text), "%g",
			    series->now.value.real);
	if (series->is_new)
		cells[CHANGE] = cell_of("new", PLAIN);
	else if (series->fresh && series->has_before && series->metric.family->is_real)
		text_format(cells[CHANGE].value.text, sizeof(cells[CHANGE].value.text), "%+.3g",
			    series->now.value.real - series->before.value.real);
	else if (series->fresh && series->has_before && (now >= before || !is_counter))
		text_format(cells[CHANGE].value.text, sizeof(cells[CHANGE].value.text), "%s%s",
			    now > before   ? "+"
			    : now < before ? "-"
					   : "",
			    number_fitted(MAX_OF(now, before) - MIN_OF(now, before), 11).text);
	cells[CHANGE].colour = is_fault ? RED : PLAIN;
	if (series_rate(series, &rate))
		cells[RATE].value = number_scaled(rate);
	name_row(name, sizeof(name), series->metric);
	print_row(table, name, cells[CHANGE].colour, cells);
}

static void print_detail(FILE *out, const struct sample_store *store, const struct command *command)
{
	const struct table table = { out, command->has_colour, SERIES_NAME_WIDTH, series_columns,
				     SERIES_COLUMNS };
	const struct stored_subject *headed = NULL;

	for_each_subject(stored, store) {
		for_each_series(series, stored) {
			if (command->detail == DETAIL_MOVED && !has_moved(series))
				continue;
			if (!headed)
				print_headings(&table, "COUNTER");
			if (headed != stored)
				fprintf(out, "%s\n", subject_title(&stored->subject).text);
			headed = stored;
			print_series(&table, series);
		}
	}
	if (!headed)
		fputs("No counter moved.\n", out);
}

void print_table(FILE *out, const struct sample_store *store, const struct command *command)
{
	time_t now = time(NULL);
	size_t rows = 0;
	struct tm local;
	char stamp[32];

	if (command->count != 1 &&
	    strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now, &local)))
		fprintf(out, "%s\n", stamp);
	if (command->collects_ports)
		rows = print_ports(out, store, command->has_colour);
	if (command->collects_ports && rows == 0)
		fputs("No RDMA port.\n", out);
	if (command->collects_ports)
		print_jobs(out, store, command->has_colour, false);
	if (command->detail != DETAIL_NONE) {
		fputs(command->collects_ports ? "\n" : "", out);
		print_detail(out, store, command);
	}
}
