/* SPDX-License-Identifier: MIT */
#include "naming.h"

#include <ctype.h>
#include <string.h>

/* Fixed metrics whose own names or units Prometheus's conventions forbid. */
static const struct {
	const char *name;
	uint64_t divisor;
	const char *help;
} conventional[FIXED_METRIC_COUNT] = {
	[METRIC_COUNTER_SOURCE] = { "rdma_port_source", 1, NULL },
	[METRIC_LINK_RATE] = { "rdma_port_link_rate_bytes_per_second", 8,
			       "The link's rate in bytes per second." },
	[METRIC_CYCLE_MICROSECONDS] = { "rdma_self_cycle_seconds", 1000000, NULL },
};

static void add_label(struct labels *labels, const char *key, const char *value)
{
	if (!value[0])
		return;
	labels->pairs[labels->count].key = key;
	labels->pairs[labels->count++].value = value;
}

void labels_fill(struct labels *labels, const struct subject *subject)
{
	labels->count = 0;
	/* Not "job": Prometheus sets that itself, and would rename ours to exported_job. */
	if (subject->kind == SUBJECT_JOB) {
		add_label(labels, "job_id", subject->job_id);
		add_label(labels, "job_kind", subject->job_kind);
	} else if (subject->kind != SUBJECT_HOST) {
		add_label(labels, "device", subject->device);
	}
	if (subject->kind == SUBJECT_PORT) {
		text_format(labels->port, sizeof(labels->port), "%u", subject->port);
		add_label(labels, "netdev", subject->netdev);
		add_label(labels, "port", labels->port);
	}
}

const char *scope_of(enum subject_kind kind, enum group group)
{
	if (group == GROUP_SELF)
		return "self";
	if (group == GROUP_JOBS)
		return "job";
	/* Apart from the ports' counters, so that a sum over a name counts nothing twice. */
	if (group == GROUP_DRIVER && kind == SUBJECT_DEVICE)
		return "device";
	return group_names[group];
}

static bool is_in_bytes(enum metric_type type)
{
	return type == TYPE_TOTAL_BYTES || type == TYPE_BYTES;
}

const char *unit_of(const struct series *series)
{
	if (series->fixed == METRIC_LINK_RATE)
		return "bits/s";
	if (series->fixed == METRIC_CYCLE_MICROSECONDS)
		return "microseconds";
	if (is_in_bytes(series->metric.type))
		return "bytes";
	return series->metric.type == TYPE_PACKETS ? "packets" : "";
}

const char *saturation_subject(const char *name)
{
	static const char prefix[] = "saturated_";

	if (strncmp(name, prefix, strlen(prefix)) != 0 || !pma_is_field_name(name + strlen(prefix)))
		return NULL;
	return name + strlen(prefix);
}

/* ip4InOctets is ip4_in_octets, RxECNMrkd is rx_ecn_mrkd, and "RNR sent" is rnr_sent. */
static void append_snake_case(char *out, size_t size, const char *name)
{
	size_t used = strlen(out);

	for (const uint8_t *c = (const uint8_t *)name; *c && used + 2 < size; c++) {
		bool starts_word = isupper(*c) && c > (const uint8_t *)name &&
				   (!isupper(c[-1]) || (islower(c[1]) && islower(c[2])));

		if ((starts_word || !isalnum(*c)) && out[used - 1] != '_')
			out[used++] = '_';
		if (isalnum(*c))
			out[used++] = (char)tolower(*c);
	}
	out[used - (out[used - 1] == '_')] = '\0';
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void append(struct family *family, const char *suffix)
{
	size_t used = strlen(family->name);

	text_copy(family->name + used, sizeof(family->name) - used, suffix);
}

/* The core starts some groups' names with their scope, and so does the kernel for most of a PMA's.
 */
static const char *without_scope(const struct metric *metric, const char *scope)
{
	size_t length = strlen(scope);
	/* Elsewhere the kernel may have both x and scope_x. */
	bool is_ours = metric->group != GROUP_DRIVER && metric->group != GROUP_RESOURCES &&
		       metric->group != GROUP_RDS;

	if (is_ours && strncmp(metric->name, scope, length) == 0 && metric->name[length] == '_')
		return metric->name + length + 1;
	return metric->name;
}

static void derive_name(struct family *family, const struct metric *metric, const char *scope)
{
	static const char *const reserved[] = { "_total", "_count", "_sum", "_bucket" };
	const char *name = without_scope(metric, scope);
	bool is_counter = metric_type_is_counter(metric->type);
	size_t start;

	text_format(family->name, sizeof(family->name), "rdma_%s_", scope);
	start = strlen(family->name);
	append_snake_case(family->name, sizeof(family->name) - 32, name);
	if (is_in_bytes(metric->type) && !ends_with(family->name, "_bytes") &&
	    !strstr(family->name, "_bytes_"))
		append(family, "_bytes");
	/* So a gauge never shares a family with a counter either. */
	for (size_t i = 0; !is_counter && i < ARRAY_SIZE(reserved); i++)
		if (ends_with(family->name, reserved[i]))
			append(family, "_value");
	if (strlen(family->name) < start || strcmp(family->name + start, name) != 0)
		family->counter = metric->name;
	if (is_counter)
		append(family, "_total");
}

void family_fill(struct family *family, enum subject_kind kind, const struct series *series)
{
	const struct metric *metric = &series->metric;

	*family = (struct family){ .divisor = 1, .help = metric->help };
	if (series->fixed != NOT_FIXED && conventional[series->fixed].name) {
		append(family, conventional[series->fixed].name);
		family->divisor = conventional[series->fixed].divisor;
		if (conventional[series->fixed].help)
			family->help = conventional[series->fixed].help;
	} else if (metric->group == GROUP_PORT && saturation_subject(metric->name)) {
		append(family, "rdma_port_saturated");
		family->counter = saturation_subject(metric->name);
	} else {
		derive_name(family, metric, scope_of(kind, metric->group));
	}
}
