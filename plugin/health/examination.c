/* SPDX-License-Identifier: MIT */
/* Running the checks, and weighing what they find. */
#include "checks.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Slurm shows a reason in one column, so only so many others are named. */
#define MAX_NAMED_SUBJECTS 8
#define MAX_SUMMARY_EVIDENCE 170

const char *const health_words[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };

struct finding *find(struct examination *exam, enum health severity, const struct seen_port *port,
		     const char *format, ...)
{
	struct verdict *verdict = exam->verdict;
	/* One more is always in reserve, to be written to when memory runs out. */
	struct finding *finding = array_reserve(verdict->findings, &verdict->capacity,
						verdict->count + 2, sizeof(*finding));
	va_list arguments;

	if (finding)
		verdict->findings = finding;
	finding = &verdict->findings[finding ? verdict->count++ : verdict->count];
	*finding = (struct finding){ .id = exam->check->id,
				     .severity = severity,
				     .blame = exam->check->blame,
				     .is_detail = severity == HEALTH_OK,
				     .subject = port ? seen_port_title(port)
						     : (struct subject_title){ "node" },
				     .port = port,
				     .adapter = port ? &port->adapter : NULL };
	va_start(arguments, format);
	vsnprintf(finding->evidence, sizeof(finding->evidence), format, arguments);
	va_end(arguments);
	text_make_printable(finding->evidence);
	return finding;
}

struct finding *find_in_notice(struct examination *exam, enum health severity,
			       const struct notice *notice)
{
	size_t length = strcspn(notice->text, " ");
	struct subject_title title = { "" };
	const struct seen_port *about = NULL;
	struct finding *finding;

	if (length < 2 || length > sizeof(title.text) || notice->text[length - 1] != ':' ||
	    !notice->text[length])
		return find(exam, severity, NULL, "%s", notice->text);
	text_copy(title.text, length, notice->text);
	for_each_port(port, exam->evidence->inventory)
		if (strcmp(seen_port_title(port).text, title.text) == 0)
			about = port;
	finding = find(exam, severity, about, "%s", notice->text + length + 1);
	finding->subject = title;
	return finding;
}

void advise(struct finding *finding, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->fix, sizeof(finding->fix), format, arguments);
	va_end(arguments);
	text_make_printable(finding->fix);
}

void add_evidence(struct finding *finding, const char *format, ...)
{
	size_t used = strlen(finding->evidence);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(finding->evidence + used, sizeof(finding->evidence) - used, format, arguments);
	va_end(arguments);
	text_make_printable(finding->evidence);
}

bool port_is_required(const struct examination *exam, const struct seen_port *port)
{
	const struct options *options = exam->evidence->options;

	for (size_t i = 0; !options->ports.inverted && i < options->ports.count; i++)
		if (!options->ports.matchers[i].is_regex &&
		    port_matches(&options->ports.matchers[i], &port->device, port->number))
			return true;
	return port->is_expected || seen_port_expected_rate(port, options);
}

static bool has_physical_port(const struct inventory *inventory)
{
	for_each_port(port, inventory)
		if (port->status.kind != PORT_KIND_MANAGEMENT && !seen_port_is_virtual(port))
			return true;
	return false;
}

bool port_matters(const struct examination *exam, const struct seen_port *port)
{
	const struct port_status *status = &port->status;

	if (port_is_active(status) || port_is_required(exam, port))
		return true;
	/* The software that manages NVSwitches judges those; and a profile says all that is needed.
	 */
	if (status->kind == PORT_KIND_MANAGEMENT || exam->evidence->profile->port_count)
		return false;
	/* A virtual function keeps its counts when a container gives it back. */
	if (seen_port_is_virtual(port))
		return exam->active_ports == 0 && !has_physical_port(exam->evidence->inventory);
	return exam->active_ports == 0 || port->was_used ||
	       status->attributes[ATTRIBUTE_STATE] > PORT_DOWN;
}

static void note_missing_port(void *arg, const struct shortfall *shortfall)
{
	struct examination *exam = arg;

	exam->lacks_expected_port |=
		shortfall->kind == SHORTFALL_ABSENT || shortfall->kind == SHORTFALL_NOT_ACTIVE;
}

/* A virtual function's link can be forced up on an adapter that has none. */
static size_t count_active_ports(const struct inventory *inventory)
{
	size_t active[2] = { 0 };

	for_each_port(port, inventory) {
		if (port->status.kind == PORT_KIND_MANAGEMENT)
			continue;
		active[seen_port_is_virtual(port)] += port_is_active(&port->status);
	}
	return active[!has_physical_port(inventory)];
}

static void pass_shortfall(void *arg, const struct shortfall *shortfall)
{
	struct examination *exam = arg;

	exam->check->of_shortfall(exam, shortfall);
}

static void run_check(struct examination *exam)
{
	const struct evidence *evidence = exam->evidence;
	const struct check *check = exam->check;

	if (check->of_node)
		check->of_node(exam);
	for_each_counter(counter, exam) if (check->of_counter) check->of_counter(exam, counter);
	if (check->of_shortfall && exam->are_devices_listed)
		expectations_compare(evidence->profile, evidence->inventory, pass_shortfall, exam);
	for (size_t i = 0; check->of_notice && i < evidence->notice_count; i++)
		check->of_notice(exam, &evidence->notices[i]);
	for_each_port(port, evidence->inventory)
		if (check->of_port && !port->is_stuck)
			check->of_port(exam, port);
}

int health_rank(enum health health)
{
	static const int ranks[] = {
		[HEALTH_WARNING] = 1, [HEALTH_UNKNOWN] = 2, [HEALTH_CRITICAL] = 3
	};

	return ranks[health];
}

bool health_is_judged(enum health severity, enum blame blame, unsigned int judged)
{
	return severity == HEALTH_UNKNOWN || (severity != HEALTH_OK && judged & 1U << blame);
}

/* Hardware's fault goes before any other. */
static int rank_of(const struct finding *finding)
{
	return finding->is_judged
		       ? 2 * health_rank(finding->severity) + (finding->blame == BLAME_HARDWARE)
		       : 0;
}

/* Among the others in a summary, "node" would tell nothing. */
static const char *short_name(const struct finding *finding)
{
	return strcmp(finding->subject.text, "node") == 0 ? finding->id : finding->subject.text;
}

static bool is_among_others(const struct finding *finding, const struct finding *worst)
{
	return finding->is_judged && finding != worst && !finding->is_consequence;
}

static bool is_new_subject(const struct verdict *verdict, const struct finding *worst,
			   const struct finding *finding)
{
	for (const struct finding *earlier = verdict->findings; earlier < finding; earlier++)
		if (is_among_others(earlier, worst) &&
		    strcmp(short_name(earlier), short_name(finding)) == 0)
			return false;
	return true;
}

static void summarise_trouble(struct verdict *verdict, const struct finding *worst)
{
	bool is_of_node = strcmp(worst->subject.text, "node") == 0;
	size_t others = 0, subjects = 0, used;
	char names[100] = "";

	for (const struct finding *finding = verdict->findings;
	     finding < verdict->findings + verdict->count; finding++) {
		if (!is_among_others(finding, worst))
			continue;
		others++;
		if (!is_new_subject(verdict, worst, finding) || text_ends_with(names, "..."))
			continue;
		if (subjects++ < MAX_NAMED_SUBJECTS &&
		    strlen(names) + strlen(short_name(finding)) + sizeof(", , ...") < sizeof(names))
			text_list_add(names, sizeof(names), short_name(finding));
		else
			text_list_add(names, sizeof(names), "...");
	}
	if (!text_format(verdict->summary, MAX_SUMMARY_EVIDENCE, "%s%s%s",
			 is_of_node ? "" : worst->subject.text, is_of_node ? "" : ": ",
			 worst->evidence))
		text_copy(verdict->summary + MAX_SUMMARY_EVIDENCE - 1, sizeof("..."), "...");
	used = strlen(verdict->summary);
	if (others)
		text_format(verdict->summary + used, sizeof(verdict->summary) - used,
			    " (and %zu more: %s)", others, names);
}

static void summarise_health(struct verdict *verdict, const struct inventory *inventory)
{
	size_t ports = 0, active = 0, unjudged = 0, used;

	for_each_port(port, inventory) {
		if (port->status.kind == PORT_KIND_MANAGEMENT)
			continue;
		ports++;
		active += port_is_active(&port->status);
	}
	for (size_t i = 0; i < verdict->count; i++)
		unjudged += verdict->findings[i].severity != HEALTH_OK;
	text_format(verdict->summary, sizeof(verdict->summary), "%zu of %zu port%s active", active,
		    ports, ports == 1 ? "" : "s");
	used = strlen(verdict->summary);
	if (unjudged)
		text_format(verdict->summary + used, sizeof(verdict->summary) - used,
			    " (%zu finding%s not judged)", unjudged, unjudged == 1 ? "" : "s");
}

static void weigh(struct verdict *verdict, const struct inventory *inventory, unsigned int judged)
{
	const struct finding *worst = NULL;

	for (struct finding *finding = verdict->findings;
	     finding < verdict->findings + verdict->count; finding++) {
		finding->is_judged = health_is_judged(finding->severity, finding->blame, judged);
		if (finding->is_judged && (!worst || rank_of(finding) > rank_of(worst)))
			worst = finding;
	}
	verdict->health = worst ? worst->severity : HEALTH_OK;
	if (worst)
		summarise_trouble(verdict, worst);
	else
		summarise_health(verdict, inventory);
	text_make_printable(verdict->summary);
}

void health_examine(struct verdict *verdict, const struct evidence *evidence, unsigned int judged)
{
	struct examination exam = { .evidence = evidence,
				    .verdict = verdict,
				    .active_ports = count_active_ports(evidence->inventory) };
	uint64_t devices;

	*verdict = (struct verdict){ HEALTH_UNKNOWN, "out of memory", NULL, 0, 0 };
	verdict->findings = array_reserve(NULL, &verdict->capacity, 1, sizeof(*verdict->findings));
	if (!verdict->findings)
		return;
	exam.are_devices_listed = store_count_devices(evidence->store, &devices);
	expectations_compare(evidence->profile, evidence->inventory, note_missing_port, &exam);
	list_counters(&exam);
	for (exam.check = checks; exam.check->id; exam.check++)
		run_check(&exam);
	free(exam.counters);
	weigh(verdict, evidence->inventory, judged);
}
