/* SPDX-License-Identifier: MIT */
/* Writing the profile of a healthy node. */
#include "checks.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "config_text.h"
#include "quantities.h"

static const char introduction[] =
	"# What every node of this kind should have, for `rdmastat doctor --profile` and the option Profile.\n"
	"# Ports are counted by kind, so their names, addresses, GUIDs and LIDs may differ between nodes.\n";

static const char about_ports[] =
	"\n# link_layer, driver and board say which ports a row counts; so does port = \"/^mlx5_[0-3]:/\".\n"
	"# Each must be active, with at least the rate, lanes and bond members, and one of the firmware\n"
	"# versions. Delete a key to leave it open. A text may be a /regular expression/.\n"
	"# mtu and pfc must be just so; gid, pcie_speed and pcie_lanes, of the slowest link, may be better.\n";

static const char about_limits[] =
	"\n# A counter fails a node at this many or more within the window; \"never\" switches a level off.\n"
	"# These are the main defaults; a share is a fraction of the time. A row may have its own window.\n"
	"# doctor needs --state to look further back than its own run.\n";

static bool is_counted(const struct seen_port *port)
{
	return seen_port_works(port) && !seen_port_is_virtual(port) &&
	       (port->status.kind != PORT_KIND_MANAGEMENT || port->adapter.board[0]);
}

/* Negative where the profile leaves it open. */
static double setup_of(const struct evidence *evidence, const struct seen_port *port,
		       enum setup_item item)
{
	const struct setup_value *values[MAX_BOND_MEMBERS];
	struct subject device = { .scope = SCOPE_DEVICE, .device = &port->device };
	/* IPoIB's MTU is not RDMA's, and a hypervisor may make up the bus. */
	bool is_meaningful = item < SETUP_PCIE_SPEED ? port->status.link_layer == LINK_ETHERNET
						     : !flag_is_set(samples_of(evidence, &device),
								    "pcie_virtual_machine");

	return is_meaningful && setup_values(&port->setup, &port->status, item, values)
		       ? values[0]->value
		       : -1;
}

static bool share_setup(const struct evidence *evidence, const struct seen_port *a,
			const struct seen_port *b)
{
	for (enum setup_item item = 0; item < SETUP_COUNT; item++)
		if (setup_of(evidence, a, item) != setup_of(evidence, b, item))
			return false;
	return true;
}

static bool share_row(const struct evidence *evidence, const struct seen_port *a,
		      const struct seen_port *b)
{
	return is_counted(b) && a->status.link_layer == b->status.link_layer &&
	       a->status.members == b->status.members &&
	       strcmp(a->status.driver, b->status.driver) == 0 &&
	       strcmp(a->adapter.board, b->adapter.board) == 0 &&
	       port_status_value(&a->status, ATTRIBUTE_RATE) ==
		       port_status_value(&b->status, ATTRIBUTE_RATE) &&
	       port_status_value(&a->status, ATTRIBUTE_LANES) ==
		       port_status_value(&b->status, ATTRIBUTE_LANES) &&
	       !a->adapter.firmware[0] == !b->adapter.firmware[0] && share_setup(evidence, a, b);
}

/* Whether no earlier port of the row has the same firmware, or with @any_firmware is there at all.
 */
static bool is_first(const struct evidence *evidence, const struct seen_port *port,
		     bool any_firmware)
{
	for (const struct seen_port *earlier = evidence->inventory->ports; earlier < port;
	     earlier++)
		if (share_row(evidence, port, earlier) &&
		    (any_firmware ||
		     strcmp(earlier->adapter.firmware, port->adapter.firmware) == 0))
			return false;
	return true;
}

/* A text that begins with a slash would be read as an expression. */
static void print_exactly(FILE *out, const char *text)
{
	char expression[2 * DEVICE_NAME_SIZE + 4] = "/^", *next = expression + strlen(expression);

	if (text[0] != '/') {
		config_text_print_string(out, text);
		return;
	}
	for (size_t i = 0; text[i] && i < DEVICE_NAME_SIZE - 1; i++) {
		if (strchr("\\^$.[|()*+?{", text[i]))
			*next++ = '\\';
		*next++ = text[i];
	}
	memcpy(next, "$/", sizeof("$/"));
	config_text_print_string(out, expression);
}

static void print_text(FILE *out, const char *key, const char *text)
{
	if (!text[0])
		return;
	fprintf(out, "    %s = ", key);
	print_exactly(out, text);
	fputs(";\n", out);
}

static void print_firmware(FILE *out, const struct evidence *evidence,
			   const struct seen_port *first)
{
	size_t printed = 0;

	for_each_port(port, evidence->inventory) {
		if (!share_row(evidence, first, port) || !is_first(evidence, port, false) ||
		    !port->adapter.firmware[0])
			continue;
		fputs(printed++ ? ", " : "    firmware = [", out);
		print_exactly(out, port->adapter.firmware);
	}
	fputs(printed ? "];\n" : "", out);
}

static void print_row(FILE *out, const struct evidence *evidence, const struct seen_port *first)
{

	size_t count = 0;

	for_each_port(port, evidence->inventory) {
		if (!share_row(evidence, first, port))
			continue;
		count++;
		fprintf(out, "  # Here: %s%s%s\n", seen_port_title(port).text,
			port->adapter.pci_address[0] ? " at " : "", port->adapter.pci_address);
	}
	fprintf(out, "  {\n    count = %zu;\n", count);
	print_text(out, "link_layer", link_layer_names[first->status.link_layer]);
	/* A board tells the driver, which a saved tree may not. */
	print_text(out, first->adapter.board[0] ? "board" : "driver",
		   first->adapter.board[0] ? first->adapter.board : first->status.driver);
	if (port_status_value(&first->status, ATTRIBUTE_RATE))
		fprintf(out, "    rate = \"%gG\";\n",
			gigabits(port_status_value(&first->status, ATTRIBUTE_RATE)));
	if (port_status_value(&first->status, ATTRIBUTE_LANES))
		fprintf(out, "    lanes = %" PRIu64 ";\n",
			port_status_value(&first->status, ATTRIBUTE_LANES));
	if (first->status.members)
		fprintf(out, "    members = %u;\n", first->status.members);
	print_firmware(out, evidence, first);
	for (enum setup_item item = 0; item < SETUP_COUNT; item++)
		if (setup_of(evidence, first, item) >= 0)
			fprintf(out, "    %s = %s;\n", setup_kinds[item].key,
				setup_profile_text(item, setup_of(evidence, first, item)).text);
	fputs("  }", out);
}

/* A limit on what the node does not count could never be checked. */
static bool is_counted_here(const struct history *history, const struct default_limit *row)
{
	for (size_t i = 0; i < history->count; i++) {
		for (size_t n = 0; n < history->ports[i].count; n++) {
			const char *name = history->ports[i].counters[n].name;

			if ((row->sources ? fnmatch(row->sources, name, 0)
					  : strcmp(row->counter, name)) == 0)
				return true;
		}
	}
	return false;
}

/* Under a standard name, some drivers count what is no fault; a limit would make it one. */
static bool is_fault_everywhere(const struct evidence *evidence, const char *counter)
{
	for_each_port(port, evidence->inventory)
		if (pma_find_field(counter) < PMA_FIELD_COUNT &&
		    catalog_describe(evidence->options->catalog, port->status.driver, counter)
				    .role != ROLE_FAULT)
			return false;
	return true;
}

static void print_limits(FILE *out, const struct evidence *evidence)
{
	size_t printed = 0;

	fprintf(out, "%swindow = \"1h\";\nlimits = (", about_limits);
	for (const struct default_limit *row = default_limits; row->counter; row++) {
		if (!(row->limit.warning > 0 || row->limit.critical > 0) || row->is_optional ||
		    !is_counted_here(evidence->history, row) ||
		    !is_fault_everywhere(evidence, row->counter))
			continue;
		fprintf(out, "%s\n  { counter = \"%s\";", printed++ ? "," : "", row->counter);
		if (row->limit.warning > 0)
			fprintf(out, " warning = %g;", row->limit.warning);
		if (row->limit.critical > 0)
			fprintf(out, " critical = %g;", row->limit.critical);
		fputs(" }", out);
	}
	fputs("\n);\n", out);
}

bool profile_print(FILE *out, const struct evidence *evidence)
{
	size_t rows = 0;

	fprintf(out, "%sformat = %d;\n%sports = (", introduction, PROFILE_FORMAT, about_ports);
	for_each_port(port, evidence->inventory) {
		if (!is_counted(port) || !is_first(evidence, port, true))
			continue;
		fputs(rows++ ? ",\n" : "\n", out);
		print_row(out, evidence, port);
	}
	fputs("\n);\n", out);
	print_limits(out, evidence);
	return rows;
}
