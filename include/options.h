/* SPDX-License-Identifier: MIT */
/* The options: the core's own, and those of each group in a table. */
#pragma once

#include "group.h"
#include "matcher.h"

enum virtual_functions {
	VF_TRAFFIC,
	VF_ALL,
	VF_NONE,
};

enum device_naming {
	NAME_BY_KERNEL,
	NAME_BY_PCI,
	NAME_BY_GUID,
	NAME_BY_NETDEV,
};

enum naming {
	NAMING_RDMA,
	NAMING_INFINIBAND,
	NAMING_BOTH,
};

struct job_pattern {
	char *kind;
	/* The first group is the job's id; without a group, the whole match. */
	regex_t regex;
};

/* An option, with the settings that it goes into. */
struct bound_option {
	const struct option_spec *spec;
	void *settings;
	bool was_given;
};

/* Read-only once a collector has them. */
struct options {
	struct group_table table;
	/* Every option: the core's, and then each group's. */
	struct bound_option *all;
	size_t count;
	void *group_settings[MAX_GROUPS];

	struct selection ports;
	struct selection counters;
	/* For a host that needs to know which ports are used, whatever that selects. */
	bool keeps_traffic;
	enum virtual_functions virtual_functions;
	enum device_naming device_naming;

	/* GROUP_BITs: all that are collected, and those that a Collect option named. */
	uint32_t groups;
	uint32_t groups_named;
	bool default_groups_replaced;
	/* 0 for the host's own interval. */
	uint64_t group_interval_ns[MAX_GROUPS];

	/* In the order given; they go before the built-in rules. */
	struct job_pattern *job_patterns;
	size_t job_pattern_count;

	/* Somebody waits for the first reading, so nothing is put off to spread the load. */
	bool reports_at_once;
	/* For a host that makes one report and ends, so that nothing is gained by waiting. */
	bool reports_once;
	/* And that from one reading, in which a total that starts from zero would only say 0. */
	bool reads_once;
	bool notify;
	enum naming naming;
	struct catalog *catalog;
	/* Absolute. */
	char *sysfs_root;
};

/* The defaults, or NULL with @error set. The table's groups must outlive them. */
struct options *options_new(const struct group_table *table, struct error *error);
void options_free(struct options *options);

/* Lists grow with each call; any other option keeps its last value. */
int options_set(struct options *options, const char *key, const char *const values[], size_t count,
		struct error *error);
bool options_were_given(const struct options *options, const char *key);

/* @group must be in the table. */
unsigned int options_group_position(const struct options *options, const struct group *group);
bool options_collect(const struct options *options, const struct group *group);
const void *options_settings(const struct options *options, const struct group *group);

/* As the Port option does, by either of the device's names. */
bool port_matches(const struct matcher *matcher, const struct device_name *device,
		  unsigned int port);
bool options_select_port(const struct options *options, const struct device_name *device,
			 unsigned int port);
bool options_select_metric(const struct options *options, struct metric metric);
/* As the Counter option does, by any of its names. */
bool metric_matches(struct matcher *matcher, struct metric metric);

/* For the functions that set options. */
struct number_range {
	double least;
	double most;
	/* The result is the number times this; with 1 it has to be whole. */
	uint64_t scale;
	const char *unit;
};
#define SECONDS_FROM(least) ((struct number_range){ least, 86400, NS_PER_SECOND, "seconds" })

int option_parse_number(const char *text, struct number_range range, uint64_t *result,
			struct error *error);
int option_parse_switch(const char *text, bool *result, struct error *error);
