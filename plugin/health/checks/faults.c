/* SPDX-License-Identifier: MIT */
/* Counters that rose, each against its limit; and those that can rise no more. */
#include "under_port.h"

#include <inttypes.h>
#include <string.h>

#include "../counter_history.h"
#include "../quantities.h"
#include "names.h"
#include "peer_group.h"

/* A few errors in a short watch prove no rate. */
#define SPARE_SYMBOL_ERRORS 10
#define ASSUMED_RATE 100000000000

struct finding *about_counter(struct finding *finding, const struct counter_view *counter)
{
	finding->subject = subject_title(counter->subject);
	if (counter->subject->scope != SCOPE_PORT)
		finding->port = NULL;
	finding->blame = counter->blame;
	text_copy(finding->meaning, sizeof(finding->meaning), counter->help);
	text_make_printable(finding->meaning);
	return finding;
}

static bool matters(const struct examination *exam, const struct counter_view *counter)
{
	return counter->subject->scope != SCOPE_PORT || !counter->port ||
	       port_matters(exam, counter->port);
}

enum health severity_at(double value, struct limit limit)
{
	if (limit.critical > 0 && value >= limit.critical)
		return HEALTH_CRITICAL;
	return limit.warning > 0 && value >= limit.warning ? HEALTH_WARNING : HEALTH_OK;
}

enum health counter_severity(const struct examination *exam, const struct counter_view *counter)
{
	return severity_at(matters(exam, counter) ? (double)counter->window.count : 0,
			   counter->limit);
}

void check_flapping(struct examination *exam, const struct counter_view *counter)
{
	enum health severity = counter_severity(exam, counter);
	uint64_t drops = counter->window.count;
	struct finding *finding;

	if (!drops || !counter_counts_drops(counter->name))
		return;
	finding = about_counter(
		find(exam, severity, counter->port, "%" PRIu64 " link drop%s in the last %s", drops,
		     drops == 1 ? "" : "s", span_text(counter->limit.window_ms).text),
		counter);
	finding->is_detail = false;
	name_far_end(finding);
	if (severity != HEALTH_OK)
		advise(finding, CHECK_CABLE " and its log");
}

/* By more than three standard deviations of a count that is at the limit. */
static bool passes_level(double errors, double bits, double level)
{
	double allowed = level * bits, excess = errors - allowed - SPARE_SYMBOL_ERRORS;

	return level > 0 && excess > 0 && excess * excess > 9 * allowed;
}

static bool is_symbol_errors(const struct counter_view *counter)
{
	return counter->history && strcmp(counter_local_name(counter->name), "symbol_error") == 0;
}

static bool are_symbol_errors_full(const struct examination *exam,
				   const struct counter_view *counter)
{
	const struct stored_subject *stored = samples_of(exam->evidence, counter->subject);
	const char *name;

	if (!counter_is_of_peer(counter->name))
		return counter->port->status.saturated & PMA_BIT(PMA_SYMBOL_ERROR);
	for_each_series(series, stored)
		if (peer_counter_is_full(series, &name) && strcmp(name, "symbol_error") == 0)
			return true;
	return false;
}

enum health judge_symbol_errors(const struct window_count *window, double rate, struct limit limit)
{
	double bits = rate * (double)MAX_OF(window->watched_ms, 1) / 1000;

	if (passes_level((double)window->count, bits, limit.critical))
		return HEALTH_CRITICAL;
	return passes_level((double)window->count, bits, limit.warning) ? HEALTH_WARNING
									: HEALTH_OK;
}

/* A clean past must not hide a burst that this run has seen for itself. */
static enum health judge_worse_span(const struct counter_view *counter, struct window_count *window,
				    double rate, struct limit limit)
{
	struct window_count run;

	if (count_in_run(counter, &run) &&
	    judge_symbol_errors(&run, rate, limit) > judge_symbol_errors(window, rate, limit))
		*window = run;
	return judge_symbol_errors(window, rate, limit);
}

void check_bit_error_rate(struct examination *exam, const struct counter_view *counter)
{
	struct limit limit = profile_limit(exam->evidence->profile, BIT_ERROR_RATE, ROLE_FAULT);
	struct window_count window;
	struct finding *finding;
	enum health severity;
	bool is_full, has_rate;
	double rate;

	if (!is_symbol_errors(counter) || counter->role != ROLE_FAULT ||
	    !history_count(exam->evidence->history, counter->history, counter->name,
			   limit.window_ms, &window) ||
	    !window.count)
		return;
	is_full = are_symbol_errors_full(exam, counter);
	has_rate = counter->history->bits_per_second > 0;
	rate = (double)(has_rate ? counter->history->bits_per_second : ASSUMED_RATE);
	severity = matters(exam, counter) ? judge_worse_span(counter, &window, rate, limit)
					  : HEALTH_OK;
	finding = about_counter(find(exam, severity, counter->port,
				     "%s rose by %s%" PRIu64 " in the last %s", counter->name,
				     is_full ? "at least " : "", window.count,
				     span_text(window.watched_ms).text),
				counter);
	if (severity == HEALTH_OK)
		return;
	add_evidence(finding, ": a bit error rate of %.1e%s at %s%g Gb/s, above %g",
		     (double)window.count * 1000 / rate / (double)MAX_OF(window.watched_ms, 1),
		     is_full ? " or more" : "", has_rate ? "" : "an assumed ", rate / 1e9,
		     severity == HEALTH_CRITICAL ? limit.critical : limit.warning);
	name_far_end(finding);
	advise(finding, CHECK_CABLE);
}

static bool is_of_link(const struct counter_view *counter)
{
	return pma_find_field(counter_local_name(counter->name)) < PMA_FIELD_COUNT;
}

static const char *advice_on(const struct counter_view *counter)
{
	if (counter->blame != BLAME_HARDWARE)
		return "look at the application, and at the network beyond this node; `rdmastat --collect +jobs` shows who uses the port";
	return is_of_link(counter) ? CHECK_CABLE : SEE_KERNEL_LOG;
}

void check_fault_limit(struct examination *exam, const struct counter_view *counter)
{
	enum health severity = counter_severity(exam, counter);
	struct finding *finding;

	if (!counter->window.count || counter_counts_drops(counter->name) ||
	    (is_symbol_errors(counter) && severity == HEALTH_OK) ||
	    family_counts_line_errors(counter->family) || is_judged_by_flow_control(counter) ||
	    is_pcie_errors(counter))
		return;
	finding = about_counter(find(exam, severity, counter->port,
				     "%s rose by %" PRIu64 " to %" PRIu64 " in the last %s",
				     counter->title, counter->window.count, counter->total,
				     span_text(counter->window.watched_ms).text),
				counter);
	if (is_of_link(counter))
		name_far_end(finding);
	if (severity != HEALTH_OK)
		advise(finding, "%s", advice_on(counter));
}

void check_unplaced_rise(struct examination *exam, const struct counter_view *counter)
{
	struct window_count window = counter->window;
	int64_t window_ms = counter->limit.window_ms;

	if (is_symbol_errors(counter)) {
		window_ms = profile_limit(exam->evidence->profile, BIT_ERROR_RATE, ROLE_FAULT)
				    .window_ms;
		history_count(exam->evidence->history, counter->history, counter->name, window_ms,
			      &window);
	}
	if (window.unplaced && counter->role == ROLE_FAULT)
		about_counter(
			find(exam, HEALTH_OK, counter->port,
			     "%s rose by %" PRIu64
			     " between %s ago and %s%s, which may or may not be in the last %s",
			     counter->title, window.unplaced,
			     duration_text(window.unplaced_from_ms).text,
			     window.unplaced_to_ms < 1000
				     ? "now"
				     : duration_text(window.unplaced_to_ms).text,
			     window.unplaced_to_ms < 1000 ? "" : " ago", span_text(window_ms).text),
			counter)
			->is_detail = false;
}

void check_earlier_errors(struct examination *exam, const struct counter_view *counter)
{
	struct finding *finding;

	if (counter->role != ROLE_FAULT || !counter->total || counter->window.count ||
	    counter->window.unplaced)
		return;
	finding = about_counter(find(exam, HEALTH_OK, counter->port,
				     "earlier errors, not rising now: %s=%" PRIu64, counter->title,
				     counter->total),
				counter);
	finding->meaning[0] = '\0';
	/* Until a whole window has been watched, as after a reboot, these may be a flapping link's.
	 */
	finding->is_detail = !exam->evidence->state_file->path ||
			     !counter_counts_drops(counter->name) ||
			     counter->window.watched_ms >= counter->limit.window_ms ||
			     (double)counter->total < counter->limit.critical;
}

/* The command will be pasted into a shell. Its last word is a mask for the one counter. */
static void advise_clearing(struct finding *finding, const struct examination *exam,
			    const struct seen_port *port, size_t field)
{
	const struct port_status *status = &port->status;
	uint64_t lid = status->attributes[ATTRIBUTE_LID];

	if (catalog_traits(exam->evidence->options->catalog, status->driver).is_omni_path)
		advise(finding,
		       "clear the port's counters with opapmaquery -o clearportstatus, which erases their history for every tool");
	else if (status->link_layer == LINK_INFINIBAND && port_is_active(status) && lid &&
		 lid <= LAST_UNICAST_LID)
		advise(finding,
		       "clear this one counter, which erases its history for every tool: perfquery -R -C %s -P %u %" PRIu64
		       " %u 0x%x",
		       name_is_plain(port->device.kernel) ? port->device.kernel : "DEVICE",
		       port->number, lid, port->number, 1U << pma_fields[field].select_bit);
	else
		advise(finding,
		       "clear it with the vendor's tool, which erases its history; or ignore it on all ports with --counter %s --ignore-selected-counters",
		       pma_fields[field].name);
}

void check_saturation(struct examination *exam, const struct seen_port *port)
{
	for (size_t field = 0; field < PMA_FIELD_COUNT; field++) {
		const char *name = pma_fields[field].name;
		struct counter_info info;
		struct finding *finding;

		if (!(port->status.saturated & PMA_BIT(field)))
			continue;
		info = catalog_describe(exam->evidence->options->catalog, port->status.driver,
					name);
		if (info.role == ROLE_CONGESTION) {
			finding = find(
				exam, HEALTH_OK, port,
				"%s is full at %u bits: the port has met congestion, which is no fault of its own",
				name, pma_fields[field].narrow_bits);
			finding->blame = BLAME_TRAFFIC;
		} else {
			finding = find(exam,
				       info.role == ROLE_FAULT && port_matters(exam, port)
					       ? HEALTH_WARNING
					       : HEALTH_OK,
				       port, "%s is saturated at %u bits, and hides new events",
				       name, pma_fields[field].narrow_bits);
		}
		/* It has met that many faults, and would hide any number more. */
		if (info.blame == BLAME_HARDWARE)
			finding->blame = BLAME_HARDWARE;
		text_copy(finding->meaning, sizeof(finding->meaning), info.help);
		text_make_printable(finding->meaning);
		if (finding->severity != HEALTH_OK)
			advise_clearing(finding, exam, port, field);
	}
}
