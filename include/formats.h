/* SPDX-License-Identifier: MIT */
/* The ways to write a store down for programs. */
#pragma once

#include <stdio.h>

#include "sample_store.h"

struct format {
	const char *name;
	/* 0, or -ENOMEM. */
	int (*print)(FILE *out, const struct sample_store *store);
	/* Where one report follows another, an empty line parts them. */
	bool needs_parting;
};

extern const struct format *const formats[];
extern const size_t format_count;

extern const struct format json_format;
void json_print_string(FILE *out, const char *text);
/* Writes "key":"text" and a comma. */
void json_print_member(FILE *out, const char *key, const char *text);
/* The same for each member that says what a family is. */
void json_print_description(FILE *out, const struct family *family);

extern const struct format prometheus_format;

/* What ends a line of Prometheus's format. It holds while the store's layout does. */
struct prometheus_value {
	const struct stored_series *series;
	uint64_t divisor;
};

struct prometheus_values {
	struct prometheus_value *all;
	size_t count;
};

#define PROMETHEUS_VALUE_SIZE 32

/* As the format does. @values, unless NULL, gets each line's in order, for the caller to free. */
int prometheus_print(FILE *out, const struct sample_store *store, struct prometheus_values *values);
/* Returns its length, which is less than the size. */
size_t prometheus_value_write(char text[PROMETHEUS_VALUE_SIZE],
			      const struct prometheus_value *value);

/* Exactly, or for a real with all the digits that it is sure to have. */
void print_value(FILE *out, const struct stored_series *series);
