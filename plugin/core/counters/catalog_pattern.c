/* SPDX-License-Identifier: MIT */
#include "catalog_pattern.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "matcher.h"

struct catalog_pattern {
	regex_t *_Atomic compiled;
	char text[];
};

regex_t *catalog_regex_new(const char *text, struct error *error)
{
	regex_t *regex = malloc(sizeof(*regex));

	if (!regex) {
		error_set(error, "out of memory");
		return NULL;
	}
	/* Options put slashes around an expression, so people do here. */
	if ((text[0] == '/' ? regex_option_compile
			    : pattern_compile)(regex, text, REG_ICASE | REG_NOSUB, error) == 0)
		return regex;
	free(regex);
	return NULL;
}

void catalog_regex_free(regex_t *regex)
{
	if (regex)
		regfree(regex);
	free(regex);
}

struct catalog_pattern *catalog_pattern_new(const char *text)
{
	size_t size = strlen(text) + 1;
	struct catalog_pattern *pattern = calloc(1, sizeof(*pattern) + size);

	if (pattern)
		memcpy(pattern->text, text, size);
	return pattern;
}

void catalog_pattern_free(struct catalog_pattern *pattern)
{
	if (pattern)
		catalog_regex_free(pattern->compiled);
	free(pattern);
}

const regex_t *catalog_pattern_compile(struct catalog_pattern *pattern, struct error *error)
{
	regex_t *known = pattern->compiled, *ours;

	if (known)
		return known;
	ours = catalog_regex_new(pattern->text, error);
	if (atomic_compare_exchange_strong(&pattern->compiled, &known, ours))
		return ours;
	catalog_regex_free(ours);
	return known;
}

bool catalog_pattern_matches(struct catalog_pattern *pattern, const char *name)
{
	struct error unused;
	const regex_t *regex = catalog_pattern_compile(pattern, &unused);

	/* A site's were compiled as they were read, so only memory can be lacking. */
	if (!regex)
		allocation_note(NULL);
	return regex && pattern_matches(regex, name, NULL, 0);
}
