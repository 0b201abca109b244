/* SPDX-License-Identifier: MIT */
#include "expectation_watch.h"

#include <inttypes.h>
#include <string.h>

#include "expectations.h"
#include "port_group.h"

#define TEXT_SIZE sizeof(((struct expectation_watch *)NULL)->missing)

struct count {
	uint64_t value;
	/* Some port does not tell, so there may be more. */
	bool is_partial;
	char details[TEXT_SIZE];
};

struct counts {
	uint64_t absent;
	struct count missing;
	struct count mismatched;
	const struct seen_port *last_mismatched;
};

void expectation_watch_init(struct expectation_watch *watch, const struct options *options,
			    const struct profile *profile, uint64_t interval_ns)
{
	*watch = (struct expectation_watch){ .options = options,
					     .profile = profile,
					     .interval_ns = interval_ns };
	watch->expects_ports =
		options_collect(options, &port_group) &&
		(profile->port_count || port_settings_of(options)->expected_rate_count);
}

static void add_detail(struct count *count, const char *subject, const char *text)
{
	size_t used = strlen(count->details);

	text_format(count->details + used, sizeof(count->details) - used, "%s%s%s%s",
		    used ? "; " : "", subject, subject[0] ? ": " : "", text);
}

/* A port that is down goes from polling to training and back, which is no news. */
static void add_inactive(struct counts *counts, const struct seen_port *port)
{
	counts->missing.value++;
	add_detail(&counts->missing, seen_port_title(port).text,
		   port->is_stuck ? "stuck" : "not active");
}

static void take_shortfall(void *arg, const struct shortfall *shortfall)
{
	const struct seen_port *port = shortfall->port;
	struct counts *counts = arg;

	if (shortfall->kind == SHORTFALL_ABSENT) {
		counts->absent += shortfall->count;
		add_detail(&counts->missing, "", shortfall->text);
	} else if (shortfall->kind == SHORTFALL_NOT_ACTIVE) {
		add_inactive(counts, port);
	} else if (shortfall->kind == SHORTFALL_UNKNOWN) {
		counts->missing.is_partial |= !port_status_has(&port->status, ATTRIBUTE_STATE);
		counts->mismatched.is_partial = true;
	} else if (shortfall->kind != SHORTFALL_SETUP_UNSEEN) {
		counts->mismatched.value += port != counts->last_mismatched;
		counts->last_mismatched = port;
		add_detail(&counts->mismatched, seen_port_title(port).text, shortfall->text);
	}
}

static bool is_repeated(const struct port_settings *settings, size_t position)
{
	for (size_t i = 0; i < position; i++)
		if (strcasecmp(settings->expected_rates[i].port.text,
			       settings->expected_rates[position].port.text) == 0)
			return true;
	return false;
}

static void count_named_ports(struct counts *counts, const struct options *options,
			      const struct inventory *inventory)
{
	const struct port_settings *settings = port_settings_of(options);
	uint64_t absent = 0;

	for_each_port(port, inventory) {
		if (port->is_expected || seen_port_works(port) ||
		    !seen_port_expected_rate(port, options))
			continue;
		if (port->is_stuck || port_status_has(&port->status, ATTRIBUTE_STATE))
			add_inactive(counts, port);
		else
			counts->missing.is_partial = true;
	}
	for (size_t i = 0; i < settings->expected_rate_count; i++) {
		const struct matcher *name = &settings->expected_rates[i].port;

		/* Beside Port, an expression may be for ports that are left out. */
		if (inventory_has_match(inventory, name) ||
		    (name->is_regex && options->ports.count) || name_is_left_out(options, name) ||
		    is_repeated(settings, i))
			continue;
		absent++;
		add_detail(&counts->missing, name->text, "absent");
	}
	/* The profile may well be missing the same ones. */
	counts->missing.value += MAX_OF(counts->absent, absent);
}

struct alarm_kind {
	enum self_family family;
	enum severity severity;
	const char *one;
	const char *many;
	const char *none;
};

static const struct alarm_kind missing_alarm = { SELF_MISSING_PORTS, SEVERITY_FAILURE,
						 "expected port is missing",
						 "expected ports are missing",
						 "all expected ports are active" };
static const struct alarm_kind mismatch_alarm = { SELF_PROFILE_MISMATCHES, SEVERITY_WARNING,
						  "port differs from the profile",
						  "ports differ from the profile",
						  "no port differs from the profile" };

static void publish(const struct alarm_kind *kind, const struct count *count,
		    char raised[TEXT_SIZE], const struct expectation_watch *watch,
		    const struct sink *sink)
{
	struct metric metric = { &self_families[kind->family], NULL };
	char text[TEXT_SIZE] = "";

	/* A count of 0 is no good news while a port cannot be judged. */
	if (count->is_partial && !count->value)
		return;
	if (sink->sample)
		sink->sample(
			sink->host,
			&(struct sample){ &self_group, &self_subject, metric, { count->value } },
			&(struct sample_time){ clock_wall_ns(), watch->interval_ns });
	if (count->value)
		text_format(text, sizeof(text), "%" PRIu64 " %s: %s", count->value,
			    count->value == 1 ? kind->one : kind->many, count->details);
	text_make_printable(text);
	if (strcmp(text, raised) != 0 && watch->options->notify && sink->event)
		sink->event(sink->host,
			    &(struct event){ count->value ? kind->severity : SEVERITY_OKAY,
					     &self_subject, metric,
					     count->value ? text : kind->none });
	memcpy(raised, text, TEXT_SIZE);
}

bool expectation_watch_read(struct expectation_watch *watch, struct collector *collector,
			    const struct sink *sink)
{
	struct inventory *inventory = &watch->inventory;
	struct counts counts = { 0 };
	bool is_whole;

	inventory_begin(inventory, watch->interval_ns);
	is_whole = collector_read_devices(collector, sink);
	inventory_end(inventory, watch->options, is_whole);
	if (!watch->expects_ports || !collector_has_listed(collector) || inventory->is_partial ||
	    !expectations_compare(watch->profile, inventory, take_shortfall, &counts))
		return is_whole;
	count_named_ports(&counts, watch->options, inventory);
	publish(&missing_alarm, &counts.missing, watch->missing, watch, sink);
	if (watch->profile->port_count)
		publish(&mismatch_alarm, &counts.mismatched, watch->mismatched, watch, sink);
	return is_whole;
}
