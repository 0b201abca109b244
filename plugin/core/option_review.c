/* SPDX-License-Identifier: MIT */
#include "option_review.h"

#include <string.h>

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

void option_review_add(struct option_review *review, const char *name, const struct device *device)
{
	text_list_add(review->devices, sizeof(review->devices), name);
	review->any_selected |= !device || device->port_count > 0;
	for (size_t i = 0; device && i < device->port_count; i++) {
		const char *offered = device->ports[i].status.optional_counters;
		char item[COUNTER_NAME_SIZE];

		while (offered && next_item(&offered, item))
			if (!list_matches(review->optional_counters,
					  &(struct matcher){ .text = item }))
				text_list_add(review->optional_counters,
					      sizeof(review->optional_counters), item);
	}
}

void option_review_finish(const struct option_review *review, const struct sink *sink)
{
	const struct options *options = review->options;
	const char *offered = review->optional_counters;

	if (!review->any_selected && options->ports.count)
		sink_log(sink, SEVERITY_WARNING, "option Port selects no port; the devices are: %s",
			 review->devices);
	if (options->optional_counters.count && !(options->groups & GROUP_BIT(GROUP_DRIVER))) {
		sink_log(sink, SEVERITY_WARNING,
			 "option OptionalCounter does nothing unless Collect includes \"driver\"");
		return;
	}
	for (size_t i = 0; i < options->optional_counters.count; i++) {
		const struct matcher *wanted = &options->optional_counters.matchers[i];

		if (!list_matches(offered, wanted))
			sink_log(
				sink, SEVERITY_WARNING,
				"option OptionalCounter: no port supports \"%s\"; supported are: %s",
				wanted->text, offered[0] ? offered : "none");
	}
}
