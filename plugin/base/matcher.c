/* SPDX-License-Identifier: MIT */
#include "matcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int pattern_compile(regex_t *regex, const char *pattern, int flags, struct error *error)
{
	char cause[128];
	int status = regcomp(regex, pattern, REG_EXTENDED | flags);

	if (status == 0)
		return 0;
	regerror(status, regex, cause, sizeof(cause));
	return error_set(error, "bad regular expression /%.100s/: %s", pattern, cause);
}

int regex_option_compile(regex_t *regex, const char *text, int flags, struct error *error)
{
	size_t length = strlen(text);
	char *pattern;
	int status;

	if (length < 3 || text[0] != '/' || text[length - 1] != '/')
		return error_set(error, "\"%.100s\" is not a regular expression between slashes",
				 text);
	pattern = strndup(text + 1, length - 2);
	if (!pattern)
		return error_set(error, "out of memory");
	status = pattern_compile(regex, pattern, flags, error);
	free(pattern);
	return status;
}

bool pattern_matches(const regex_t *regex, const char *text, regmatch_t matches[], size_t count)
{
	int status;

	errno = 0;
	status = regexec(regex, text, count, matches, 0);
	/* glibc gives a lack of memory as no match. */
	if (status && errno == ENOMEM)
		allocation_note(NULL);
	return status == 0;
}

/* The closing bracket of the set that opens at @text, or the end of the text. */
static const char *end_of_set(const char *text)
{
	const char *at = text + 1;

	at += *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char closing[] = { at[1], ']', '\0' };
		bool opens_class = at[0] == '[' && at[1] && strchr(":.=", at[1]);
		const char *class_end = opens_class ? strstr(at + 2, closing) : NULL;

		at = class_end ? class_end + 2 : at + 1;
	}
	return at;
}

size_t matcher_list_item_length(const char *list)
{
	const char *at = list + 1;

	if (list[0] != '/')
		return strcspn(list, ",");
	for (size_t depth = 0; *at; at += *at != '\0') {
		if (at[0] == '/' && at[1] == ',' && depth == 0)
			return (size_t)(at + 1 - list);
		if (*at == '[')
			at = end_of_set(at);
		else if (*at == '\\')
			at++;
		else if (*at == '(')
			depth++;
		else if (*at == ')' && depth)
			depth--;
	}
	return (size_t)(at - list);
}

int matcher_init(struct matcher *matcher, const char *text, struct error *error)
{
	*matcher = (struct matcher){ .is_regex = text[0] == '/' };
	if (text[0] == '\0')
		return error_set(error, "the name is empty");
	matcher->text = strdup(text);
	if (!matcher->text)
		return error_set(error, "out of memory");
	if (matcher->is_regex && regex_option_compile(&matcher->regex, text, REG_NOSUB, error)) {
		free(matcher->text);
		return -EINVAL;
	}
	return 0;
}

bool matcher_matches(const struct matcher *matcher, const char *name)
{
	if (matcher->is_regex)
		return pattern_matches(&matcher->regex, name, NULL, 0);
	return strcasecmp(matcher->text, name) == 0;
}

void matcher_release(struct matcher *matcher)
{
	if (matcher->is_regex)
		regfree(&matcher->regex);
	free(matcher->text);
}

int selection_add(struct selection *selection, const char *text, struct error *error)
{
	struct matcher *matchers = array_reserve(selection->matchers, &selection->capacity,
						 selection->count + 1, sizeof(*matchers));

	if (!matchers)
		return error_set(error, "out of memory");
	selection->matchers = matchers;
	if (matcher_init(&matchers[selection->count], text, error))
		return -EINVAL;
	selection->count++;
	return 0;
}

bool selection_admits(const struct selection *selection, const char *const names[], size_t count)
{
	bool is_matched = false;

	for (size_t i = 0; i < selection->count; i++) {
		struct matcher *matcher = &selection->matchers[i];

		for (size_t n = 0; n < count; n++) {
			if (names[n] && matcher_matches(matcher, names[n])) {
				atomic_store_explicit(&matcher->has_matched, true,
						      memory_order_relaxed);
				is_matched = true;
			}
		}
	}
	return selection->count == 0 || is_matched != selection->inverted;
}

void selection_release(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		matcher_release(&selection->matchers[i]);
	free(selection->matchers);
}
