/* SPDX-License-Identifier: MIT */
#include "matcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bounds.h"

#define MAX_EXPANDED_LENGTH 16384
#define MAX_NESTING 16

/* The larger number of "{2,30}", given what follows the brace. */
static size_t repeat_count(const char *text)
{
	char *end;
	unsigned long count = strtoul(text, &end, 10);

	if (*end == ',') {
		unsigned long upper = strtoul(end + 1, NULL, 10);

		count = MAX_OF(count, upper);
	}
	return MIN_OF(count, MAX_EXPANDED_LENGTH) + 1;
}

/* The closing bracket of the set that opens at @text, or the last character. */
static const char *end_of_set(const char *text)
{
	const char *at = text + 1;

	at += *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char *class_end = at[0] == '[' && at[1] == ':' ? strstr(at, ":]") : NULL;

		at = class_end ? class_end + 2 : at + 1;
	}
	return *at ? at : at - 1;
}

/*
 * regcomp() copies what a count or a plus repeats, so nesting them multiplies: twenty characters
 * can take gigabytes of the host's memory. Back-references take exponential time to match.
 */
static const char *excess_of(const char *pattern)
{
	size_t length[MAX_NESTING + 1] = { 0 };
	size_t depth = 0, last = 0;
	bool repeated = false;

	for (const char *at = pattern; *at; at++) {
		if (strchr("{+*?", *at)) {
			size_t copies = *at == '{' ? repeat_count(at + 1) : *at == '+' ? 2 : 1;

			if (repeated)
				return "it repeats a repetition";
			repeated = true;
			length[depth] += last * (copies - 1);
			if (*at == '{')
				at += strspn(at + 1, "0123456789,}");
		} else if (*at == '(') {
			if (depth == MAX_NESTING)
				return "it nests too deeply";
			length[++depth] = last = 0;
			repeated = false;
		} else {
			if (*at == '\\' && at[1] >= '1' && at[1] <= '9')
				return "back-references are not supported";
			last = *at == ')' && depth ? length[depth--] + 1 : 1;
			length[depth] += last;
			repeated = false;
			at = *at == '[' ? end_of_set(at) : at + (*at == '\\' && at[1]);
		}
		if (length[depth] > MAX_EXPANDED_LENGTH)
			return "its repetitions expand too far";
	}
	return NULL;
}

int pattern_compile(regex_t *regex, const char *pattern, int flags, struct error *error)
{
	const char *excess;
	char cause[128];
	int status;

	if (strlen(pattern) > MAX_PATTERN_LENGTH)
		return error_set(error, "a regular expression may have at most %d characters",
				 MAX_PATTERN_LENGTH);
	excess = excess_of(pattern);
	if (excess)
		return error_set(error, "bad regular expression /%.100s/: %s", pattern, excess);
	status = regcomp(regex, pattern, REG_EXTENDED | flags);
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
		return regexec(&matcher->regex, name, 0, NULL, 0) == 0;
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
	for (size_t i = 0; i < selection->count; i++)
		for (size_t n = 0; n < count; n++)
			if (names[n] && matcher_matches(&selection->matchers[i], names[n]))
				return !selection->inverted;
	return selection->inverted || selection->count == 0;
}

void selection_release(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		matcher_release(&selection->matchers[i]);
	free(selection->matchers);
}
