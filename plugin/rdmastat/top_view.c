/* SPDX-License-Identifier: MIT */
#include "top_view.h"

#include <stdlib.h>
#include <string.h>

#include "alarm_levels.h"
#include "ethernet_families.h"
#include "peer_group.h"
#include "port_group.h"
#include "table.h"

/* For congestion or errors that are counted, and did not rise. */
#define QUIET_WORD "none"

static struct top_cell cell_of(enum colour colour, const char *lead, const char *text)
{
	struct top_cell cell = { .colour = colour };

	text_format(cell.text, sizeof(cell.text), "%s%s", lead, text);
	return cell;
}

static double traffic_of(const struct stored_subject *port, enum traffic traffic, double scale)
{
	double rate;

	return series_rate(subject_find(port, &port_families[traffic]), &rate) ? scale * rate
									       : NO_RATE;
}

static struct top_cell link_cell(const struct port_status *status)
{
	if (!port_is_active(status))
		return cell_of(RED, "", port_state_word(status));
	if (!port_has_rate(status))
		return cell_of(port_is_degraded(status) ? YELLOW : PLAIN, "",
			       port_is_degraded(status) ? "degraded" : "active");
	return cell_of(port_is_degraded(status) ? YELLOW : PLAIN,
		       number_scaled((double)status->attributes[ATTRIBUTE_RATE]).text,
		       port_is_degraded(status) ? " low" : "");
}

static enum congestion congestion_shown_by(const struct stored_series *series)
{
	const struct family *family = series->metric.family;

	if (series->origin == &ethernet_families[ETH_PAUSE_MICROSECONDS] ||
	    series->origin == &ethernet_families[ETH_LINK_PAUSE_MICROSECONDS])
		return CONGESTION_PAUSE_TIME;
	if (series->origin == &ethernet_families[ETH_PAUSE_FRAMES] ||
	    series->origin == &ethernet_families[ETH_LINK_PAUSE_FRAMES])
		return CONGESTION_PAUSE_FRAMES;
	if (family_role(family) != ROLE_CONGESTION || series->group == &peer_group ||
	    strncmp(family->name, "eth_", strlen("eth_")) == 0)
		return CONGESTION_NONE;
	/* What the drivers count of congestion is marks and their notices. */
	return series->group == &port_group ? CONGESTION_WAIT : CONGESTION_ECN;
}

static struct top_cell congestion_cell(const struct top_row *row)
{
	double share = MIN_OF(row->congestion_rate / 1e6, 1);
	char percent[8] = "<1%";

	if (row->congestion != CONGESTION_PAUSE_TIME)
		return cell_of(YELLOW,
			       row->congestion == CONGESTION_WAIT  ? "wait "
			       : row->congestion == CONGESTION_ECN ? "ecn "
								   : "pfc ",
			       number_scaled(row->congestion_rate).text);
	if (share >= 0.01)
		text_format(percent, sizeof(percent), "%.0f%%", 100 * share);
	return cell_of(share >= RX_PAUSE_LEVEL ? RED : YELLOW, "pause ", percent);
}

/* The counters overlap, so it is the fastest of the surest kind, and never a sum. */
static void fill_congestion(struct top_row *row, const struct stored_subject *port)
{
	bool is_known = false;

	for_each_series(series, port) {
		enum congestion kind = congestion_shown_by(series);
		double rate;

		if (!kind || !metric_type_is_counter(series->metric.family->type) ||
		    !series_rate(series, &rate))
			continue;
		is_known = true;
		if (rate > 0 && (kind > row->congestion ||
				 (kind == row->congestion && rate > row->congestion_rate))) {
			row->congestion = kind;
			row->congestion_rate = rate;
		}
	}
	if (row->congestion)
		row->congestion_cell = congestion_cell(row);
	else if (port->status.saturated & PMA_BIT(PMA_XMIT_WAIT))
		row->congestion_cell = cell_of(PLAIN, "wait ", "full");
	else if (is_known && port_is_active(&port->status))
		row->congestion_cell = cell_of(PLAIN, "", QUIET_WORD);
}

static bool fault_rate(const struct stored_series *series, const struct sample_store *store,
		       double *rate)
{
	if (family_role(series->metric.family) != ROLE_FAULT)
		return false;
	/* Such a series begins with its first event. */
	if (!series->is_new || !series->group->counts_from_zero)
		return series_rate(series, rate);
	*rate = (double)series->now.value.integer * (double)NS_PER_SECOND /
		(double)store->interval_ns;
	return true;
}

static void fill_error(struct top_row *row, const struct stored_subject *port,
		       const struct sample_store *store)
{
	bool is_known = false;

	for_each_series(series, port) {
		double rate;

		if (!fault_rate(series, store, &rate))
			continue;
		is_known = true;
		if (rate <= row->error_rate)
			continue;
		row->error_rate = rate;
		row->error_colour = RED;
		text_copy(row->error, sizeof(row->error), metric_name(series->metric));
	}
	if (row->error_rate > 0)
		return;
	if (port_has_saturated_errors(&port->status)) {
		text_copy(row->error, sizeof(row->error), "saturated");
		row->error_colour = YELLOW;
	} else if (is_known && port->status.attributes[ATTRIBUTE_STATE] != PORT_DOWN) {
		/* A down port's counters are repeated, not read. */
		text_copy(row->error, sizeof(row->error), QUIET_WORD);
	}
}

static void fill_port(struct top_row *row, const struct stored_subject *port,
		      const struct sample_store *store)
{
	const struct stored_series *peer = subject_find(port, &peer_families[PEER_INFO]);
	double received = traffic_of(port, TRAFFIC_RX_PACKETS, 1);
	double sent = traffic_of(port, TRAFFIC_TX_PACKETS, 1);

	row->link = port->subject.is_representor ? cell_of(PLAIN, "", REPRESENTOR_WORD)
						 : link_cell(&port->status);
	if (port_has_rate(&port->status))
		row->link_bits = (double)port->status.attributes[ATTRIBUTE_RATE];
	row->rx_bits = traffic_of(port, TRAFFIC_RX_BYTES, 8);
	row->tx_bits = traffic_of(port, TRAFFIC_TX_BYTES, 8);
	row->packets = received < 0 || sent < 0 ? NO_RATE : received + sent;
	fill_congestion(row, port);
	fill_error(row, port, store);
	if (peer)
		text_format(row->peer, sizeof(row->peer), "%s:%s",
			    peer->metric.labels->values[PEER_LABEL_NODE],
			    peer->metric.labels->values[PEER_LABEL_PORT]);
}

static void add_rate(struct top_row *totals, double *total, double rate, bool may_have_traffic)
{
	if (rate >= 0)
		*total = MAX_OF(*total, 0) + rate;
	else
		totals->is_partial |= may_have_traffic;
}

static struct top_row blank_row(void)
{
	return (struct top_row){ .rx_bits = NO_RATE, .tx_bits = NO_RATE, .packets = NO_RATE };
}

static void add_to_totals(struct top_row *totals, const struct top_row *row, bool may_have_traffic)
{
	add_rate(totals, &totals->rx_bits, row->rx_bits, may_have_traffic);
	add_rate(totals, &totals->tx_bits, row->tx_bits, may_have_traffic);
	add_rate(totals, &totals->packets, row->packets, may_have_traffic);
}

/* 0 if some traffic went over a link of unknown rate. A virtual function is on another's link. */
static double rate_of_all_links(const struct sample_store *store)
{
	double bits = 0;

	for_each_subject(port, store) {
		if (port->subject.scope != SCOPE_PORT || port->status.is_virtual_function)
			continue;
		if (port_has_rate(&port->status))
			bits += (double)port->status.attributes[ATTRIBUTE_RATE];
		else if (traffic_of(port, TRAFFIC_RX_BYTES, 1) > 0 ||
			 traffic_of(port, TRAFFIC_TX_BYTES, 1) > 0)
			return 0;
	}
	return bits;
}

/* A count of 0 needs a port that is known to be quiet. */
static void count_troubles(struct top_view *view, size_t active)
{
	struct top_row *totals = &view->totals;
	size_t congested = 0, erring = 0;
	bool sees_congestion = false, sees_errors = false;

	for (size_t i = 0; i < view->count; i++) {
		congested += view->rows[i].congestion != CONGESTION_NONE;
		erring += view->rows[i].error_rate > 0;
		sees_congestion |= strcmp(view->rows[i].congestion_cell.text, QUIET_WORD) == 0;
		sees_errors |= strcmp(view->rows[i].error, QUIET_WORD) == 0;
	}
	text_copy(totals->name.text, sizeof(totals->name.text), "total");
	text_format(totals->link.text, sizeof(totals->link.text), "%zu up", active);
	if (congested || sees_congestion)
		text_format(totals->congestion_cell.text, sizeof(totals->congestion_cell.text),
			    "on %zu", congested);
	if (erring || sees_errors)
		text_format(totals->error, sizeof(totals->error), "on %zu", erring);
}

static char *jobs_as_text(const struct sample_store *store)
{
	char *text = NULL;
	size_t size;
	FILE *out = allocation_note(open_memstream(&text, &size));

	if (!out)
		return NULL;
	print_jobs(out, store, false, true);
	fclose(out);
	return allocation_note(text);
}

void top_view_update(struct top_view *view, const struct sample_store *store)
{
	struct top_row *rows =
		array_reserve(view->rows, &view->capacity, store->count + 1, sizeof(*rows));
	size_t active = 0;

	if (!rows)
		return;
	view->rows = rows;
	view->time = time(NULL);
	view->count = 0;
	view->totals = blank_row();
	for_each_subject(stored, store) {
		struct top_row *row = &rows[view->count];

		if (stored->subject.scope != SCOPE_PORT && !stored->stuck)
			continue;
		*row = blank_row();
		row->name = subject_title(&stored->subject);
		row->position = view->count++;
		if (stored->stuck)
			row->link = cell_of(RED, "", "stuck");
		else
			fill_port(row, stored, store);
		active += port_is_active(&stored->status);
		view->has_peers |= !!subject_find(stored, &peer_families[PEER_STATUS]);
		add_to_totals(&view->totals, row,
			      !stored->subject.is_representor &&
				      stored->status.attributes[ATTRIBUTE_STATE] != PORT_DOWN);
	}
	view->totals.link_bits = rate_of_all_links(store);
	count_troubles(view, active);
	free(view->jobs);
	view->jobs = jobs_as_text(store);
}

void top_view_release(struct top_view *view)
{
	free(view->rows);
	free(view->jobs);
}

void top_events_add(struct top_events *events, enum severity severity, const char *text)
{
	events->count = MIN_OF(events->count + 1, TOP_EVENT_COUNT);
	for (size_t i = events->count - 1; i > 0; i--)
		events->all[i] = events->all[i - 1];
	events->all[0] = (struct top_event){ .time = time(NULL), .severity = severity };
	text_copy(events->all[0].text, sizeof(events->all[0].text), text);
}

static double by_name(const struct top_row *row)
{
	return -(double)row->position;
}

static double by_received(const struct top_row *row)
{
	return row->rx_bits;
}

static double by_sent(const struct top_row *row)
{
	return row->tx_bits;
}

static double by_packets(const struct top_row *row)
{
	return row->packets;
}

/* By the kind first, as their rates do not compare. No counter rises by 1e13 in a second. */
static double by_congestion(const struct top_row *row)
{
	return 1e13 * (int)row->congestion + row->congestion_rate;
}

static double by_errors(const struct top_row *row)
{
	return row->error_rate;
}

const struct top_order top_orders[] = {
	{ 'n', "name", by_name },
	{ 'r', "bits received", by_received },
	{ 't', "bits sent", by_sent },
	{ 'p', "packets", by_packets },
	{ 'c', "congestion", by_congestion },
	{ 'e', "errors", by_errors },
	{ 0 },
};

static int compare_rows(const void *first, const void *second, void *arg)
{
	const struct top_row *a = first, *b = second;
	const struct top_order *order = arg;
	double difference = order->value_of(b) - order->value_of(a);

	if (difference == 0)
		difference = by_name(b) - by_name(a);
	return (difference > 0) - (difference < 0);
}

void top_view_sort(struct top_view *view, const struct top_order *order)
{
	if (view->count)
		qsort_r(view->rows, view->count, sizeof(*view->rows), compare_rows, (void *)order);
}
