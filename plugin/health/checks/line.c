/* SPDX-License-Identifier: MIT */
/* An Ethernet port's cable: the errors on it, and what its module measures. */
#include "under_port.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../counter_history.h"
#include "../quantities.h"
#include "ethernet_families.h"
#include "optics_group.h"

#define CLEAN_FIBRE "clean the connectors and " CHECK_CABLE

/* Without FEC, only the 2 bits in 66 of a block's header are sure to make a symbol invalid. */
#define CRC_ERRORS_PER_OWN_ERROR 64

static bool is_of_same_line(const struct counter_view *a, const struct counter_view *b)
{
	return a->port == b->port && family_counts_line_errors(b->family) &&
	       strcmp(a->member, b->member) == 0;
}

static bool is_crc(const struct counter_view *counter)
{
	return counter->family == &ethernet_families[ETH_CRC_ERRORS];
}

/* On InfiniBand the port's own counters judge the cable; what IPoIB's mean is not known. */
static enum health line_severity(const struct examination *exam, const struct counter_view *counter)
{
	return counter->port->status.link_layer == LINK_ETHERNET ? counter_severity(exam, counter)
								 : HEALTH_OK;
}

static int rank_of(const struct examination *exam, const struct counter_view *counter)
{
	enum health severity = line_severity(exam, counter);

	/* What is sure to be this link's own fault goes first. */
	return counter->window.count ? 1 + (int)severity + 4 * (severity && !is_crc(counter)) : 0;
}

/* One bad block is counted by several of them, so a line has one finding, by its worst. */
void check_line_errors(struct examination *exam, const struct counter_view *counter)
{
	bool sees_own_errors = false;
	uint64_t own_errors = 0;
	struct finding *finding;
	char others[256] = "";

	if (!family_counts_line_errors(counter->family) || !counter->port || !counter->window.count)
		return;
	for_each_counter(other, exam)
	{
		int lead;

		if (other == counter || !is_of_same_line(counter, other))
			continue;
		lead = rank_of(exam, other) - rank_of(exam, counter);
		if (lead > 0 || (lead == 0 && other > counter))
			return;
		sees_own_errors = true;
		own_errors = MAX_OF(own_errors, other->window.count);
		if (other->window.count)
			text_list_add(others, sizeof(others), other->name);
	}
	finding = about_counter(find(exam, line_severity(exam, counter), counter->port,
				     "%s%s rose by %" PRIu64 " in the last %s%s%s",
				     member_prefix(counter->member).text, counter->name,
				     counter->window.count,
				     span_text(counter->window.watched_ms).text,
				     others[0] ? ", with " : "", others),
				counter);
	/* A cut-through switch passes on the frames that another link has spoilt. */
	if (is_crc(counter) && sees_own_errors &&
	    own_errors <= counter->window.count / CRC_ERRORS_PER_OWN_ERROR)
		finding->blame = BLAME_TRAFFIC;
	if (finding->severity != HEALTH_OK)
		advise(finding,
		       finding->blame == BLAME_HARDWARE
			       ? CLEAN_FIBRE
			       : "this link's own errors are too few to explain them, so look for a bad link behind the switch");
}

void tell_why_down(const struct examination *exam, struct finding *finding)
{
	const struct stored_subject *stored = samples_of_port(exam->evidence, finding->port);

	for_each_series(series, stored) {
		const char *member = metric_member(series->metric);

		if (series->origin == &ethernet_families[ETH_LINK_DOWN])
			add_evidence(finding, "; the driver says %s%s%s",
				     series->metric.labels->values[0], member[0] ? " of " : "",
				     member);
	}
}

enum module_trouble {
	NO_TROUBLE,
	LOW_LIGHT,
	HEAT,
	OTHER_TROUBLE,
};

static enum monitor monitor_of(const struct stored_series *level)
{
	enum monitor monitor = 0;

	while (monitor + 1 < MONITOR_COUNT &&
	       strcmp(monitor_names[monitor], level->metric.labels->values[0]) != 0)
		monitor++;
	return monitor;
}

static enum module_trouble trouble_of(const struct stored_series *series)
{
	double level = series->now.value.real;

	if ((series->origin != &optics_families[OPTICS_MODULE_OUT_OF_RANGE] &&
	     series->origin != &optics_families[OPTICS_LANE_OUT_OF_RANGE]) ||
	    level == IN_RANGE)
		return NO_TROUBLE;
	if (monitor_of(series) >= MONITOR_TX_POWER && level < IN_RANGE)
		return LOW_LIGHT;
	return monitor_of(series) == MONITOR_TEMPERATURE && level > IN_RANGE ? HEAT : OTHER_TROUBLE;
}

static bool is_alarm(const struct stored_series *level)
{
	return abs((int)level->now.value.real) == ABOVE_ALARM;
}

static bool is_of_same_member(const struct stored_series *a, const struct stored_series *b)
{
	return strcmp(metric_member(a->metric), metric_member(b->metric)) == 0;
}

/* Of a module's values with this trouble, the first of the worst stands for all. */
static bool stands_for_module(const struct stored_subject *stored,
			      const struct stored_series *level)
{
	for_each_series(other, stored)
		if (trouble_of(other) == trouble_of(level) && is_of_same_member(other, level) &&
		    (is_alarm(other) == is_alarm(level) ? other < level : is_alarm(other)))
			return false;
	return true;
}

static void tell_of_module(struct examination *exam, const struct seen_port *port,
			   const struct stored_subject *stored, const struct stored_series *level,
			   enum health severity, const char *fix)
{
	static const char *const wording[MONITOR_COUNT][2] = {
		[MONITOR_TEMPERATURE] = { "temperature", "C" },
		[MONITOR_SUPPLY] = { "supply", "V" },
		[MONITOR_BIAS] = { "laser bias", "mA" },
		[MONITOR_TX_POWER] = { "transmitted light", "mW" },
		[MONITOR_RX_POWER] = { "received light", "mW" },
	};
	enum monitor monitor = monitor_of(level);
	const char *lane = monitor >= FIRST_LANE_MONITOR ? level->metric.labels->values[1] : "";
	struct finding *finding =
		find(exam, port_matters(exam, port) ? severity : HEALTH_OK, port,
		     "%sthe module's %s%s%s is", member_prefix(metric_member(level->metric)).text,
		     wording[monitor][0], lane[0] ? " on lane " : "", lane);

	for_each_series(series, stored)
		if (series->origin == &optics_families[monitor] &&
		    is_of_same_member(series, level) &&
		    (!lane[0] || strcmp(series->metric.labels->values[0], lane) == 0))
			add_evidence(finding, " %.4g %s,", series->now.value.real,
				     wording[monitor][1]);
	add_evidence(finding, " %s its %s threshold",
		     level->now.value.real < IN_RANGE ? "below" : "above",
		     is_alarm(level) ? "alarm" : "warning");
	finding->is_detail = !port_matters(exam, port);
	advise(finding, "%s", fix);
}

static void check_module(struct examination *exam, const struct seen_port *port,
			 enum module_trouble trouble, enum health at_warning, enum health at_alarm,
			 const char *fix)
{
	const struct stored_subject *stored = samples_of_port(exam->evidence, port);

	for_each_series(series, stored)
		if (trouble_of(series) == trouble && stands_for_module(stored, series))
			tell_of_module(exam, port, stored, series,
				       is_alarm(series) ? at_alarm : at_warning, fix);
}

void check_low_light(struct examination *exam, const struct seen_port *port)
{
	check_module(
		exam, port, LOW_LIGHT, HEALTH_WARNING, HEALTH_CRITICAL,
		"for received light, clean the connectors, then replace the fibre or the far module; for transmitted light, replace this module");
}

void check_module_heat(struct examination *exam, const struct seen_port *port)
{
	check_module(exam, port, HEAT, HEALTH_WARNING, HEALTH_CRITICAL, CHECK_AIRFLOW);
}

void check_module_ranges(struct examination *exam, const struct seen_port *port)
{
	check_module(exam, port, OTHER_TROUBLE, HEALTH_OK, HEALTH_WARNING,
		     "reseat the module, then replace it");
}
