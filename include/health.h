/* SPDX-License-Identifier: MIT */
/* Judging a node: a table of checks turns what was read into findings, and those into a verdict. */
#pragma once

#include "collector.h"
#include "history.h"
#include "profile.h"

/* As the exit statuses of a monitoring plugin. For a finding, the first means a note. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN,
};
extern const char *const health_words[HEALTH_UNKNOWN + 1];

/* Higher is worse: a fault that is sure goes before one that cannot be checked. */
int health_rank(enum health health);
/* Whether a finding takes part in the verdict; @judged has a bit for each blame. */
bool health_is_judged(enum health severity, enum blame blame, unsigned int judged);

/* A log line, or an event. */
struct notice {
	enum severity severity;
	/* An event's, only for comparing; NULL for a log line. */
	const struct family *family;
	/* Of an event's device, and its port. */
	uint64_t registration;
	unsigned int port;
	char *text;
	/* Of an event's series, or NULL. */
	const struct cause *cause;
};

/* All that is known of the node. */
struct evidence {
	const struct options *options;
	const struct collector *collector;
	const struct profile *profile;
	const struct sample_store *store;
	struct inventory *inventory;
	const struct history *history;
	const struct state_file *state_file;
	const struct notice *notices;
	size_t notice_count;
};

struct finding {
	/* It stays the same from release to release. */
	const char *id;
	enum health severity;
	enum blame blame;
	/* A note that a healthy node may well have. */
	bool is_detail;
	/* Whether it takes part in the verdict. */
	bool is_judged;
	/* Earlier findings account for it, so the summary does not count it. */
	bool is_consequence;

	/* "node" if it is about no one thing. */
	struct subject_title subject;
	/* Either may be NULL. The second is also there for a port that has gone. */
	const struct seen_port *port;
	const struct adapter_facts *adapter;

	/* Each is one printable line. All but the first may be "". */
	char evidence[1024];
	char meaning[256];
	char fix[384];
};

struct verdict {
	enum health health;
	/* One line, to follow the status. */
	char summary[320];
	/* In the order of the checks. They point into the evidence. */
	struct finding *findings;
	size_t count;
	size_t capacity;
};

/*
 * Findings of the blames in @judged, a bit for each, decide the verdict; so do all that are
 * UNKNOWN. What it lacks memory for, allocation_failures() tells. The caller frees
 * @verdict->findings.
 */
void health_examine(struct verdict *verdict, const struct evidence *evidence, unsigned int judged);
#define ALL_BLAMES (~0U)

/*
 * After a reading, calls @visit for each name of the option Counter that no series has; with a
 * @store, also for one whose series that lacks.
 */
void counter_selection_review(const struct options *options, const struct sample_store *store,
			      void (*visit)(void *arg, const char *name), void *arg);
bool counter_was_read(struct matcher *name, const struct sample_store *store);

/* A port's module or cable. Any text may be "". */
struct cable {
	const char *vendor;
	const char *part;
	const char *serial;
	/* Of a bond. */
	const char *member;
};

/* Returns how many the group optics has told of. */
size_t list_cables(const struct evidence *evidence, const struct seen_port *port,
		   struct cable cables[MAX_BOND_MEMBERS]);

/* A profile that this node meets, with comments. Returns false if it has no port to expect. */
bool profile_print(FILE *out, const struct evidence *evidence);
