/* SPDX-License-Identifier: MIT */
#include "expectations.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_SIZE 400

/*
 * How far a port is from what a row asks for. Rows are filled in this order, so that neither a
 * storage port nor a spare one is taken for a bad rail while the rail itself is there.
 */
enum fit {
	FIT_EXACT,
	/* Firmware only breaks ties: after an update, every port has another. */
	FIT_EXACT_BUT_FIRMWARE,
	FIT_BETTER,
	FIT_BETTER_BUT_FIRMWARE,
	FIT_BUT_SETUP,
	FIT_ONE_SHORTFALL,
	FIT_SHORTFALLS,
	FIT_STATE_UNKNOWN,
	FIT_WAS_USED,
	/* No row takes these, as there is no telling which of them is the missing one. */
	FIT_NEVER_USED,
	FIT_NONE,
};

struct comparison {
	const struct profile *profile;
	struct inventory *inventory;
	shortfall_fn on_shortfall;
	void *arg;
	/* For each port, the row that has it; and for each row, how many ports it has. */
	const struct expected_ports **row_of;
	uint64_t *filled;
};

static bool admits(const struct selection *selection, const char *name)
{
	return selection_admits(selection, &name, 1);
}

static bool is_named(const struct expected_ports *row, const struct seen_port *port)
{
	for (size_t i = 0; i < row->names.count; i++)
		if (port_matches(&row->names.matchers[i], &port->device, port->number))
			return true;
	return false;
}

/* Neither a virtual function nor a management port may stand in for a rail by accident. */
static bool is_of_kind(const struct expected_ports *row, const struct seen_port *port)
{
	const struct port_status *status = &port->status;

	if (row->names.count ? !is_named(row, port)
			     : seen_port_is_virtual(port) ||
				       (status->kind == PORT_KIND_MANAGEMENT && !row->boards.count))
		return false;
	return (!row->has_link_layer || row->link_layer == status->link_layer) &&
	       admits(&row->drivers, status->driver) && admits(&row->boards, port->adapter.board);
}

struct measure {
	const char *unit;
	/* 0 where the row does not ask, or the port does not tell. */
	double wanted;
	double found;
};

#define MEASURE_COUNT 3

static void take_measures(const struct expected_ports *row, const struct port_status *status,
			  struct measure measures[MEASURE_COUNT])
{
	measures[0] = (struct measure){ "lanes", (double)row->lanes,
					(double)port_status_value(status, ATTRIBUTE_LANES) };
	measures[1] = (struct measure){ "Gb/s", gigabits(row->bits_per_second),
					gigabits(port_rate(status)) };
	measures[2] = (struct measure){ "bond members", (double)row->members,
					MAX_OF(status->members_up, 1) };
}

/* The first of the port's values that the row does not allow, or NULL. */
static const struct setup_value *find_unwanted(const struct wanted_setup *wanted,
					       const struct seen_port *port, enum setup_item item,
					       bool *is_better)
{
	const struct setup_value *values[MAX_BOND_MEMBERS];
	size_t count =
		wanted->has[item] ? setup_values(&port->setup, &port->status, item, values) : 0;

	for (size_t i = 0; i < count; i++) {
		bool is_more = values[i]->value > wanted->values[item];

		if (values[i]->value < wanted->values[item] ||
		    (is_more && !setup_kinds[item].is_minimum))
			return values[i];
		*is_better |= is_more;
	}
	return NULL;
}

static enum fit fit_of(const struct expected_ports *row, const struct seen_port *port)
{
	bool has_firmware = admits(&row->firmware, port->adapter.firmware);
	unsigned int shortfalls = 0;
	struct measure measures[MEASURE_COUNT];
	bool is_better = false;

	if (!is_of_kind(row, port))
		return FIT_NONE;
	if (!port->is_stuck && !port_status_has(&port->status, ATTRIBUTE_STATE))
		return FIT_STATE_UNKNOWN;
	if (!seen_port_works(port))
		return port->was_used || port->status.attributes[ATTRIBUTE_STATE] > PORT_DOWN
			       ? FIT_WAS_USED
			       : FIT_NEVER_USED;
	take_measures(row, &port->status, measures);
	for (size_t i = 0; i < MEASURE_COUNT; i++) {
		shortfalls += measures[i].found < measures[i].wanted;
		is_better |= measures[i].wanted > 0 && measures[i].found > measures[i].wanted;
	}
	if (shortfalls)
		return shortfalls == 1 ? FIT_ONE_SHORTFALL : FIT_SHORTFALLS;
	for (enum setup_item item = 0; item < SETUP_COUNT; item++)
		if (find_unwanted(&row->setup, port, item, &is_better))
			return FIT_BUT_SETUP;
	if (is_better)
		return has_firmware ? FIT_BETTER : FIT_BETTER_BUT_FIRMWARE;
	return has_firmware ? FIT_EXACT : FIT_EXACT_BUT_FIRMWARE;
}

/* A row that says more about its kind chooses first. Names say the most. */
#define MOST_SPECIFIC 7

static int specificity(const struct expected_ports *row)
{
	return 4 * (row->names.count > 0) + (row->boards.count > 0) + (row->drivers.count > 0) +
	       row->has_link_layer;
}

static void give(const struct comparison *comparison, size_t row, struct seen_port *port)
{
	comparison->row_of[port - comparison->inventory->ports] = &comparison->profile->ports[row];
	comparison->filled[row]++;
	port->is_expected = true;
	port->wanted = &comparison->profile->ports[row].setup;
}

static void fill_row(const struct comparison *comparison, size_t position, enum fit fit)
{
	const struct expected_ports *row = &comparison->profile->ports[position];

	for_each_port(port, comparison->inventory)
		if (comparison->filled[position] < row->count && !port->is_expected &&
		    fit_of(row, port) == fit)
			give(comparison, position, port);
}

static void describe_kind(const struct expected_ports *row, char *text, size_t size)
{

	const struct selection *which = row->names.count    ? &row->names
					: row->boards.count ? &row->boards
							    : &row->drivers;
	char rate[32] = "", names[128] = "";

	if (row->bits_per_second)
		text_format(rate, sizeof(rate), " at %g Gb/s", gigabits(row->bits_per_second));
	for (size_t i = 0; i < which->count; i++)
		text_list_add(names, sizeof(names), which->matchers[i].text);
	text_format(text, size, "%" PRIu64 "%s%s port%s%s%s%s%s", row->count,
		    row->link_layer ? " " : "",
		    row->link_layer ? link_layer_names[row->link_layer] : "",
		    row->count == 1 ? "" : "s", rate, names[0] ? " (" : "", names,
		    names[0] ? ")" : "");
}

static void tell(const struct comparison *comparison, enum shortfall_kind kind,
		 struct seen_port *port, const char *text)
{
	comparison->on_shortfall(comparison->arg,
				 &(struct shortfall){ kind, port, 1, .text = text });
}

/* Ports that were never used are named only if all of them are needed to make up the count. */
static void tell_of_absence(const struct comparison *comparison, size_t position)
{
	const struct expected_ports *row = &comparison->profile->ports[position];
	uint64_t lacking = row->count - comparison->filled[position], candidates = 0;
	char text[TEXT_SIZE], kind[TEXT_SIZE / 2], down[TEXT_SIZE / 4] = "";

	for_each_port(port, comparison->inventory) {
		if (lacking && !port->is_expected && fit_of(row, port) == FIT_NEVER_USED) {
			candidates++;
			text_list_add(down, sizeof(down), seen_port_title(port).text);
		}
	}
	if (candidates <= lacking) {
		fill_row(comparison, position, FIT_NEVER_USED);
		lacking -= candidates;
		down[0] = '\0';
	}
	if (!lacking)
		return;
	describe_kind(row, kind, sizeof(kind));
	text_format(text, sizeof(text), "%" PRIu64 " of the profile's %s %s missing%s%s", lacking,
		    kind, lacking == 1 ? "is" : "are", down[0] ? "; down are " : "", down);
	comparison->on_shortfall(comparison->arg,
				 &(struct shortfall){ SHORTFALL_ABSENT, NULL, lacking, text,
						      .has_candidates = down[0] });
}

static void tell_of_firmware(const struct comparison *comparison, const struct expected_ports *row,
			     struct seen_port *port)
{
	char text[TEXT_SIZE], allowed[TEXT_SIZE / 2] = "";

	if (admits(&row->firmware, port->adapter.firmware))
		return;
	for (size_t i = 0; i < row->firmware.count; i++)
		text_list_add(allowed, sizeof(allowed), row->firmware.matchers[i].text);
	text_format(text, sizeof(text), "the firmware is %s, but the profile has %s",
		    port->adapter.firmware[0] ? port->adapter.firmware : "not known", allowed);
	tell(comparison, port->adapter.firmware[0] ? SHORTFALL_FIRMWARE : SHORTFALL_UNKNOWN, port,
	     text);
}

static void add_amount(char list[TEXT_SIZE / 4], double amount, const char *unit)
{
	int length = (int)strlen(unit) - (amount == 1 && !strchr(unit, '/'));
	char item[48];

	text_format(item, sizeof(item), "%g %.*s", amount, length, unit);
	text_list_add(list, TEXT_SIZE / 4, item);
}

/* Lost lanes cost rate too, and that is one fault. */
static void tell_of_link(const struct comparison *comparison, const struct expected_ports *row,
			 struct seen_port *port)
{
	char found[TEXT_SIZE / 4] = "", wanted[TEXT_SIZE / 4] = "", untold[TEXT_SIZE / 4] = "",
			       text[TEXT_SIZE];
	struct measure measures[MEASURE_COUNT];

	take_measures(row, &port->status, measures);
	for (const struct measure *measure = measures; measure < measures + MEASURE_COUNT;
	     measure++) {
		if (measure->found >= measure->wanted)
			continue;
		add_amount(measure->found > 0 ? wanted : untold, measure->wanted, measure->unit);
		if (measure->found > 0)
			add_amount(found, measure->found, measure->unit);
	}
	text_format(text, sizeof(text), "the link has %s, but the profile has %s", found, wanted);
	if (found[0])
		tell(comparison, SHORTFALL_LINK, port, text);
	text_format(text, sizeof(text), "whether the link has the profile's %s is not known",
		    untold);
	if (untold[0])
		tell(comparison, SHORTFALL_UNKNOWN, port, text);
}

static void tell_of_setup(const struct comparison *comparison, const struct wanted_setup *wanted,
			  struct seen_port *port, enum setup_item item)
{
	const struct setup_value *values[MAX_BOND_MEMBERS];
	char text[TEXT_SIZE];
	struct shortfall shortfall = { SHORTFALL_SETUP, port, 1, text, .item = item };
	bool is_better = false;
	const struct setup_value *found = find_unwanted(wanted, port, item, &is_better);

	if (found) {
		text_format(text, sizeof(text), "%s%s%s is %s, but %s in the profile",
			    setup_kinds[item].title, found->member[0] ? " of " : "", found->member,
			    setup_text(item, found->value).text,
			    setup_text(item, wanted->values[item]).text);
	} else if (wanted->has[item] && !setup_values(&port->setup, &port->status, item, values)) {
		shortfall.kind = SHORTFALL_SETUP_UNSEEN;
		text_format(text, sizeof(text), "the profile has the key %s, but %s is not known",
			    setup_kinds[item].key, setup_kinds[item].title);
	} else {
		return;
	}
	comparison->on_shortfall(comparison->arg, &shortfall);
}

static void tell_of_port(const struct comparison *comparison, const struct expected_ports *row,
			 struct seen_port *port)
{
	if (fit_of(row, port) == FIT_STATE_UNKNOWN) {
		tell(comparison, SHORTFALL_UNKNOWN, port, "the port's state is not known");
		return;
	}
	if (!seen_port_works(port)) {
		tell(comparison, SHORTFALL_NOT_ACTIVE, port,
		     port->is_stuck ? "stuck" : port_state_word(&port->status));
		return;
	}
	tell_of_link(comparison, row, port);
	tell_of_firmware(comparison, row, port);
	for (enum setup_item item = 0; item < SETUP_COUNT; item++)
		tell_of_setup(comparison, &row->setup, port, item);
}

static void compare(const struct comparison *comparison)
{
	const struct profile *profile = comparison->profile;

	for (enum fit fit = FIT_EXACT; fit < FIT_NEVER_USED; fit++)
		for (int rank = MOST_SPECIFIC; rank >= 0; rank--)
			for (size_t row = 0; row < profile->port_count; row++)
				if (specificity(&profile->ports[row]) == rank)
					fill_row(comparison, row, fit);
	for (size_t row = 0; row < profile->port_count; row++)
		tell_of_absence(comparison, row);
	for (size_t i = 0; i < comparison->inventory->count; i++)
		if (comparison->row_of[i])
			tell_of_port(comparison, comparison->row_of[i],
				     &comparison->inventory->ports[i]);
}

bool expectations_compare(const struct profile *profile, struct inventory *inventory,
			  shortfall_fn on_shortfall, void *arg)
{
	struct comparison comparison = { profile, inventory, on_shortfall, arg, NULL, NULL };
	bool has_memory;

	for_each_port(port, inventory)
		port->is_expected = false;
	if (!profile->port_count)
		return true;
	comparison.row_of =
		allocate((inventory->count + 1) * sizeof(const struct expected_ports *));
	comparison.filled = allocate(profile->port_count * sizeof(*comparison.filled));
	has_memory = comparison.row_of && comparison.filled;
	if (has_memory)
		compare(&comparison);
	free(comparison.row_of);
	free(comparison.filled);
	return has_memory;
}

bool name_is_left_out(const struct options *options, const struct matcher *name)
{
	const char *colon = strrchr(name->text, ':');
	struct device_name device = { 0 };
	uint64_t number = 1;

	if (name->is_regex)
		return false;
	text_copy(device.kernel, sizeof(device.kernel), name->text);
	/* A PCI address has colons too, but no whole number after the last. */
	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] &&
	    (size_t)(colon - name->text) < sizeof(device.kernel)) {
		device.kernel[colon - name->text] = '\0';
		number = strtoull(colon + 1, NULL, 10);
	}
	memcpy(device.shown, device.kernel, sizeof(device.shown));
	return !options_select_port(options, &device, (unsigned int)number);
}
