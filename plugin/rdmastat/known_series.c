/* SPDX-License-Identifier: MIT */
#include "known_series.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "series_names.h"

struct walk {
	const struct group *group;
	known_series_fn visit;
	void *arg;
};

static void pass_on(void *arg, const struct family_entry *entry)
{
	const struct walk *walk = arg;

	walk->visit(walk->arg, &(struct known_series){ walk->group, entry, false });
}

static void list_group(const struct catalog *catalog, struct walk walk)
{
	for (size_t i = 0; i < walk.group->family_count; i++)
		pass_on(&walk, &(struct family_entry){ .metric.family = &walk.group->families[i] });
	if (walk.group->list_entries)
		walk.group->list_entries(catalog, pass_on, &walk);
}

void known_series_list(const struct options *options, uint32_t groups, known_series_fn visit,
		       void *arg)
{
	for (size_t i = 0; i < options->table.count; i++)
		if (groups & GROUP_BIT(i))
			list_group(options->catalog,
				   (struct walk){ options->table.groups[i], visit, arg });
	list_group(options->catalog, (struct walk){ &self_group, visit, arg });
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Returns whether it is new to the tree @seen. */
static bool remember(void **seen, const struct group *group, struct metric metric)
{
	struct collectd_name name = collectd_name(metric);
	char text[2 * FLAT_NAME_SIZE], *key;

	text_format(text, sizeof(text), "%s %s", labelled_scope(group, metric.family), name.text);
	if (tfind(text, seen, compare_keys))
		return false;
	key = text_duplicate(text);
	if (key && !allocation_note(tsearch(key, seen, compare_keys)))
		free(key);
	return true;
}

static void remember_listed(void *seen, const struct known_series *known)
{
	remember(seen, known->group, known->entry->metric);
}

void known_series_list_unlisted(const struct options *options, const struct sample_store *store,
				bool with_texts, known_series_fn visit, void *arg)
{
	void *seen = NULL;

	known_series_list(options, options->groups, remember_listed, &seen);
	for_each_subject(stored, store) {
		for_each_series(series, stored) {
			struct family_entry entry = { .metric = series->metric,
						      .info = series->metric.family->info };

			/* A family with labels is listed whole, but for the texts that it can hold.
			 */
			if ((!series->metric.labels ||
			     (with_texts && series->metric.family->type == TYPE_INFO)) &&
			    remember(&seen, series->group, series->metric))
				visit(arg, &(struct known_series){ series->group, &entry, true });
		}
	}
	tdestroy(seen, free);
}

struct collectd_name collectd_name(struct metric metric)
{
	struct collectd_name name;

	text_format(name.text, sizeof(name.text), "%s-%s", metric_type_names[metric.family->type],
		    metric_flat(metric));
	return name;
}

struct prometheus_selector prometheus_selector(const struct group *group, struct metric metric)
{
	struct prometheus_selector selector;
	struct prometheus_name name;

	prometheus_name_fill(&name, group, metric);
	text_copy(selector.text, sizeof(selector.text), name.family);
	for (size_t i = 0; i < name.labels.count; i++) {
		size_t used = strlen(selector.text);

		text_format(selector.text + used, sizeof(selector.text) - used, "%c%s=\"%s\"%s",
			    i ? ',' : '{', name.labels.pairs[i].key, name.labels.pairs[i].value,
			    i + 1 == name.labels.count ? "}" : "");
	}
	return selector;
}
