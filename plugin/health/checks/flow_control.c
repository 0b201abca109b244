/* SPDX-License-Identifier: MIT */
/* Pause frames, and whether what should be lossless is. */
#include "under_port.h"

#include <inttypes.h>
#include <string.h>

#include "../counter_history.h"
#include "../quantities.h"
#include "alarm_levels.h"
#include "ethernet_families.h"
#include "port_group.h"

/* A share of a shorter time is one burst, or a driver's cache that was refreshed. */
#define LEAST_PAUSE_US 500000

static bool is_of(const struct counter_view *counter, enum ethernet_family family)
{
	return counter->family == &ethernet_families[family];
}

static bool is_pause_time(const struct counter_view *counter)
{
	return is_of(counter, ETH_PAUSE_MICROSECONDS) ||
	       is_of(counter, ETH_LINK_PAUSE_MICROSECONDS);
}

static bool is_pause_frames(const struct counter_view *counter)
{
	return is_of(counter, ETH_PAUSE_FRAMES) || is_of(counter, ETH_LINK_PAUSE_FRAMES);
}

static const char *label_of(const struct counter_view *counter, size_t position)
{
	return counter->series->metric.labels->values[position];
}

static bool is_lossless_discards(const struct counter_view *counter)
{
	return is_of(counter, ETH_DISCARDS) && counter->series && counter->port &&
	       series_is_lossless(counter->series, counter->port);
}

bool is_judged_by_flow_control(const struct counter_view *counter)
{
	bool has_limit = counter->limit.warning > 0 || counter->limit.critical > 0;

	return is_of(counter, ETH_PAUSE_STORMS) ||
	       (!has_limit && (is_pause_time(counter) || is_pause_frames(counter) ||
			       is_lossless_discards(counter)));
}

static struct window_count count_in(const struct examination *exam,
				    const struct counter_view *counter, struct limit limit)
{
	struct window_count window = counter->window;

	if (counter->history)
		history_count(exam->evidence->history, counter->history, counter->title,
			      limit.window_ms, &window);
	return window;
}

struct pause {
	const struct counter_view *counter;
	struct window_count window;
	double share;
	enum health severity;
};

static void keep_worse(struct pause *worst, const struct counter_view *counter,
		       struct window_count window, struct limit limit)
{
	double share =
		MIN_OF((double)window.count / 1000 / (double)MAX_OF(window.watched_ms, 1), 1.0);
	enum health severity =
		window.count >= LEAST_PAUSE_US ? severity_at(share, limit) : HEALTH_OK;

	if (severity > worst->severity || (severity == worst->severity && share > worst->share))
		*worst = (struct pause){ counter, window, share, severity };
}

static struct setup_text what_is_paused(const struct counter_view *counter)
{
	struct setup_text what = { "the link" };

	if (family_has_label(counter->family, "priority"))
		text_format(what.text, sizeof(what.text), "priority %s", label_of(counter, 1));
	return what;
}

static void tell_of_pause(struct examination *exam, const struct seen_port *port,
			  enum direction direction, const struct pause *pause)
{
	struct finding *finding =
		find(exam, pause->severity, port, "%s%s paused %s for %.3g%% of the last %s",
		     member_prefix(pause->counter->member).text,
		     direction == DIRECTION_RX ? "the switch" : "this host",
		     what_is_paused(pause->counter).text, 100 * pause->share,
		     span_text(pause->window.watched_ms).text);

	if (pause->severity == HEALTH_OK)
		return;
	/* A job can cause either, so neither blames the hardware; a storm does. */
	advise(finding, "%s",
	       direction == DIRECTION_RX
		       ? "look for a slow receiver or a congested path beyond this node, and check that ECN is on"
		       : "this host cannot take packets as fast as they come: check its PCIe link, ACS and the IOMMU, and whether the job's memory is on the adapter's NUMA node");
}

static void check_direction(struct examination *exam, const struct seen_port *port,
			    enum direction direction)
{
	struct limit limit = profile_limit(
		exam->evidence->profile,
		direction == DIRECTION_RX ? RX_PAUSE_SHARE : TX_PAUSE_SHARE, ROLE_FAULT);
	const struct counter_view *most_frames = NULL;
	struct pause worst = { 0 };
	bool has_time = false;

	for_each_counter(counter, exam)
	{
		struct window_count run;

		if (counter->port != port || !counter->series ||
		    !(is_pause_time(counter) || is_pause_frames(counter)) ||
		    strcmp(label_of(counter, 0), direction_names[direction]) != 0)
			continue;
		if (is_pause_frames(counter)) {
			if (counter->window.count > (most_frames ? most_frames->window.count : 0))
				most_frames = counter;
			continue;
		}
		has_time = true;
		keep_worse(&worst, counter, count_in(exam, counter, limit), limit);
		/* A quiet past must not hide what this run has seen for itself. */
		if (count_in_run(counter, &run))
			keep_worse(&worst, counter, run, limit);
	}
	if (worst.counter)
		tell_of_pause(exam, port, direction, &worst);
	else if (most_frames)
		find(exam, HEALTH_OK, port, "%s rose by %" PRIu64 " in the last %s%s",
		     most_frames->title, most_frames->window.count,
		     span_text(most_frames->window.watched_ms).text,
		     has_time ? "" : "; the driver does not tell for how long they paused");
}

void check_paused(struct examination *exam, const struct seen_port *port)
{
	for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
		if (port_matters(exam, port))
			check_direction(exam, port, direction);
}

void check_pause_storm(struct examination *exam, const struct counter_view *counter)
{
	uint64_t storms = counter->window.count;

	if (is_of(counter, ETH_PAUSE_STORMS) && storms)
		advise(about_counter(find(exam, counter_severity(exam, counter), counter->port,
					  "%s%" PRIu64 " pause storm%s in the last %s",
					  member_prefix(counter->member).text, storms,
					  storms == 1 ? "" : "s",
					  span_text(counter->limit.window_ms).text),
				     counter),
		       "see the kernel's log for a hang of the host, or errors of PCIe or the firmware");
}

void check_lossless_discards(struct examination *exam, const struct counter_view *counter)
{
	struct window_count window;
	struct limit limit;

	if (!is_lossless_discards(counter) || !port_matters(exam, counter->port))
		return;
	limit = profile_limit(exam->evidence->profile, LOSSLESS_DISCARDS, ROLE_FAULT);
	window = count_in(exam, counter, limit);
	if (window.count)
		advise(find(exam, severity_at((double)window.count, limit), counter->port,
			    "%spriority %s has PFC, but dropped %" PRIu64
			    " packet%s in the last %s",
			    member_prefix(counter->member).text, label_of(counter, 1), window.count,
			    window.count == 1 ? "" : "s", span_text(window.watched_ms).text),
		       "check that the switch's port has PFC on this priority, and that the adapter's buffer allows for the cable's length (dcb buffer show)");
}

static uint64_t bytes_sent(const struct examination *exam, const struct stored_subject *stored,
			   const struct stored_series *series)
{
	const struct history *history = exam->evidence->history;
	struct window_count window;

	history_count(history, history_find(history, &stored->subject), series_key(series).text,
		      profile_window(exam->evidence->profile), &window);
	return window.count;
}

static bool may_be_lossless(const struct stored_subject *stored, const struct stored_series *bytes,
			    const struct seen_port *port)
{
	const char *member = metric_member(bytes->metric);
	unsigned int counted = 0;

	for_each_series(series, stored)
		if (series->origin == bytes->origin && series_is_bytes_sent(series) &&
		    strcmp(metric_member(series->metric), member) == 0)
			counted |= 1U << priority_of(series);
	return series_is_lossless(bytes, port) ||
	       may_be_lossless_bytes(priority_of(bytes), setup_pfc_of(&port->setup, member),
				     counted);
}

void check_lossy_traffic(struct examination *exam, const struct seen_port *port)
{
	const struct stored_subject *stored = samples_of_port(exam->evidence, port);
	uint64_t lossless = 0, lossy = 0, rdma = 0;
	const struct stored_series *busiest = NULL;
	struct finding *finding;
	unsigned int mask;

	for_each_series(series, stored) {
		uint64_t bytes =
			series_is_bytes_sent(series) ? bytes_sent(exam, stored, series) : 0;

		if (!bytes)
			continue;
		if (series->origin == &port_families[TRAFFIC_TX_BYTES]) {
			rdma = bytes;
		} else if (may_be_lossless(stored, series, port)) {
			lossless += MIN_OF(bytes, UINT64_MAX - lossless);
		} else if (bytes > lossy) {
			lossy = bytes;
			busiest = series;
		}
	}
	mask = busiest ? setup_pfc_of(&port->setup, metric_member(busiest->metric)) : 0;
	if (!mask || lossy < LEAST_JOB_BYTES || lossy <= lossless)
		return;
	finding = find(
		exam, rdma_was_lossy(rdma, lossless, lossy) ? HEALTH_WARNING : HEALTH_OK, port,
		"%s%.4g GB were sent on priority %s, which has no PFC, and %.4g GB with PFC (%s)",
		member_prefix(metric_member(busiest->metric)).text, (double)lossy / 1e9,
		busiest->metric.labels->values[1], (double)lossless / 1e9,
		priorities_text(mask).text);
	if (finding->severity == HEALTH_OK)
		return;
	add_evidence(finding, ", but RDMA sent %.4g GB", (double)rdma / 1e9);
	advise(finding,
	       "give the application a traffic class that maps to a priority with PFC, as with NCCL_IB_TC; `dcb app show` has the map");
}
