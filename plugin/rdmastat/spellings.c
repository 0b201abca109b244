/* SPDX-License-Identifier: MIT */
#include "spellings.h"

#include <string.h>
#include <strings.h>

#include "names.h"
#include "series_names.h"

#define WRITE_PROMETHEUS_PREFIX "collectd_rdma_"
#define INFLUXDB_PREFIX "rdma_"

static bool take_type(struct wanted_name *wanted, const char *text, size_t length)
{
	for (size_t type = 0; type < TYPE_INFO; type++)
		if (strlen(metric_type_names[type]) == length &&
		    strncasecmp(text, metric_type_names[type], length) == 0)
			return text_copy(wanted->type, sizeof(wanted->type),
					 metric_type_names[type]);
	return false;
}

static bool read_as_it_stands(struct wanted_name *wanted, const char *typed)
{
	return text_copy(wanted->text, sizeof(wanted->text), typed);
}

/* node1/rdma-mlx5_0-port1/errors-symbol_error, and Graphite's
 * node1.rdma-mlx5_0-port1.errors-symbol_error */
static bool read_collectd(struct wanted_name *wanted, const char *typed)
{
	const char *dash;

	/* The stock plugin's data sources are called rx and tx, as two of our series are. */
	if (strstr(typed, "infiniband-") || strstr(typed, "infiniband."))
		return false;
	while (strpbrk(typed, "/."))
		typed = strpbrk(typed, "/.") + 1;
	dash = strchr(typed, '-');
	if (dash && take_type(wanted, typed, (size_t)(dash - typed)))
		typed = dash + 1;
	return read_as_it_stands(wanted, typed);
}

/* Graphite's with SeparateInstances: node1.rdma.mlx5_0-port1.errors.symbol_error */
static bool read_separate_instances(struct wanted_name *wanted, const char *typed)
{
	const char *last = strrchr(typed, '.'), *type;

	if (!last)
		return false;
	type = memrchr(typed, '.', (size_t)(last - typed));
	type = type ? type + 1 : typed;
	return take_type(wanted, type, (size_t)(last - type)) &&
	       read_as_it_stands(wanted, last + 1);
}

static bool copy_label(char *out, size_t size, const char *selector, const char *key)
{
	for (const char *at = strchr(selector, '{'); at; at = strchr(at + 1, ',')) {
		const char *value = at + 1 + strspn(at + 1, " ");

		if (strncmp(value, key, strlen(key)) != 0 ||
		    strncmp(value + strlen(key), "=\"", 2) != 0)
			continue;
		value += strlen(key) + 2;
		return text_format(out, size, "%.*s", (int)strcspn(value, "\""), value);
	}
	return false;
}

/* rdma_port_saturated{counter="link_downed"} 1 */
static bool read_prometheus(struct wanted_name *wanted, const char *typed)
{
	copy_label(wanted->counter, sizeof(wanted->counter), typed, "counter");
	return strchr(typed, '{') && text_format(wanted->text, sizeof(wanted->text), "%.*s",
						 (int)strcspn(typed, "{"), typed);
}

/* collectd_rdma_errors_total{rdma="mlx5_0-port1",type="symbol_error"} */
static bool read_write_prometheus(struct wanted_name *wanted, const char *typed)
{
	const char *type = typed + strlen(WRITE_PROMETHEUS_PREFIX), *end = strchr(typed, '{');

	if (strncmp(typed, WRITE_PROMETHEUS_PREFIX, strlen(WRITE_PROMETHEUS_PREFIX)) != 0 || !end)
		return false;
	if (end - type > (ptrdiff_t)strlen("_total") &&
	    strncmp(end - strlen("_total"), "_total", strlen("_total")) == 0)
		end -= strlen("_total");
	return take_type(wanted, type, (size_t)(end - type)) &&
	       copy_label(wanted->text, sizeof(wanted->text), typed, "type");
}

/* node1.infiniband.mlx5_0_1.ib_packets.errors.rx, with other separators too, and
 * collectd_infiniband_ib_octets_rx_total */
static bool read_stock(struct wanted_name *wanted, const char *typed)
{
	static const char *const endings[] = { "_total", ".value", ".rx", ".tx", "_rx", "_tx" };
	const char *plugin = strstr(typed, "infiniband"), *type = NULL;
	char instance[FLAT_NAME_SIZE];

	for (const char *at = plugin; at && (at = strstr(at + 1, "ib_"));)
		type = strchr("/._", at[-1]) ? at : type;
	if (!type)
		return false;
	text_format(wanted->text, sizeof(wanted->text), "%.*s", (int)strcspn(type, "{ "), type);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (text_ends_with(wanted->text, endings[i]))
			wanted->text[strlen(wanted->text) - strlen(endings[i])] = '\0';
	if (strchr(wanted->text, '.'))
		*strchr(wanted->text, '.') = '-';
	if (copy_label(instance, sizeof(instance), typed, "type"))
		text_format(strchr(wanted->text, '\0'), sizeof(wanted->text) - strlen(wanted->text),
			    "-%s", instance);
	return true;
}

/* With its value, as perfquery and others print it: SymbolErrorCounter:......0 */
static bool read_before_value(struct wanted_name *wanted, const char *typed)
{
	size_t length = strcspn(typed, ":= ");

	/* Some names have a space in them. */
	return typed[length] && !typed[length + strspn(typed + length, ":= .i0123456789")] &&
	       text_format(wanted->text, sizeof(wanted->text), "%.*s", (int)length, typed);
}

bool wanted_name_read(struct wanted_name *wanted, const char *typed, unsigned int reading)
{
	static bool (*const readers[])(struct wanted_name * wanted, const char *typed) = {
		read_as_it_stands,	 read_write_prometheus, read_prometheus,   read_stock,
		read_separate_instances, read_collectd,		read_before_value,
	};
	char bare[4 * sizeof(wanted->text)];

	if (reading >= ARRAY_SIZE(readers))
		return false;
	*wanted = (struct wanted_name){ "", "", "" };
	/* No series has an empty name, so a reading that does not apply matches none. */
	text_copy(bare, sizeof(bare), typed);
	/* Graphite's AlwaysAppendDS. */
	if (reading > 0 && text_ends_with(bare, ".value"))
		*strrchr(bare, '.') = '\0';
	if (!readers[reading](wanted, bare))
		wanted->text[0] = '\0';
	return true;
}

struct blanks {
	const struct family *family;
	char texts[MAX_LABELS][COUNTER_NAME_SIZE];
	const char *values[MAX_LABELS];
	size_t filled;
};

/* A bond's member is the last label, and in no name. */
static size_t named_label_count(const struct family *family)
{
	return family_label_count(family) - family_has_label(family, MEMBER_LABEL);
}

/* Tries every way to share @text out among the blanks, since a value may hold an underscore too. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each blank. */
static bool fill_blanks(struct blanks *blanks, const char *template, const char *text)
{
	const struct family *family = blanks->family;
	size_t plain = strcspn(template, "{"), label = 0;

	if (strncmp(template, text, plain) != 0)
		return false;
	template += plain;
	text += plain;
	if (!*template)
		return !*text &&
		       (!family->has_values || blanks->filled < named_label_count(family) ||
			family->has_values(blanks->values));
	while (strncmp(template + 1, family->labels[label], strlen(family->labels[label])) != 0 ||
	       template[strlen(family->labels[label]) + 1] != '}')
		label++;
	blanks->values[label] = blanks->texts[label];
	blanks->filled++;
	for (size_t length = 1; length <= strlen(text) && length < COUNTER_NAME_SIZE; length++) {
		const char *rest = strchr(template, '}') + 1;

		if (*rest != text[length] && *rest != '{')
			continue;
		text_copy(blanks->texts[label], length + 1, text);
		if (fill_blanks(blanks, rest, text + length))
			return true;
	}
	blanks->filled--;
	return false;
}

static bool matches_spelling(const struct wanted_name *wanted, const char *spelling,
			     struct metric metric, struct label_values **labels)
{
	struct blanks blanks = { .family = metric.family };
	const char *text = wanted->text;
	/* A blank for any text would take in counters' names, such as DRIVER_EgrBufFull. */
	bool is_typed = wanted->type[0];

	if (!spelling)
		return false;
	if (strcasecmp(text, spelling) == 0)
		return true;
	if (!metric.family->labels || metric.labels ||
	    (metric.family->type == TYPE_INFO && !is_typed) ||
	    !fill_blanks(&blanks, spelling, text))
		return false;
	if (family_has_label(metric.family, MEMBER_LABEL))
		blanks.values[named_label_count(metric.family)] = "";
	if (blanks.filled == named_label_count(metric.family))
		*labels = label_values_new(metric.family, blanks.values);
	return true;
}

static bool has_counter_label(const struct wanted_name *wanted, const struct prometheus_name *name)
{
	for (size_t i = 0; wanted->counter[0] && i < name->labels.count; i++)
		if (strcmp(name->labels.pairs[i].key, "counter") == 0)
			return strcmp(name->labels.pairs[i].value, wanted->counter) == 0;
	return !wanted->counter[0];
}

bool wanted_name_matches(const struct wanted_name *wanted, const struct known_series *known,
			 struct label_values **labels)
{
	const struct family_entry *entry = known->entry;
	struct metric metric = entry->metric;
	struct prometheus_name prometheus;
	char field[2 * COUNTER_NAME_SIZE];
	const char *const own_names[] = { metric_name(metric), metric_flat(metric), field };

	*labels = NULL;
	if (!wanted->text[0])
		return false;
	for (size_t i = 0; !wanted->type[0] && i < ARRAY_SIZE(entry->other_names); i++)
		if (entry->other_names[i] && strcasecmp(wanted->text, entry->other_names[i]) == 0)
			return true;
	if (entry->is_behind_family)
		return false;
	if (wanted->type[0])
		return strcmp(wanted->type, metric_type_names[metric.family->type]) == 0 &&
		       !metric.family->skips_collectd &&
		       matches_spelling(wanted, metric_flat(metric), metric, labels);
	/* InfluxDB's measurement and field, as Grafana and `series` show them. */
	for (const char *separator = ". "; *separator; separator++) {
		text_format(field, sizeof(field), INFLUXDB_PREFIX "%s%c%s",
			    labelled_scope(known->group, metric.family), *separator,
			    metric_name(metric));
		for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
			if (matches_spelling(wanted, own_names[i], metric, labels))
				return true;
	}
	prometheus_name_fill(&prometheus, known->group, metric);
	return (metric.family->type == TYPE_INFO &&
		matches_spelling(wanted, metric.family->alias, metric, labels)) ||
	       (has_counter_label(wanted, &prometheus) &&
		matches_spelling(wanted, prometheus.family, metric, labels));
}
