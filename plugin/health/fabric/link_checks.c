/* SPDX-License-Identifier: MIT */
#include "link_checks.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "../checks.h"
#include "../quantities.h"
#include "alarm_levels.h"

#define RESEAT_CABLE "reseat the cable at both ends, then replace it"
#define PHYSICAL_STATE_DISABLED 3
/* The longest that a tick can be: 256 bytes on each of 12 lanes. */
#define MAX_TICK_BITS (256 * 12 * 8)

const struct stored_series *fresh_series(const struct stored_subject *samples,
					 enum fabric_family family)
{
	const struct stored_series *series = subject_find(samples, &fabric_families[family]);

	return series && series->fresh ? series : NULL;
}

static uint64_t value_of(const struct stored_subject *samples, enum fabric_family family)
{
	const struct stored_series *series = fresh_series(samples, family);

	return series ? series->now.value.integer : 0;
}

static PRINTF_LIKE(4, 5) struct link_finding *tell(struct link_exam *exam, enum health severity,
						   const char *fix, const char *format, ...)
{
	const struct link_check *check = exam->check;
	struct link_finding *finding = &exam->findings[exam->count++];
	va_list arguments;

	*finding = (struct link_finding){ .id = check->id,
					  .trouble = check->trouble,
					  .severity = severity,
					  .blame = check->blame,
					  .end = exam->end };
	text_copy(finding->fix, sizeof(finding->fix), severity == HEALTH_OK ? "" : fix);
	va_start(arguments, format);
	vsnprintf(finding->evidence, sizeof(finding->evidence), format, arguments);
	va_end(arguments);
	return finding;
}

static PRINTF_LIKE(2, 3) void tell_more(struct link_finding *finding, const char *format, ...)
{
	size_t used = strlen(finding->evidence);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->evidence + used, sizeof(finding->evidence) - used, format, arguments);
	va_end(arguments);
}

static void check_switch_read(struct link_exam *exam, const struct stored_subject *samples)
{
	static const char fix[] = "check the switch's power and its log";

	if (value_of(samples, FABRIC_SWITCH_SILENT))
		tell(exam, HEALTH_UNKNOWN, fix,
		     "the switch is silent, so its ports are not judged");
	else if (exam->unread_ports)
		tell(exam, HEALTH_UNKNOWN, fix, "%u of the switch's ports could not be read",
		     exam->unread_ports);
}

static void check_switch_losses(struct link_exam *exam, const struct stored_subject *samples)
{
	/* One that was silent for the first reading has had no rise judged. */
	bool is_back =
		value_of(samples, FABRIC_LOST_MADS) && !value_of(samples, FABRIC_SWITCH_SILENT);

	if (is_back || value_of(samples, FABRIC_SWITCH_LOSSY))
		tell(exam, HEALTH_WARNING,
		     "look for congestion or a bad cable on the way there, and for other pollers",
		     "%" PRIu64 " of our MADs to the switch were lost",
		     value_of(samples, FABRIC_LOST_MADS));
}

static bool is_disabled(const struct stored_subject *samples)
{
	return samples && value_of(samples, FABRIC_PHYS_STATE) == PHYSICAL_STATE_DISABLED;
}

static void check_state(struct link_exam *exam, const struct stored_subject *samples)
{
	uint64_t state = value_of(samples, FABRIC_STATE);

	if (!state || port_state_is_active(state))
		return;
	if (is_disabled(exam->samples[0]) || is_disabled(exam->samples[1]))
		tell(exam, HEALTH_OK, "", "the link is down, because a port has been disabled");
	else if (state == PORT_DOWN)
		tell(exam, HEALTH_CRITICAL, "check that the far end has power; " RESEAT_CABLE,
		     "the link is down");
	else
		tell(exam, HEALTH_CRITICAL, "see the subnet manager's log",
		     "the link is up, but the subnet manager has not made it active");
}

static void check_far_end(struct link_exam *exam, const struct stored_subject *samples)
{
	if (value_of(samples, FABRIC_PEER_SILENT))
		tell(exam, HEALTH_UNKNOWN, "look for a node that hangs, or one that has an M_Key",
		     "the link is up, but its far end does not answer; what lies beyond is not judged");
}

static void check_rate(struct link_exam *exam, const struct stored_subject *samples)
{
	uint64_t lanes = value_of(samples, FABRIC_LINK_LANES);
	uint64_t rate = value_of(samples, FABRIC_LINK_RATE);
	uint64_t enabled = value_of(samples, FABRIC_ENABLED_RATE);

	if (value_of(samples, FABRIC_LINK_DEGRADED))
		tell(exam, HEALTH_WARNING, RESEAT_CABLE,
		     "the link runs at %g Gb/s on %" PRIu64
		     " lane%s, but both ends have enabled %g on %" PRIu64,
		     gigabits(rate), lanes, lanes == 1 ? "" : "s", gigabits(enabled),
		     value_of(samples, FABRIC_ENABLED_LANES))
			->weight = gigabits(enabled - rate);
}

static bool is_cause(const struct stored_series *series)
{
	for (size_t i = FABRIC_RCV_ERROR_CAUSES; i < FABRIC_SWITCH_SILENT; i++)
		if (series->origin == &fabric_families[i])
			return true;
	return false;
}

/* Neither their sum, nor what only explains one of them. */
static bool is_error_counter(const struct stored_series *series)
{
	return family_role(series->metric.family) == ROLE_FAULT && !is_cause(series) &&
	       series->origin != &fabric_families[FABRIC_ERRORS];
}

struct error_rise {
	uint64_t count;
	int64_t ms;
};

/* A counter is absent while it is 0, so one that always comes with it tells that it was read. */
static struct error_rise rise_of(const struct stored_subject *samples,
				 const struct stored_series *series)
{
	bool is_fec = series->origin == &fabric_families[FABRIC_FEC + PMA_FEC_UNCORRECTABLE];
	const struct stored_series *witness =
		fresh_series(samples, is_fec ? FABRIC_FEC + PMA_FEC_CORRECTED : FABRIC_ERRORS);
	struct error_rise rise = { 0 };
	uint64_t sum;

	if (!witness || !series->fresh || !series_increase(witness, &sum))
		return rise;
	if (!series_increase(series, &rise.count))
		rise.count =
			is_fec ? series->now.value.integer : MIN_OF(series->now.value.integer, sum);
	rise.ms = (int64_t)((witness->now.steady_ns - witness->before.steady_ns) / NS_PER_MS);
	return rise;
}

static void tell_causes(struct link_finding *finding, const struct stored_subject *samples,
			size_t field)
{
	bool is_discards = field == PMA_XMIT_DISCARDS;
	size_t first = is_discards ? FABRIC_DISCARD_CAUSES : FABRIC_RCV_ERROR_CAUSES;
	size_t count = is_discards ? PMA_DISCARD_CAUSES : PMA_RCV_ERROR_CAUSES / 2;
	const char *lead = "; its causes so far: ";

	/* PortRcvErrorDetails has three causes for each of two counters. */
	if (field == PMA_RCV_SWITCH_RELAY_ERRORS)
		first += count;
	else if (!is_discards && field != PMA_RCV_ERRORS)
		return;
	for (size_t i = first; i < first + count; i++) {
		uint64_t total = value_of(samples, (enum fabric_family)i);

		if (!total)
			continue;
		tell_more(finding, "%s%s=%" PRIu64, lead, fabric_families[i].name, total);
		lead = ", ";
	}
}

static void tell_rise(struct link_exam *exam, const struct stored_subject *samples,
		      const struct stored_series *series, struct error_rise rise)
{
	const struct family *family = series->metric.family;
	size_t field = pma_find_field(family->name);
	double rate = (double)value_of(samples, FABRIC_LINK_RATE);
	struct window_count window = { .count = rise.count, .watched_ms = rise.ms };
	enum health by_rate = HEALTH_OK, by_count;
	struct link_finding *finding;

	if (field == PMA_SYMBOL_ERROR && rate > 0)
		by_rate = judge_symbol_errors(
			&window, rate, profile_limit(exam->profile, BIT_ERROR_RATE, ROLE_FAULT));
	by_count = severity_at((double)rise.count,
			       profile_limit(exam->profile, family->name, ROLE_FAULT));
	finding = tell(exam, MAX_OF(by_rate, by_count),
		       family->blame == BLAME_HARDWARE
			       ? RESEAT_CABLE
			       : "look at the traffic, the routes and the links that lead here",
		       "%s rose by %" PRIu64 " to %" PRIu64 " in %s", family->name, rise.count,
		       series->now.value.integer, duration_text(rise.ms).text);
	finding->blame = family->blame;
	finding->weight = (double)rise.count;
	if (by_rate != HEALTH_OK)
		tell_more(finding, ": a bit error rate of %.1e",
			  (double)rise.count * 1000 / rate / (double)MAX_OF(rise.ms, 1));
	tell_causes(finding, samples, field);
}

static void check_rises(struct link_exam *exam, const struct stored_subject *samples)
{
	for_each_series(series, samples) {
		struct error_rise rise;

		if (!is_error_counter(series))
			continue;
		rise = rise_of(samples, series);
		if (rise.count)
			tell_rise(exam, samples, series, rise);
	}
}

static void check_ceilings(struct link_exam *exam, const struct stored_subject *samples)
{
	for_each_series(series, samples) {
		const struct label_values *labels = series->metric.labels;
		struct link_finding *finding;
		struct counter_info info;
		char fix[sizeof(finding->fix)];

		if (!family_has_label(series->metric.family, "counter") || !series->fresh ||
		    !series->now.value.integer)
			continue;
		info = catalog_describe(exam->options->catalog, "", labels->values[0]);
		text_format(
			fix, sizeof(fix),
			"clear this one counter, which erases its history for every tool: perfquery -R -G %s %u 0x%x",
			samples->subject.node_guid, samples->subject.port,
			1U << pma_fields[pma_find_field(labels->values[0])].select_bit);
		finding = tell(exam, info.role == ROLE_FAULT ? HEALTH_WARNING : HEALTH_OK, fix,
			       "%s is saturated, and hides new events", labels->values[0]);
		finding->blame = info.blame;
		finding->is_detail = info.role != ROLE_FAULT;
		if (info.role == ROLE_CONGESTION)
			finding->trouble = TROUBLE_CONGESTED;
	}
}

static const struct stored_series *find_wait(const struct stored_subject *samples)
{
	for_each_series(series, samples)
		if (series->fresh &&
		    strcmp(series->metric.family->name, pma_fields[PMA_XMIT_WAIT].name) == 0)
			return series;
	return NULL;
}

static void check_waiting(struct link_exam *exam, const struct stored_subject *samples)
{
	const struct stored_series *series = fresh_series(samples, FABRIC_WAIT_SHARE);
	double share = series ? series->now.value.real : 0, ticks = 0;
	double rate = (double)value_of(samples, FABRIC_LINK_RATE);

	if (share >= NOTABLE_WAIT_SHARE)
		tell(exam, share >= XMIT_WAIT_LEVEL ? HEALTH_WARNING : HEALTH_OK,
		     "follow the waiting links to the node that receives too slowly, or is sent too much",
		     "the port had data but could not send for %.0f%% of the time", 100 * share)
			->weight = share;
	else if (!series && series_rate(find_wait(samples), &ticks) && ticks > 0 &&
		 ticks * MAX_TICK_BITS >= NOTABLE_WAIT_SHARE * rate)
		/* Such ports can only be ordered among themselves, and go after the others. */
		tell(exam, HEALTH_OK, "",
		     "port_xmit_wait rose by %.0f a second, in ticks of a length that is not known",
		     ticks)
			->weight = -1 / ticks;
}

static void check_totals(struct link_exam *exam, const struct stored_subject *samples)
{
	struct link_finding *finding = NULL;

	for_each_series(series, samples) {
		const struct family *family = series->metric.family;
		uint64_t total = series->now.value.integer;

		if (!is_error_counter(series) || !total || rise_of(samples, series).count)
			continue;
		if (finding)
			tell_more(finding, ", ");
		else
			finding = tell(exam, HEALTH_OK, "", "earlier errors: ");
		tell_more(finding, "%s=%" PRIu64, family->name, total);
		/* Each reboot of a node leaves a drop, and some discards. */
		if (family->blame == BLAME_HARDWARE && !counter_counts_drops(family->name))
			finding->weight += (double)total;
		finding->is_detail = finding->weight == 0;
	}
}

const struct link_check link_checks[] = {
	{ "switch_silent", TROUBLE_SILENT, BLAME_MONITOR, SCOPE_SWITCH, false, check_switch_read },
	{ "switch_lossy", TROUBLE_SILENT, BLAME_TRAFFIC, SCOPE_SWITCH, false, check_switch_losses },
	{ "link_down", TROUBLE_DOWN, BLAME_HARDWARE, SCOPE_SWITCH_PORT, true, check_state },
	{ "peer_silent", TROUBLE_SILENT, BLAME_MONITOR, SCOPE_SWITCH_PORT, true, check_far_end },
	{ "link_degraded", TROUBLE_DEGRADED, BLAME_HARDWARE, SCOPE_SWITCH_PORT, true, check_rate },
	{ "errors_rising", TROUBLE_ERRING, BLAME_HARDWARE, SCOPE_SWITCH_PORT, false, check_rises },
	{ "counter_saturated", TROUBLE_ERRING, BLAME_HARDWARE, SCOPE_SWITCH_PORT, false,
	  check_ceilings },
	{ "congested", TROUBLE_CONGESTED, BLAME_TRAFFIC, SCOPE_SWITCH_PORT, false, check_waiting },
	{ "earlier_errors", TROUBLE_EARLIER_ERRORS, BLAME_HARDWARE, SCOPE_SWITCH_PORT, false,
	  check_totals },
	{ 0 },
};
