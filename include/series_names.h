/* SPDX-License-Identifier: MIT */
/* What each format calls a series. Users' queries depend on all of it. */
#pragma once

#include "group.h"

/* Flat names: collectd's, and so Graphite's. The rest are metric_type_names and metric_flat(). */

/* collectd's plugin instance: "mlx5_0-port1", "job-slurm-123", "host-rds", "fabric-leaf1-port7". */
void flat_instance(char instance[FLAT_NAME_SIZE], const struct subject *subject);
/* The same, and after it the member of a bond if @metric is about one: "mlx5_bond_0-port1-eth2". */
void flat_instance_of(char instance[FLAT_NAME_SIZE], const struct subject *subject,
		      struct metric metric);

/* The names of collectd's own infiniband plugin, whose values are raw and have its quirks. */

struct stock_gauge {
	const char *type;
	enum port_attribute attribute;
	uint64_t divisor;
	const char *help;
};

/* In a pair of data sources: there is no second, or this one is always 0. */
#define STOCK_NONE (-1)
#define STOCK_ZERO (-2)

struct stock_counter {
	const char *type;
	const char *instance;
	/* A pma_field_id for each data source. */
	int fields[2];
	/* 4 for data on every adapter, although Omni-Path's unit is 8 bytes. */
	uint64_t scale;
};

/* Both end with a row that has no type. */
extern const struct stock_gauge stock_gauges[];
extern const struct stock_counter stock_counters[];

/* Labelled names: JSON's, InfluxDB's and Prometheus's. */

/* "port", "driver", "device", "job" and so on: names are unique within a scope and subject. */
const char *labelled_scope(const struct group *group, const struct family *family);
/* "bytes", "packets" and so on, or "" for plain events, objects and codes. */
const char *labelled_unit(const struct family *family);

struct labels {
	struct {
		const char *key;
		const char *value;
	} pairs[3 + MAX_LABELS + 1];
	size_t count;
	char port[12];
};

/* Those that are not empty, in the order of their keys. They point into @subject and @labels. */
void labels_of_subject(struct labels *labels, const struct subject *subject);
/* Adds those of the metric for which @name, one of its family's, has no blank. */
void labels_add_unnamed(struct labels *labels, struct metric metric, const char *name);

struct prometheus_name {
	/* Every character of a name may gain an underscore. */
	char family[2 * COUNTER_NAME_SIZE + 96];
	/* Those beyond the subject's. They point into the metric. */
	struct labels labels;
	/* What takes the value to the base unit that Prometheus expects. */
	uint64_t divisor;
	const char *help;
};

/*
 * Depends on nothing else on the host, so a name never changes as devices come and go. Where
 * @metric has no values for its family's labels, their blanks stand in.
 */
void prometheus_name_fill(struct prometheus_name *name, const struct group *group,
			  struct metric metric);

struct subject_title {
	char text[FLAT_NAME_SIZE];
};

/* For people, and printable: "mlx5_0:1", "job slurm 123", "host-rds", "leaf1 port 7". */
struct subject_title subject_title(const struct subject *subject);
