/* SPDX-License-Identifier: MIT */
/* What can be measured, apart from any value or any host's way of naming it. */
#pragma once

#include "base.h"

#define MAX_LABELS 4
/* A family's label keys, as in: .labels = LABELS("class", "method") */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* The member of a bond that a port's sample is about, or "". No name has a blank for this label. */
#define MEMBER_LABEL "member"

/* Whom a sample is about. */
enum scope {
	SCOPE_PORT,
	SCOPE_DEVICE,
	SCOPE_JOB,
	SCOPE_HOST,
	/* A switch of the fabric, and one of its ports. */
	SCOPE_SWITCH,
	SCOPE_SWITCH_PORT,
};

/* Named as collectd's stock types. Counters come first, and then gauges. */
enum metric_type {
	TYPE_TOTAL_BYTES,
	TYPE_PACKETS,
	TYPE_ERRORS,
	TYPE_DERIVE,
	TYPE_GAUGE,
	TYPE_COUNT,
	TYPE_BYTES,
	/* A fact that is text: a gauge of 1, with the text in its labels. */
	TYPE_INFO,
};
extern const char *const metric_type_names[TYPE_INFO + 1];

static inline bool metric_type_is_counter(enum metric_type type)
{
	return type < TYPE_GAUGE;
}

enum unit {
	/* Events, objects, codes and flags. */
	UNIT_NONE,
	UNIT_BYTES,
	UNIT_PACKETS,
	UNIT_BITS_PER_SECOND,
	UNIT_MICROSECONDS,
	UNIT_GIGATRANSFERS_PER_SECOND,
	UNIT_CELSIUS,
	UNIT_VOLTS,
	UNIT_MILLIAMPERES,
	UNIT_MILLIWATTS,
};

/* What a rise means. */
enum role {
	ROLE_NONE,
	ROLE_TRAFFIC,
	ROLE_CONGESTION,
	/* Work was cancelled, as it is at every disconnect. */
	ROLE_FLUSH,
	ROLE_FAULT,
};
extern const char *const role_names[ROLE_FAULT + 1];

/* Whose trouble a rise is. */
enum blame {
	/* An application's, or that of the network beyond this node. */
	BLAME_TRAFFIC,
	/* This node's adapter, bus, cable or set-up. */
	BLAME_HARDWARE,
	/* Ours: something cannot be read. */
	BLAME_MONITOR,
};
extern const char *const blame_names[BLAME_MONITOR + 1];

/* What is usually behind an error. */
struct cause {
	/* Its name in a few words; one or two sentences; and what to do, as doctor says it. */
	const char *words;
	const char *meaning;
	const char *fix;
};

/*
 * Constant in its group, or made from the catalog. Each of its names may have blanks for its
 * labels, as in "mad_tx_{class}_{method}". A format shows as labels those that its name leaves out.
 */
struct family {
	/* A counter's is as the kernel spells it, so any bytes at all: "RNR sent". */
	const char *name;
	/* One sentence, or "". */
	const char *help;
	enum scope scope;
	enum metric_type type;
	/* Either may be left out where the type implies it; see family_unit() and family_role(). */
	enum unit unit;
	enum role role;
	enum blame blame;
	/* Its values are doubles. For gauges only. */
	bool is_real;
	/* collectd is told by a notification instead. */
	bool skips_collectd;
	/* It counts again what ports or devices count, and they are the ones to be judged by it. */
	bool repeats_devices;

	/* NULL, or at most MAX_LABELS keys and then NULL. */
	const char *const *labels;
	/* Whether the labels can have these values together; NULL if they are any text. */
	bool (*has_values)(const char *const values[]);
	/* Optional: the cause of the member that has these values. It is constant. */
	const struct cause *(*cause_of)(const char *const values[]);

	/* collectd's type instance, if it is not the name: with a blank for each label but the
	 * member. */
	const char *flat;
	/* Where Prometheus's conventions forbid the name: what follows "rdma_<scope>_", and help.
	 */
	const char *prometheus_name;
	const char *prometheus_help;
	/* Another name that the Counter option takes, or NULL. */
	const char *alias;
	/* What the catalog says, for a counter that the kernel names; or NULL. */
	const struct counter_info *info;
};

enum unit family_unit(const struct family *family);
enum role family_role(const struct family *family);
size_t family_label_count(const struct family *family);
bool family_has_label(const struct family *family, const char *key);

static inline const char *family_flat(const struct family *family)
{
	return family->flat ? family->flat : family->name;
}

/* Values for a family's labels, and its names with those filled in. */
struct label_values {
	const char *values[MAX_LABELS];
	const char *name;
	/* Only [A-Za-z0-9_], and unique within its subject and type. */
	const char *flat;
	/* The value of MEMBER_LABEL; NULL if there is none, or that is empty. */
	const char *member;
};

/* One member of a family. */
struct metric {
	const struct family *family;
	/* NULL if the family has no labels. */
	const struct label_values *labels;
};

static inline const char *metric_name(struct metric metric)
{
	return metric.labels ? metric.labels->name : metric.family->name;
}

static inline const char *metric_flat(struct metric metric)
{
	return metric.labels ? metric.labels->flat : family_flat(metric.family);
}

/* NULL if its family knows none. */
static inline const struct cause *metric_cause(struct metric metric)
{
	return metric.labels && metric.family->cause_of
		       ? metric.family->cause_of(metric.labels->values)
		       : NULL;
}

/* The member of a bond that it is about, or "". */
static inline const char *metric_member(struct metric metric)
{
	return metric.labels && metric.labels->member ? metric.labels->member : "";
}

/*
 * One block, for free(); NULL without memory. Its flat name has room for a hash, should the owner
 * have to keep it apart from another.
 */
struct label_values *label_values_new(const struct family *family, const char *const values[]);

/* The family says which. */
union value {
	uint64_t integer;
	double real;
};
