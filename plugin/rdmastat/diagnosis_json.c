/* SPDX-License-Identifier: MIT */
#include "diagnosis.h"

const char *const severity_names[] = { "note", "warning", "critical", "unknown" };

static void print_adapter(FILE *out, const struct adapter_facts *adapter)
{
	const char *const members[][2] = { { "pci_address", adapter->pci_address },
					   { "guid", adapter->guid },
					   { "board", adapter->board },
					   { "firmware", adapter->firmware } };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (members[i][1][0])
			json_print_member(out, members[i][0], members[i][1]);
}

static void print_cables(FILE *out, const struct evidence *evidence, const struct seen_port *port)
{
	struct cable cables[MAX_BOND_MEMBERS];
	size_t count = list_cables(evidence, port, cables);

	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",{" : "\"cables\":[{", out);
		if (cables[i].member[0])
			json_print_member(out, "member", cables[i].member);
		json_print_member(out, "vendor", cables[i].vendor);
		json_print_member(out, "part", cables[i].part);
		fputs("\"serial\":", out);
		json_print_string(out, cables[i].serial);
		fputc('}', out);
	}
	fputs(count ? "]," : "", out);
}

static void print_finding(FILE *out, const struct finding *finding, const struct evidence *evidence)
{
	fputc('{', out);
	json_print_member(out, "id", finding->id);
	json_print_member(out, "severity", severity_names[finding->severity]);
	json_print_member(out, "blame", blame_names[finding->blame]);
	json_print_member(out, "subject", finding->subject.text);
	json_print_member(out, "evidence", finding->evidence);
	json_print_member(out, "fix", finding->fix);
	if (finding->meaning[0])
		json_print_member(out, "meaning", finding->meaning);
	if (finding->adapter)
		print_adapter(out, finding->adapter);
	if (finding->port)
		print_cables(out, evidence, finding->port);
	if (finding->port && finding->port->peer[0])
		json_print_member(out, "peer", finding->port->peer);
	fprintf(out, "\"judged\":%s}", finding->is_judged ? "true" : "false");
}

void print_diagnosis_json(FILE *out, const struct verdict *verdict, const struct evidence *evidence)
{
	fputc('{', out);
	json_print_member(out, "status", health_words[verdict->health]);
	json_print_member(out, "summary", verdict->summary);
	fputs("\"findings\":[", out);
	for (size_t i = 0; i < verdict->count; i++) {
		fputs(i ? "," : "", out);
		print_finding(out, &verdict->findings[i], evidence);
	}
	fputs("]}\n", out);
}
