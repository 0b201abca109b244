/* SPDX-License-Identifier: MIT */
/* Tells the operator of optional counters that no port has. */
#include "sources.h"

#include <string.h>

#define LIST_SIZE 4096

/* Copies the next item of a comma-separated list, and moves past it. */
static bool next_item(const char **list, char item[COUNTER_NAME_SIZE])
{
	size_t length = strcspn(*list, ",");

	text_copy(item, MIN_OF(length + 1, COUNTER_NAME_SIZE), *list);
	*list += length + strspn(*list + length, ", ");
	return length > 0;
}

static bool list_matches(const char *list, const struct matcher *matcher)
{
	char item[COUNTER_NAME_SIZE];

	while (next_item(&list, item))
		if (matcher_matches(matcher, item))
			return true;
	return false;
}

static void add_offered(char all[LIST_SIZE], const char *offered)
{
	char item[COUNTER_NAME_SIZE];

	while (offered && next_item(&offered, item))
		if (!list_matches(all, &(struct matcher){ .text = item }))
			text_list_add(all, LIST_SIZE, item);
}

void optional_counters_review(const struct options *options, const struct device *const devices[],
			      size_t count, const struct sink *sink)
{
	const struct selection *wanted = driver_optional_counters(options);
	char offered[LIST_SIZE] = "";

	if (wanted->count && !options_collect(options, &driver_group)) {
		sink_log(sink, SEVERITY_WARNING,
			 "option OptionalCounter does nothing unless Collect includes \"driver\"");
		return;
	}
	for (size_t i = 0; i < count; i++)
		for (size_t n = 0; n < devices[i]->port_count; n++)
			add_offered(offered, devices[i]->ports[n].status.optional_counters);
	for (size_t i = 0; i < wanted->count; i++)
		if (!list_matches(offered, &wanted->matchers[i]))
			sink_log(
				sink, SEVERITY_WARNING,
				"option OptionalCounter: no port supports \"%s\"; supported are: %s",
				wanted->matchers[i].text, offered[0] ? offered : "none");
}
