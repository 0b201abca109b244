/* SPDX-License-Identifier: MIT */
#include "series_names.h"

#include <ctype.h>
#include <string.h>

#include "names.h"

static const struct {
	const char *name;
	/* To the base unit, for a family that has a Prometheus name of its own. */
	uint64_t divisor;
} units[] = {
	[UNIT_NONE] = { "", 1 },
	[UNIT_BYTES] = { "bytes", 1 },
	[UNIT_PACKETS] = { "packets", 1 },
	[UNIT_BITS_PER_SECOND] = { "bits/s", 8 },
	[UNIT_MICROSECONDS] = { "microseconds", 1000000 },
	[UNIT_GIGATRANSFERS_PER_SECOND] = { "GT/s", 1 },
	[UNIT_CELSIUS] = { "degrees Celsius", 1 },
	[UNIT_VOLTS] = { "volts", 1 },
	[UNIT_MILLIAMPERES] = { "milliamperes", 1000 },
	[UNIT_MILLIWATTS] = { "milliwatts", 1000 },
};

const char *labelled_scope(const struct group *group, const struct family *family)
{
	if (family->scope == SCOPE_JOB)
		return "job";
	if (family->scope == SCOPE_DEVICE && group->device_scope_name)
		return group->device_scope_name;
	return group->scope_name ? group->scope_name : group->name;
}

const char *labelled_unit(const struct family *family)
{
	return units[family_unit(family)].name;
}

static void add_label(struct labels *labels, const char *key, const char *value)
{
	if (!value[0])
		return;
	labels->pairs[labels->count].key = key;
	labels->pairs[labels->count++].value = value;
}

void labels_of_subject(struct labels *labels, const struct subject *subject)
{
	labels->count = 0;
	/* Not "job": Prometheus sets that itself, and would rename ours to exported_job. */
	if (subject->scope == SCOPE_JOB) {
		add_label(labels, "job_id", subject->job_id);
		add_label(labels, "job_kind", subject->job_kind);
	} else if (subject->device) {
		add_label(labels, "device", subject->device->shown);
	} else if (subject->node_guid) {
		add_label(labels, "guid", subject->node_guid);
		add_label(labels, "node", subject->node_name);
	}
	if (subject->scope == SCOPE_PORT || subject->scope == SCOPE_SWITCH_PORT) {
		text_format(labels->port, sizeof(labels->port), "%u", subject->port);
		add_label(labels, "netdev", subject->netdev);
		add_label(labels, "port", labels->port);
	}
}

void labels_add_unnamed(struct labels *labels, struct metric metric, const char *name)
{
	const char *const *keys = metric.family->labels;

	for (size_t i = 0; keys && keys[i]; i++)
		if (!template_has_blank(name, keys[i]))
			add_label(labels, keys[i],
				  metric.labels ? metric.labels->values[i] : "...");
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

static void append(struct prometheus_name *name, const char *text)
{
	size_t used = strlen(name->family);

	text_copy(name->family + used, sizeof(name->family) - used, text);
}

/*
 * Starts the family's name, and returns what is to follow. A scope is not said twice: some groups'
 * names start or end with it, and so do the kernel's for most of a PMA's counters.
 */
static const char *begin_with_scope(struct prometheus_name *name, const struct group *group,
				    const char *scope, const char *own)
{
	size_t length = strlen(scope);
	const char *last_word = strrchr(own, '_');

	if (!group->has_kernel_names && last_word && strcmp(last_word + 1, scope) == 0) {
		text_copy(name->family, sizeof(name->family), "rdma_");
		return own;
	}
	text_format(name->family, sizeof(name->family), "rdma_%s_", scope);
	if (!group->has_kernel_names && strncmp(own, scope, length) == 0 && own[length] == '_')
		return own + length + 1;
	return own;
}

void prometheus_name_fill(struct prometheus_name *name, const struct group *group,
			  struct metric metric)
{
	static const char *const reserved[] = { "_total", "_count", "_sum", "_bucket" };
	const struct family *family = metric.family;
	const char *template = family->prometheus_name ? family->prometheus_name : family->name;
	bool is_counter = metric_type_is_counter(family->type);
	char filled[COUNTER_NAME_SIZE + 16];
	const char *own;
	size_t start;

	name->divisor = family->prometheus_name ? units[family_unit(family)].divisor : 1;
	name->help = family->prometheus_help ? family->prometheus_help : family->help;
	name->labels.count = 0;
	labels_add_unnamed(&name->labels, metric, template);
	template_fill(filled, sizeof(filled), template, metric.labels ? family->labels : NULL,
		      metric.labels ? metric.labels->values : NULL);
	own = begin_with_scope(name, group, labelled_scope(group, family), filled);
	start = strlen(name->family);
	if (family->labels && !metric.labels)
		append(name, own);
	else
		append_snake_case(name->family, sizeof(name->family) - 32, own);
	if (family_unit(family) == UNIT_BYTES && !text_ends_with(name->family, "_bytes") &&
	    !strstr(name->family, "_bytes_"))
		append(name, "_bytes");
	/* So a gauge never shares a family with a counter either. */
	for (size_t i = 0; !is_counter && i < ARRAY_SIZE(reserved); i++)
		if (text_ends_with(name->family, reserved[i]))
			append(name, "_value");
	/* The original keeps apart the names that come out the same. */
	if (!family->prometheus_name &&
	    (strlen(name->family) < start || strcmp(name->family + start, own) != 0))
		add_label(&name->labels, "counter", metric_name(metric));
	if (is_counter)
		append(name, "_total");
}
