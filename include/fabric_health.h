/* SPDX-License-Identifier: MIT */
/* Judging a fabric by the samples of its switches: what is wrong with which link. */
#pragma once

#include "health.h"

/* The texts are the store's. */
struct link_end {
	/* NULL if it is not known. */
	const char *node;
	const char *guid;
	/* 0 for a switch as a whole. */
	unsigned int port;
};

/* From the mildest to the worst, where severities are equal. */
enum trouble {
	TROUBLE_EARLIER_ERRORS,
	TROUBLE_CONGESTED,
	TROUBLE_ERRING,
	TROUBLE_DEGRADED,
	TROUBLE_SILENT,
	TROUBLE_DOWN,
	TROUBLE_COUNT,
};
extern const char *const trouble_words[TROUBLE_COUNT];

struct link_finding {
	/* It stays the same from release to release. */
	const char *id;
	enum trouble trouble;
	enum health severity;
	enum blame blame;
	/* How bad it is, among findings of the same trouble. */
	double weight;
	/* A note that a healthy link may well have. */
	bool is_detail;
	bool is_judged;
	/* Which of the link's ends shows it. */
	unsigned int end;
	/* Each is one printable line. The second may be "". */
	char evidence[512];
	char fix[192];
};

/* A link, or a switch, that has findings. */
struct troubled_link {
	struct link_end ends[2];
	/* Its own, and worst first. */
	struct link_finding *findings;
	size_t count;
};

struct fabric_verdict {
	enum health health;
	char summary[512];
	uint64_t switch_count;
	uint64_t link_count;
	/* Worst first. */
	struct troubled_link *links;
	size_t count;
	size_t capacity;
};

struct link_title {
	char text[400];
};

/* "leaf12 port 7 <-> node031 mlx5_0 port 1", printable. */
struct link_title link_title(const struct troubled_link *link);

/* As health_examine(), for a store with one or two readings of the group fabric. */
void fabric_examine(struct fabric_verdict *verdict, const struct sample_store *store,
		    const struct options *options, const struct profile *profile,
		    unsigned int judged);
void fabric_verdict_release(struct fabric_verdict *verdict);
