/* SPDX-License-Identifier: MIT */
/* Pairs the switches' ports into links, runs the checks on each, and puts the worst first. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "link_checks.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

const char *const trouble_words[] = {
	[TROUBLE_EARLIER_ERRORS] = "with earlier errors",
	[TROUBLE_CONGESTED] = "congested",
	[TROUBLE_ERRING] = "erring",
	[TROUBLE_DEGRADED] = "degraded",
	[TROUBLE_SILENT] = "not answering",
	[TROUBLE_DOWN] = "down",
};

struct known_end {
	struct link_end end;
	const struct stored_subject *samples;
};

/* The switches by GUID, each before its ports. */
struct end_index {
	struct known_end *all;
	size_t count;
};

struct link_title link_title(const struct troubled_link *link)
{
	const struct link_end *near = &link->ends[0], *far = &link->ends[1];
	struct link_title title;

	if (!near->port)
		text_copy(title.text, sizeof(title.text), near->node);
	else if (!far->node)
		text_format(title.text, sizeof(title.text), "%s port %u <-> unknown", near->node,
			    near->port);
	else
		text_format(title.text, sizeof(title.text), "%s port %u <-> %s port %u", near->node,
			    near->port, far->node, far->port);
	text_make_printable(title.text);
	return title;
}

static int compare_ends(const void *first, const void *second)
{
	const struct link_end *a = first, *b = second;
	int order = strcmp(a->guid, b->guid);

	return order ? order : COMPARE(a->port, b->port);
}

static struct end_index index_ends(const struct sample_store *store)
{
	struct end_index index = { allocate((store->count + 1) * sizeof(*index.all)), 0 };

	if (!index.all)
		return index;
	for_each_subject(stored, store) {
		const struct subject *subject = &stored->subject;

		/* A switch that was renamed between the readings is also held under its old name.
		 */
		if (subject->node_guid && (fresh_series(stored, FABRIC_SWITCH_SILENT) ||
					   fresh_series(stored, FABRIC_LINK) ||
					   fresh_series(stored, FABRIC_PEER_SILENT) ||
					   fresh_series(stored, FABRIC_ERRORS)))
			index.all[index.count++] = (struct known_end){
				{ subject->node_name, subject->node_guid, subject->port }, stored
			};
	}
	qsort(index.all, index.count, sizeof(*index.all), compare_ends);
	return index;
}

static struct link_end far_end_of(const struct stored_subject *samples)
{
	for_each_series(series, samples) {
		const struct label_values *labels = series->metric.labels;

		if (series->origin == &fabric_families[FABRIC_LINK] && series->fresh)
			return (struct link_end){
				labels->values[LINK_PEER_NODE], labels->values[LINK_PEER_GUID],
				(unsigned int)strtoul(labels->values[LINK_PEER_PORT], NULL, 10)
			};
	}
	return (struct link_end){ 0 };
}

/* Below 0 if the first is worse. Hardware goes first, as its faults may cause the others. */
static int compare_findings(const void *first, const void *second)
{
	const struct link_finding *a = first, *b = second;
	const int orders[] = {
		COMPARE(a->is_judged, b->is_judged),
		COMPARE(health_rank(a->severity), health_rank(b->severity)),
		COMPARE(b->is_detail, a->is_detail),
		COMPARE(a->blame == BLAME_HARDWARE, b->blame == BLAME_HARDWARE),
		COMPARE(a->trouble, b->trouble),
		COMPARE(a->weight, b->weight),
		COMPARE(b->end, a->end),
	};

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (orders[i])
			return -orders[i];
	return strcmp(a->evidence, b->evidence);
}

static int compare_links(const void *first, const void *second)
{
	const struct troubled_link *a = first, *b = second;
	int order = compare_findings(a->findings, b->findings);

	return order ? order : compare_ends(a->ends, b->ends);
}

static void run_checks(struct link_exam *exam)
{
	exam->count = 0;
	for (exam->check = link_checks; exam->check->id; exam->check++) {
		size_t before = exam->count;

		for (exam->end = 0; exam->end < 2; exam->end++) {
			const struct stored_subject *samples = exam->samples[exam->end];

			if (samples && samples->subject.scope == exam->check->scope &&
			    !(exam->check->is_shared && exam->count > before))
				exam->check->run(exam, samples);
		}
	}
}

static void keep(struct fabric_verdict *verdict, struct troubled_link link,
		 const struct link_exam *exam, unsigned int judged)
{
	struct troubled_link *links = array_reserve(verdict->links, &verdict->capacity,
						    verdict->count + 1, sizeof(*links));

	if (!links)
		return;
	verdict->links = links;
	link.findings = allocate(exam->count * sizeof(*link.findings));
	if (!link.findings)
		return;
	for (; link.count < exam->count; link.count++) {
		struct link_finding *finding = &link.findings[link.count];

		*finding = exam->findings[link.count];
		finding->is_judged = health_is_judged(finding->severity, finding->blame, judged);
	}
	qsort(link.findings, link.count, sizeof(*link.findings), compare_findings);
	links[verdict->count++] = link;
}

static unsigned int count_unread_ports(const struct end_index *index, size_t position)
{
	unsigned int unread = 0;

	while (++position < index->count && index->all[position].end.port)
		unread += !fresh_series(index->all[position].samples, FABRIC_ERRORS);
	return unread;
}

static void examine_all(struct fabric_verdict *verdict, const struct end_index *index,
			struct link_exam *exam, unsigned int judged)
{
	for (size_t i = 0; i < index->count; i++) {
		const struct known_end *near = &index->all[i], *far = NULL;
		struct troubled_link link = { .ends = { near->end, far_end_of(near->samples) } };

		if (link.ends[1].guid)
			far = bsearch(&link.ends[1], index->all, index->count, sizeof(*far),
				      compare_ends);
		if (far && far < near)
			continue;
		verdict->switch_count += !near->end.port;
		verdict->link_count += !!near->end.port;
		exam->samples[0] = near->samples;
		exam->samples[1] = far && far != near ? far->samples : NULL;
		exam->unread_ports = near->end.port ? 0 : count_unread_ports(index, i);
		run_checks(exam);
		if (exam->count)
			keep(verdict, link, exam, judged);
	}
}

/* Each link counts once, by its worst finding. */
static void list_troubles(char *text, size_t size, const struct fabric_verdict *verdict,
			  bool are_judged)
{
	size_t counts[TROUBLE_COUNT] = { 0 };

	for (size_t i = 0; i < verdict->count; i++) {
		const struct link_finding *worst = verdict->links[i].findings;

		counts[worst->trouble] += worst->is_judged == are_judged && !worst->is_detail;
	}
	text[0] = '\0';
	for (size_t trouble = TROUBLE_COUNT; trouble--;) {
		char item[64];

		text_format(item, sizeof(item), "%zu %s", counts[trouble], trouble_words[trouble]);
		if (counts[trouble])
			text_list_add(text, size, item);
	}
}

static void summarise(struct fabric_verdict *verdict)
{
	bool is_troubled = verdict->count && verdict->links[0].findings->is_judged;
	char troubles[160], extent[96];

	list_troubles(troubles, sizeof(troubles), verdict, is_troubled);
	text_format(extent, sizeof(extent), "%" PRIu64 " link%s on %" PRIu64 " switch%s",
		    verdict->link_count, verdict->link_count == 1 ? "" : "s", verdict->switch_count,
		    verdict->switch_count == 1 ? "" : "es");
	verdict->health = is_troubled ? verdict->links[0].findings->severity : HEALTH_OK;
	if (is_troubled)
		text_format(verdict->summary, sizeof(verdict->summary), "%s; worst: %s (%s)",
			    troubles, link_title(verdict->links).text, extent);
	else
		text_format(verdict->summary, sizeof(verdict->summary), "%s%s%s", extent,
			    troubles[0] ? "; notes: " : "", troubles);
	text_make_printable(verdict->summary);
}

void fabric_examine(struct fabric_verdict *verdict, const struct sample_store *store,
		    const struct options *options, const struct profile *profile,
		    unsigned int judged)
{
	struct link_exam *exam = allocate(sizeof(*exam));
	struct end_index index = index_ends(store);

	*verdict = (struct fabric_verdict){ 0 };
	if (exam) {
		exam->options = options;
		exam->profile = profile;
		examine_all(verdict, &index, exam, judged);
	}
	if (verdict->count)
		qsort(verdict->links, verdict->count, sizeof(*verdict->links), compare_links);
	summarise(verdict);
	free(index.all);
	free(exam);
}

void fabric_verdict_release(struct fabric_verdict *verdict)
{
	while (verdict->count)
		free(verdict->links[--verdict->count].findings);
	free(verdict->links);
}
