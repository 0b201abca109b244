/* SPDX-License-Identifier: MIT */
/* Names and /regular expressions/ as users write them in options. */
#pragma once

#include <regex.h>
#include <stdatomic.h>

#include "base.h"

struct matcher {
	char *text;
	bool is_regex;
	/* selection_admits() has met a name that it matches. */
	atomic_bool has_matched;
	regex_t regex;
};

/* A POSIX extended expression. */
int pattern_compile(regex_t *regex, const char *pattern, int flags, struct error *error);
/* The same for "/pattern/". */
int regex_option_compile(regex_t *regex, const char *text, int flags, struct error *error);
bool pattern_matches(const regex_t *regex, const char *text, regmatch_t matches[], size_t count);

/* Of the first item of a comma-separated list, in which a /regex/ may hold commas and slashes. */
size_t matcher_list_item_length(const char *list);

/* A plain name matches whole, ignoring case. On failure there is nothing to release. */
int matcher_init(struct matcher *matcher, const char *text, struct error *error);
bool matcher_matches(const struct matcher *matcher, const char *name);
void matcher_release(struct matcher *matcher);

/* Empty, it selects everything. */
struct selection {
	struct matcher *matchers;
	size_t count;
	size_t capacity;
	bool inverted;
};

int selection_add(struct selection *selection, const char *text, struct error *error);
/* Whether a thing that goes by any of these names is selected. NULL names are skipped. */
bool selection_admits(const struct selection *selection, const char *const names[], size_t count);
void selection_release(struct selection *selection);
