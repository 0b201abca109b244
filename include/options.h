/* SPDX-License-Identifier: MIT */
/* The options, and the one table from which every host takes them. */
#pragma once

#include "catalog.h"
#include "matcher.h"

enum virtual_functions {
	VF_TRAFFIC,
	VF_ALL,
	VF_NONE,
};

enum source_choice {
	CHOOSE_AUTO,
	CHOOSE_MAD,
	CHOOSE_SYSFS,
};

enum naming {
	NAMING_RDMA,
	NAMING_INFINIBAND,
	NAMING_BOTH,
};

struct expected_rate {
	struct matcher port;
	uint64_t bits_per_second;
};

struct job_pattern {
	char *kind;
	/* The first group is the job's id; without a group, the whole match. */
	regex_t regex;
};

/* Read-only once a collector has them. */
struct options {
	struct selection ports;
	struct selection counters;
	enum virtual_functions virtual_functions;

	/* GROUP_BITs: all that are collected, and those that a Collect option named. */
	unsigned int groups;
	unsigned int groups_named;
	bool default_groups_replaced;
	/* 0 for the host's own interval. */
	uint64_t group_interval_ns[GROUP_COUNT];

	enum source_choice source;
	struct expected_rate *expected_rates;
	size_t expected_rate_count;
	struct selection optional_counters;

	unsigned int max_jobs;
	uint64_t job_min_age_ns;
	/* In the order given; they go before the built-in rules. */
	struct job_pattern *job_patterns;
	size_t job_pattern_count;

	bool clear_saturating;
	bool notify;
	enum naming naming;
	struct catalog *catalog;
	/* Absolute. */
	char *sysfs_root;
};

struct option_spec {
	/* "PortCounterSource" in collectd.conf, "port-counter-source" on a command line. */
	const char *key;
	const char *flag;
	/* The values for usage text, and one sentence. */
	const char *arguments;
	const char *help;
	/* How many values it takes; 0 for a list of one or more. */
	size_t arity;
	/* Takes true or false, and means true with no value. */
	bool is_switch;
	/* Called once with all the values, or once for each of a list. */
	int (*set)(struct options *options, const char *const values[], struct error *error);
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

/* The defaults, or NULL with @error set. */
struct options *options_new(struct error *error);
void options_free(struct options *options);

/* Lists grow with each call; any other option keeps its last value. */
int options_set(struct options *options, const char *key, const char *const values[], size_t count,
		struct error *error);

bool options_select_port(const struct options *options, const char *device, unsigned int port);
/* @alias is another name that the Counter option may know it by, or NULL. */
bool options_select_metric(const struct options *options, const struct metric *metric,
			   const char *alias);
/* Bits per second, or 0 if no ExpectRate matches. */
uint64_t options_expected_rate(const struct options *options, const char *device,
			       unsigned int port);
