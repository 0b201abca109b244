/* SPDX-License-Identifier: MIT */
/*
 * An entry's pattern. Compiled, the built-in ones take half a megabyte, and a host needs few of
 * them, so each is compiled when it is first tried. Threads may try one at the same time.
 */
#pragma once

#include <regex.h>

#include "base.h"

struct catalog_pattern;

/* NULL without memory. */
struct catalog_pattern *catalog_pattern_new(const char *text);
void catalog_pattern_free(struct catalog_pattern *pattern);
/* It belongs to @pattern. NULL, with the cause, for a bad one. */
const regex_t *catalog_pattern_compile(struct catalog_pattern *pattern, struct error *error);
bool catalog_pattern_matches(struct catalog_pattern *pattern, const char *name);

/* Compiles any expression of a catalog at once. NULL, with the cause, for a bad one. */
regex_t *catalog_regex_new(const char *text, struct error *error);
void catalog_regex_free(regex_t *regex);
