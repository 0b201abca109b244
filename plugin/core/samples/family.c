/* SPDX-License-Identifier: MIT */
#include "family.h"

#include <string.h>

#include "names.h"

const char *const metric_type_names[] = {
	[TYPE_TOTAL_BYTES] = "total_bytes",
	[TYPE_PACKETS] = "packets",
	[TYPE_ERRORS] = "errors",
	[TYPE_DERIVE] = "derive",
	[TYPE_GAUGE] = "gauge",
	[TYPE_COUNT] = "count",
	[TYPE_BYTES] = "bytes",
	[TYPE_INFO] = "gauge",
};

const char *const blame_names[] = { "traffic", "hardware", "monitor" };

const char *const role_names[] = {
	[ROLE_NONE] = "none",	[ROLE_TRAFFIC] = "traffic", [ROLE_CONGESTION] = "congestion",
	[ROLE_FLUSH] = "flush", [ROLE_FAULT] = "fault",
};

enum unit family_unit(const struct family *family)
{
	if (family->type == TYPE_TOTAL_BYTES || family->type == TYPE_BYTES)
		return UNIT_BYTES;
	return family->type == TYPE_PACKETS ? UNIT_PACKETS : family->unit;
}

enum role family_role(const struct family *family)
{
	return family->role == ROLE_NONE && family->type == TYPE_ERRORS ? ROLE_FAULT : family->role;
}

size_t family_label_count(const struct family *family)
{
	size_t count = 0;

	while (family->labels && family->labels[count])
		count++;
	return count;
}

bool family_has_label(const struct family *family, const char *key)
{
	for (const char *const *label = family->labels; label && *label; label++)
		if (strcmp(*label, key) == 0)
			return true;
	return false;
}

struct label_values *label_values_new(const struct family *family, const char *const values[])
{
	size_t count = family_label_count(family), size;
	char name[COUNTER_NAME_SIZE], flat[COUNTER_NAME_SIZE], *next;
	struct label_values *labels;

	template_fill(name, sizeof(name), family->name, family->labels, values);
	template_fill(flat, sizeof(flat), family_flat(family), family->labels, values);
	size = sizeof(*labels) + strlen(name) + 1 + name_safe_size(flat);
	for (size_t i = 0; i < count; i++)
		size += strlen(values[i]) + 1;
	labels = allocate(size);
	if (!labels)
		return NULL;
	next = (char *)(labels + 1);
	for (size_t i = 0; i < count; i++) {
		labels->values[i] = next;
		if (values[i][0] && strcmp(family->labels[i], MEMBER_LABEL) == 0)
			labels->member = next;
		next = stpcpy(next, values[i]) + 1;
	}
	labels->name = next;
	next = stpcpy(next, name) + 1;
	labels->flat = next;
	name_reduce(next, name_safe_size(flat), flat, false);
	return labels;
}
