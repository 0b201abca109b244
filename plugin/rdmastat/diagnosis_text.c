/* SPDX-License-Identifier: MIT */
/* The verdict's line, a line for each healthy port, and a paragraph for whatever is not. */
#include "diagnosis.h"

#include <inttypes.h>
#include <string.h>

#include "port_group.h"
#include "terminal.h"

#define INDENT (2 + DIAGNOSIS_TAG_WIDTH)
#define PORT_NAME_WIDTH 16
#define TEXT_SIZE 512

const enum colour health_colours[] = { GREEN, YELLOW, RED, YELLOW };

struct page {
	FILE *out;
	const struct verdict *verdict;
	const struct evidence *evidence;
	bool has_colour;
	bool is_verbose;
};

static void print_tag(const struct page *page, const char *tag, enum colour colour)
{
	fputs("  ", page->out);
	print_cell(page->out, -DIAGNOSIS_TAG_WIDTH, page->has_colour ? colour : PLAIN, tag);
}

static void say(const struct page *page, const char *tag, const char *text)
{
	if (!text[0])
		return;
	print_tag(page, tag, PLAIN);
	print_wrapped(page->out, INDENT, "%s", text);
}

static void print_heading(const struct page *page, const char *title)
{
	fputc('\n', page->out);
	print_cell(page->out, 0, page->has_colour ? BOLD : PLAIN, title);
	fputc('\n', page->out);
}

static void add_fact(char text[TEXT_SIZE], const char *label, const char *value)
{
	char fact[FAR_END_SIZE + 16];

	text_format(fact, sizeof(fact), "%s%s", label, value);
	if (value[0])
		text_list_add(text, TEXT_SIZE, fact);
}

static void describe_link(char text[TEXT_SIZE], const struct port_status *status)
{

	uint64_t lanes = status->attributes[ATTRIBUTE_LANES];

	text_copy(text, TEXT_SIZE, port_state_word(status));
	if (port_has_rate(status))
		text_format(text + strlen(text), 48, " at %g Gb/s", gigabits(port_rate(status)));
	if (port_has_rate(status) && port_status_has(status, ATTRIBUTE_LANES))
		text_format(text + strlen(text), 48, " on %" PRIu64 " lane%s", lanes,
			    lanes == 1 ? "" : "s");
	if (port_is_active(status) && status->members)
		text_format(text + strlen(text), 48, " on %u of a bond's %u members",
			    status->members_up, status->members);
	add_fact(text, "",
		 status->link_layer == LINK_OTHER ? "" : link_layer_names[status->link_layer]);
}

static void print_link(const struct page *page, const struct seen_port *port)
{
	const struct port_status *status = &port->status;
	char text[TEXT_SIZE];

	describe_link(text, status);
	add_fact(text, "driver ", status->driver);
	add_fact(text, "netdev ", port->netdev);
	add_fact(text, "", status->is_virtual_function ? "a virtual function" : "");
	add_fact(text, "",
		 status->kind == PORT_KIND_MANAGEMENT
			 ? "manages an NVSwitch, and is no part of the fabric"
			 : "");
	say(page, "link", text);
	text_format(text, sizeof(text), "%s%s", port->peer,
		    port->is_peer_current ? "" : ", as last known");
	say(page, "far end", port->peer[0] ? text : "");
}

static void print_adapter(const struct page *page, const struct adapter_facts *adapter)
{
	char text[TEXT_SIZE] = "";

	add_fact(text, "PCI ", adapter->pci_address);
	add_fact(text, "GUID ", adapter->guid);
	add_fact(text, "board ", adapter->board);
	add_fact(text, "firmware ", adapter->firmware);
	say(page, "adapter", text);
}

static void print_cables(const struct page *page, const struct seen_port *port)
{
	struct cable cables[MAX_BOND_MEMBERS];
	size_t count = list_cables(page->evidence, port, cables);

	for (size_t i = 0; i < count; i++) {
		char text[TEXT_SIZE] = "";

		add_fact(text, "", cables[i].vendor);
		add_fact(text, "part ", cables[i].part);
		add_fact(text, "serial ", cables[i].serial);
		add_fact(text, "in ", cables[i].member);
		text_make_printable(text);
		say(page, "cable", text);
	}
}

static void describe_bits(char list[TEXT_SIZE], const struct port_status *status, const char *what,
			  size_t first, size_t end)
{
	unsigned int least = UINT8_MAX, most = 0;
	bool any_read = false, any_untold = false;
	char text[96];

	for (size_t id = first; id < end; id++) {
		/* Sysfs tells the size of each error counter whose value is of use. */
		if (!(status->has_raw & PMA_BIT(id)) || (!pma_is_traffic(id) && !status->bits[id]))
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
		text_list_add(list, TEXT_SIZE, text);
}

static bool counts_bytes(const struct page *page, const struct seen_port *port)
{
	for_each_subject(stored, page->evidence->store)
		if (stored->subject.scope == SCOPE_PORT &&
		    inventory_find(page->evidence->inventory, &stored->subject) == port)
			return subject_find(stored, &port_families[TRAFFIC_RX_BYTES]);
	return false;
}

static void print_counter_source(const struct page *page, const struct seen_port *port)
{
	const struct port_status *status = &port->status;
	char text[TEXT_SIZE];

	if (status->access == ACCESS_NONE || !status->reason || !status->has_raw)
		text_format(text, sizeof(text), "no standard port counters are read; traffic %s",
			    counts_bytes(page, port) ? "comes from the driver's counters"
						     : "in bytes is not known");
	else
		text_format(text, sizeof(text), "%s, because %s",
			    status->access == ACCESS_MAD ? "by MAD" : "from sysfs",
			    status->reason->why);
	say(page, "counters", text);
	if (status->reason && status->reason->remedy)
		say(page, "fix", status->reason->remedy);
	text[0] = '\0';
	describe_bits(text, status, "traffic", 0, TRAFFIC_COUNT);
	describe_bits(text, status, "errors", PMA_SYMBOL_ERROR, PMA_XMIT_WAIT);
	say(page, "sizes", text);
}

static void print_finding(const struct page *page, const struct finding *finding)
{
	if (finding->severity == HEALTH_OK) {
		say(page, "note", finding->evidence);
	} else {
		print_tag(page, health_words[finding->severity], health_colours[finding->severity]);
		print_wrapped(page->out, INDENT, "%s [%s%s]", finding->evidence,
			      blame_names[finding->blame],
			      finding->is_judged ? "" : ", not judged");
	}
	say(page, "", finding->meaning);
	say(page, "fix", finding->fix);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument. */
#define for_each_finding(each, verdict)                        \
	for (const struct finding *each = (verdict)->findings; \
	     each && each < (verdict)->findings + (verdict)->count; (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A port that is there may have the name of one that has gone. */
static bool is_about(const struct finding *finding, const struct seen_port *port, const char *title)
{
	return finding->port == port && (port || strcmp(finding->subject.text, title) == 0);
}

static bool needs_paragraph(const struct page *page, const struct seen_port *port,
			    const char *title)
{
	for_each_finding(finding, page->verdict)
		if (is_about(finding, port, title) &&
		    (finding->severity != HEALTH_OK || page->is_verbose))
			return true;
	return port && page->is_verbose;
}

static void print_paragraph(const struct page *page, const struct seen_port *port,
			    const char *title, const struct adapter_facts *adapter)
{
	print_heading(page, title);
	if (port)
		print_link(page, port);
	if (adapter)
		print_adapter(page, adapter);
	if (port)
		print_cables(page, port);
	if (port && page->is_verbose)
		print_counter_source(page, port);
	for_each_finding(finding, page->verdict)
		if (is_about(finding, port, title) && (!finding->is_detail || page->is_verbose))
			print_finding(page, finding);
}

static bool is_first_of_subject(const struct page *page, const struct finding *finding)
{
	for (const struct finding *earlier = page->verdict->findings; earlier < finding; earlier++)
		if (is_about(earlier, NULL, finding->subject.text))
			return false;
	return true;
}

static void print_healthy_port(const struct page *page, const struct seen_port *port)
{
	const struct port_status *status = &port->status;
	char text[TEXT_SIZE];

	describe_link(text, status);
	add_fact(text, "", status->is_virtual_function ? "virtual" : "");
	add_fact(text, "",
		 status->kind == PORT_KIND_MANAGEMENT ? "NVSwitch"
		 : port_is_active(status)	      ? ""
						      : "unused");
	add_fact(text, "to ", port->is_peer_current ? port->peer : "");
	print_cell(page->out, -PORT_NAME_WIDTH, PLAIN, seen_port_title(port).text);
	fprintf(page->out, "  %s\n", text);
}

static void print_healthy_ports(const struct page *page)
{
	size_t printed = 0;

	for_each_port(port, page->evidence->inventory) {
		if (port->is_stuck || needs_paragraph(page, port, ""))
			continue;
		fputs(printed++ ? "" : "\n", page->out);
		print_healthy_port(page, port);
	}
}

static void print_other_notes(const struct page *page)
{
	size_t printed = 0;

	for_each_finding(finding, page->verdict) {
		bool is_of_node = strcmp(finding->subject.text, "node") == 0;

		if (finding->is_detail ||
		    needs_paragraph(page, finding->port, finding->subject.text))
			continue;
		fputs(printed++ ? "" : "\n", page->out);
		fputs("note  ", page->out);
		print_wrapped(page->out, strlen("note  "), "%s%s%s",
			      is_of_node ? "" : finding->subject.text, is_of_node ? "" : ": ",
			      finding->evidence);
	}
}

void print_diagnosis(FILE *out, const struct verdict *verdict, const struct evidence *evidence,
		     const struct command *command)
{
	const struct page page = { out, verdict, evidence, command->has_colour,
				   command->verbosity == VERBOSE };

	fputs("RDMA ", out);
	print_cell(out, 0, page.has_colour ? health_colours[verdict->health] : PLAIN,
		   health_words[verdict->health]);
	fprintf(out, " - %s\n", verdict->summary);
	if (!evidence || command->verbosity == QUIET)
		return;
	for_each_finding(finding, verdict)
		if (!finding->port && is_first_of_subject(&page, finding) &&
		    needs_paragraph(&page, NULL, finding->subject.text))
			print_paragraph(&page, NULL, finding->subject.text, finding->adapter);
	for_each_port(port, evidence->inventory)
		if (needs_paragraph(&page, port, ""))
			print_paragraph(&page, port, seen_port_title(port).text, &port->adapter);
	print_healthy_ports(&page);
	print_other_notes(&page);
}
