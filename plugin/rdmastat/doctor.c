/* SPDX-License-Identifier: MIT */
#include "doctor.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "output.h"
#include "text.h"

#define TAG_WIDTH 10
#define INDENT (2 + TAG_WIDTH)
#define SUMMARY_SIZE 200

static const struct {
	const char *word;
	enum colour colour;
	/* The highest is the node's. */
	int rank;
} healths[] = {
	[HEALTH_OK] = { "OK", GREEN, 0 },
	[HEALTH_WARNING] = { "WARNING", YELLOW, 1 },
	[HEALTH_UNKNOWN] = { "UNKNOWN", YELLOW, 2 },
	[HEALTH_CRITICAL] = { "CRITICAL", RED, 3 },
};

struct doctor {
	const struct board *board;
	const struct options *options;
	bool has_colour;
	FILE *out;
	size_t ports;
	size_t active_ports;

	/* What is being examined; NULL for the node. Its heading waits for the first line. */
	const struct item *item;
	bool headed;

	enum health health;
	size_t problems;
	/* The first of the worst problems. */
	char summary[SUMMARY_SIZE];
};

static void start_line(struct doctor *doctor, const char *tag, enum colour colour)
{
	if (!doctor->headed) {
		fputc('\n', doctor->out);
		print_cell(doctor->out, 0, doctor->has_colour ? BOLD : PLAIN,
			   doctor->item ? item_name(doctor->item).text : "node");
		fputc('\n', doctor->out);
	}
	doctor->headed = true;
	fputs("  ", doctor->out);
	print_cell(doctor->out, -TAG_WIDTH, doctor->has_colour ? colour : PLAIN, tag);
}

#define say(doctor, tag, ...) \
	(start_line(doctor, tag, PLAIN), print_wrapped((doctor)->out, INDENT, __VA_ARGS__))

/* With HEALTH_OK it is only a note. */
static PRINTF_LIKE(3, 4) void find(struct doctor *doctor, enum health health, const char *format,
				   ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (health == HEALTH_OK) {
		say(doctor, "note", "%s", text);
		return;
	}
	start_line(doctor, healths[health].word, healths[health].colour);
	print_wrapped(doctor->out, INDENT, "%s", text);
	doctor->problems++;
	if (healths[health].rank <= healths[doctor->health].rank)
		return;
	doctor->health = health;
	text_format(doctor->summary, sizeof(doctor->summary), "%s%s%s",
		    doctor->item ? item_name(doctor->item).text : "", doctor->item ? ": " : "",
		    text);
}

static void quote_catalog(struct doctor *doctor, const char *help)
{
	if (help[0])
		say(doctor, "", "%s", help);
}

static bool matches(const struct matcher *matcher, const struct subject *port)
{
	const struct options only = { .ports = { (struct matcher *)matcher, 1, 1, false } };

	return options_select_port(&only, port->device, port->port);
}

static bool is_required(const struct options *options, const struct subject *port)
{
	for (size_t i = 0; !options->ports.inverted && i < options->ports.count; i++)
		if (!options->ports.matchers[i].is_regex &&
		    matches(&options->ports.matchers[i], port))
			return true;
	return options_expected_rate(options, port->device, port->port);
}

static double gigabits(uint64_t bits)
{
	return (double)bits / 1e9;
}

static void describe_link(struct doctor *doctor)
{
	static const char *const layers[] = { "", "InfiniBand", "Ethernet" };
	const struct port_status *status = &doctor->item->status;
	const struct {
		bool known;
		const char *label;
		const char *value;
	} facts[] = {
		{ status->link_layer != LINK_OTHER, "", layers[status->link_layer] },
		{ status->driver[0] != '\0', "driver ", status->driver },
		{ doctor->item->subject.netdev[0] != '\0', "netdev ",
		  doctor->item->subject.netdev },
		{ status->is_virtual_function, "", "a virtual function" },
	};
	uint64_t lanes = status->attributes[ATTRIBUTE_LANES];
	char text[256], fact[96];

	text_copy(text, sizeof(text), port_state_word(status));
	if (port_has_rate(status))
		text_format(text + strlen(text), 48, " at %g Gb/s",
			    gigabits(status->attributes[ATTRIBUTE_RATE]));
	if (port_has_rate(status) && port_status_has(status, ATTRIBUTE_LANES))
		text_format(text + strlen(text), 48, " on %" PRIu64 " lane%s", lanes,
			    lanes == 1 ? "" : "s");
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		text_format(fact, sizeof(fact), "%s%s", facts[i].label, facts[i].value);
		if (facts[i].known)
			text_list_add(text, sizeof(text), fact);
	}
	say(doctor, "link", "%s", text);
}

static void describe_widths(char *list, size_t size, const struct port_status *status,
			    const char *what, size_t first, size_t end)
{
	unsigned int least = UINT8_MAX, most = 0;
	bool any_read = false, any_untold = false;
	char text[96];

	for (size_t id = first; id < end; id++) {
		if (!(status->has_raw & PMA_BIT(id)))
			continue;
		any_read = true;
		any_untold |= !status->bits[id];
		least = MIN_OF(least, status->bits[id]);
		most = MAX_OF(most, status->bits[id]);
	}
	if (any_untold)
		text_format(text, sizeof(text), "%s 32 or 64 bits (sysfs does not tell)", what);
	else if (least == most)
		text_format(text, sizeof(text), "%s %u bits", what, most);
	else
		text_format(text, sizeof(text), "%s %u to %u bits", what, least, most);
	if (any_read)
		text_list_add(list, size, text);
}

static void describe_source(struct doctor *doctor)
{
	const struct port_status *status = &doctor->item->status;
	char widths[256] = "";

	if (status->source == SOURCE_NONE || !status->reason || !status->has_raw) {
		say(doctor, "counters", "no standard port counters are read; traffic %s",
		    item_find(doctor->item, METRIC_RX_BYTES) ? "comes from the driver's counters"
							     : "in bytes is not known");
	} else {
		say(doctor, "counters", "%s, because %s",
		    status->source == SOURCE_MAD ? "by MAD" : "from sysfs", status->reason->why);
	}
	if (status->reason && status->reason->remedy)
		say(doctor, "fix", "%s", status->reason->remedy);
	describe_widths(widths, sizeof(widths), status, "traffic", 0, TRAFFIC_METRIC_COUNT);
	describe_widths(widths, sizeof(widths), status, "errors", PMA_SYMBOL_ERROR, PMA_XMIT_WAIT);
	if (widths[0])
		say(doctor, "width", "%s", widths);
}

/* Returns whether the port is in use, or should be. */
static bool examine_state(struct doctor *doctor)
{
	const struct port_status *status = &doctor->item->status;
	bool required = is_required(doctor->options, &doctor->item->subject);
	bool needed = required || doctor->active_ports == 0;
	const char *word = port_state_word(status);

	if (port_is_active(status))
		return true;
	if (strcmp(word, "unknown") == 0) {
		find(doctor, HEALTH_UNKNOWN, "the port's state is not known");
		return true;
	}
	if (status->attributes[ATTRIBUTE_STATE] != PORT_DOWN) {
		find(doctor, needed ? HEALTH_CRITICAL : HEALTH_WARNING,
		     "the link is up, but the port is not active");
		say(doctor, "fix", "check with sminfo that a subnet manager runs on this fabric");
		return true;
	}
	if (!needed) {
		find(doctor, HEALTH_OK,
		     "taken to be unused; --port or --expect-rate would require it");
		return false;
	}
	find(doctor, HEALTH_CRITICAL, "the link is down%s",
	     required ? "" : ", and no port is active");
	say(doctor, "fix", "%s",
	    status->link_layer == LINK_ETHERNET
		    ? "set its network interface up; check the cable and the switch's port"
	    : strcmp(word, "disabled") == 0 ? "enable the port with ibportstate; check the cable"
					    : "check the cable and the switch's port");
	return true;
}

static void examine_rate(struct doctor *doctor)
{
	const struct subject *port = &doctor->item->subject;
	const struct port_status *status = &doctor->item->status;

	if (port_is_degraded(status)) {
		find(doctor, HEALTH_WARNING, "the link is degraded: %g Gb/s instead of %g",
		     gigabits(status->attributes[ATTRIBUTE_RATE]), gigabits(status->expected_rate));
		say(doctor, "fix",
		    "reseat or replace the cable; check what the switch's port allows");
	} else if (port_is_active(status) && !port_has_rate(status) &&
		   !status->is_virtual_function &&
		   options_expected_rate(doctor->options, port->device, port->port)) {
		find(doctor, HEALTH_UNKNOWN, "a rate is expected, but the link's is not known");
	}
}

static void examine_saturation(struct doctor *doctor, bool in_use)
{
	const struct subject *port = &doctor->item->subject;
	const struct port_status *status = &doctor->item->status;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		const char *name = pma_fields[id].name;

		if (!(status->saturated & PMA_BIT(id)))
			continue;
		find(doctor, in_use ? HEALTH_WARNING : HEALTH_OK,
		     "%s is saturated at %u bits, and hides new events", name,
		     pma_fields[id].narrow_bits);
		quote_catalog(
			doctor,
			catalog_describe(doctor->options->catalog, status->driver, name).help);
	}
	/* The command will be pasted into a shell. */
	if (status->saturated && status->link_layer == LINK_INFINIBAND)
		say(doctor, "fix", "clear the port's counters: perfquery -R -C %s -P %u",
		    name_is_plain(port->device) ? port->device : "DEVICE", port->port);
}

static bool signals_congestion(const struct metric *metric)
{
	static const char *const words[] = { "xmit_wait", "cnp", "ecn", "pause", "congest" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(metric->name, words[i]))
			return true;
	return false;
}

/* Every disconnect, even an unmount, flushes its posted receives. */
static bool counts_flushes(const struct metric *metric)
{
	return metric->group == GROUP_COMPLETIONS && strstr(metric->name, "_wr_flush_err_");
}

static void examine_counters(struct doctor *doctor)
{
	char earlier[1024] = "";

	item_for_each(series, doctor->item) {
		const struct metric *metric = &series->metric;
		bool is_fault = metric->type == TYPE_ERRORS;
		char text[COUNTER_NAME_SIZE];
		uint64_t increase = 0;

		/* Tracing began with the first reading, and a series with its first event. */
		if (!series_increase(series, &increase) &&
		    (metric->group == GROUP_COMPLETIONS || metric->group == GROUP_MAD))
			increase = series->now.value;
		if (increase && (is_fault || signals_congestion(metric))) {
			find(doctor,
			     is_fault && !counts_flushes(metric) ? HEALTH_WARNING : HEALTH_OK,
			     "%s rose by %" PRIu64 " to %" PRIu64, metric->name, increase,
			     series->now.value);
			quote_catalog(doctor, metric->help);
		} else if (is_fault && series->now.value && series->has_before) {
			text_format(text, sizeof(text), "%s=%" PRIu64, metric->name,
				    series->now.value);
			text_list_add(earlier, sizeof(earlier), text);
		}
	}
	if (earlier[0])
		find(doctor, HEALTH_OK, "earlier errors, not rising now: %s", earlier);
}

static void examine_item(struct doctor *doctor, const struct item *item)
{
	doctor->item = item;
	doctor->headed = false;
	if (item->status_readings_left) {
		bool in_use;

		describe_link(doctor);
		describe_source(doctor);
		in_use = examine_state(doctor);
		examine_rate(doctor);
		examine_saturation(doctor, in_use);
	}
	examine_counters(doctor);
}

/* An adapter that has dropped off its bus leaves no port to be called down. */
static void require_match(struct doctor *doctor, const char *flag, const struct matcher *matcher)
{
	board_for_each(item, doctor->board) {
		/* A stuck device's ports are not known, and it is critical already. */
		if (item->stuck ||
		    (item->subject.kind == SUBJECT_PORT && matches(matcher, &item->subject)))
			return;
	}
	find(doctor, HEALTH_CRITICAL, "no port matches %s %s", flag, matcher->text);
}

static void examine_messages(struct doctor *doctor)
{
	static const enum health of_severity[] = { [SEVERITY_OKAY] = HEALTH_OK,
						   [SEVERITY_WARNING] = HEALTH_WARNING,
						   [SEVERITY_FAILURE] = HEALTH_CRITICAL };

	for (size_t i = 0; i < doctor->board->message_count; i++) {
		const struct message *message = &doctor->board->messages[i];

		/* The other events are about what the last reading shows anyway. */
		if (!message->is_event || message->fixed == METRIC_DEVICES ||
		    message->fixed == METRIC_STATE)
			find(doctor, of_severity[message->severity], "%s", message->text);
	}
}

static void examine_node(struct doctor *doctor)
{
	const struct options *options = doctor->options;
	uint64_t devices;

	examine_messages(doctor);
	if (!board_count_devices(doctor->board, &devices)) {
		find(doctor, HEALTH_UNKNOWN, "the RDMA devices cannot be listed");
		return;
	}
	for (size_t i = 0; !options->ports.inverted && i < options->ports.count; i++)
		require_match(doctor, "--port", &options->ports.matchers[i]);
	/* With a selection, a rate may well be for a port that is left out. */
	for (size_t i = 0; !options->ports.count && i < options->expected_rate_count; i++)
		require_match(doctor, "--expect-rate", &options->expected_rates[i].port);
	if (doctor->ports)
		return;
	if (devices || options->ports.count) {
		find(doctor, HEALTH_CRITICAL, "no RDMA port can be read");
		return;
	}
	find(doctor, HEALTH_CRITICAL, "no RDMA device in %s/class/infiniband", options->sysfs_root);
	say(doctor, "fix", "load the adapter's RDMA driver, as with: modprobe mlx5_ib");
}

static enum health publish(struct doctor *doctor, const char *details)
{
	struct output output;

	if (output_open(&output))
		return HEALTH_UNKNOWN;
	text_make_printable(doctor->summary);
	fputs("RDMA ", output.stream);
	print_cell(output.stream, 0, doctor->has_colour ? healths[doctor->health].colour : PLAIN,
		   healths[doctor->health].word);
	fprintf(output.stream, " - %s", doctor->summary);
	if (doctor->problems > 1)
		fprintf(output.stream, " (and %zu more)", doctor->problems - 1);
	fprintf(output.stream, "\n%s", details);
	/* Nagios takes whatever follows a bar for performance data. */
	fflush(output.stream);
	for (char *bar = output.text; bar && (bar = strchr(bar, '|'));)
		*bar = '?';
	return output_finish(&output, NULL) ? HEALTH_UNKNOWN : doctor->health;
}

enum health doctor_report(const struct board *board, const struct options *options, bool has_colour)
{
	struct doctor doctor = { .board = board, .options = options, .has_colour = has_colour };
	struct output details;
	enum health health;

	if (output_open(&details))
		return HEALTH_UNKNOWN;
	doctor.out = details.stream;
	board_for_each(item, board) {
		doctor.ports += item->status_readings_left > 0;
		doctor.active_ports += port_is_active(&item->status);
	}
	text_format(doctor.summary, sizeof(doctor.summary), "%zu of %zu port%s active",
		    doctor.active_ports, doctor.ports, doctor.ports == 1 ? "" : "s");
	examine_node(&doctor);
	board_for_each(item, board)
		examine_item(&doctor, item);
	health = fflush(details.stream) ? HEALTH_UNKNOWN : publish(&doctor, details.text);
	output_discard(&details);
	return health;
}

enum health doctor_give_up(const char *reason)
{
	struct doctor doctor = { .health = HEALTH_UNKNOWN };

	text_copy(doctor.summary, sizeof(doctor.summary), reason);
	return publish(&doctor, "");
}
