/* SPDX-License-Identifier: MIT */
/* Finding the names given to --counter that select nothing. */
#include "health.h"

bool counter_was_read(struct matcher *name, const struct sample_store *store)
{
	for_each_subject(stored, store) {
		for_each_series(series, stored)
			if (metric_matches(name, series->metric))
				return true;
		/* A saturated counter has no series. */
		for (size_t field = 0; field < PMA_FIELD_COUNT; field++)
			if (stored->status.saturated & PMA_BIT(field) &&
			    matcher_matches(name, pma_fields[field].name))
				return true;
	}
	return false;
}

void counter_selection_review(const struct options *options, const struct sample_store *store,
			      void (*visit)(void *arg, const char *name), void *arg)
{
	for (size_t i = 0; i < options->counters.count; i++) {
		struct matcher *name = &options->counters.matchers[i];
		/* What is ignored never reaches the store. */
		bool is_found = store && !options->counters.inverted
					? counter_was_read(name, store)
					: name->has_matched ||
						  catalog_has_counter(options->catalog, name->text);

		if (!is_found)
			visit(arg, name->text);
	}
}
