/* SPDX-License-Identifier: MIT */
/* Every counter that checks can judge: from the history, or else from the last two readings. */
#include "checks.h"

#include <string.h>

#include "counter_history.h"
#include "peer_group.h"

bool counter_is_selected(const struct options *options, const char *name)
{
	const struct family plain = { .name = name, .type = TYPE_ERRORS },
			    *own = counter_family(name);
	const struct label_values labels = { .name = own ? own->name : name, .flat = name };

	/* No series has that name, so no selection of series is meant for it. */
	return strcmp(name, CARRIER_LOSSES) == 0 ||
	       options_select_metric(options, (struct metric){ own ? own : &plain, &labels });
}

static void describe_by_series(struct counter_view *view, const struct stored_series *series)
{
	const struct family *family = series->metric.family;

	text_copy(view->name, sizeof(view->name), series_counter_name(series));
	text_copy(view->member, sizeof(view->member), metric_member(series->metric));
	view->family =
		series->group->has_kernel_names || series->group == &peer_group || family->info
			? NULL
			: series->origin;
	view->help = family->help;
	view->role = family_role(family);
	view->blame = family->blame;
	view->total = series->now.value.integer;
	view->series = series;
}

/* False unless its title is that of a built-in family's series. */
static bool describe_by_family(struct counter_view *view)
{
	const char *member = strstr(view->title, MEMBER_IN_KEY);
	char name[COUNTER_NAME_SIZE];

	text_copy(name, member ? (size_t)(member - view->title) + 1 : sizeof(name), view->title);
	view->family = counter_family(name);
	if (!view->family)
		return false;
	text_copy(view->name, sizeof(view->name), name);
	text_copy(view->member, sizeof(view->member), member ? member + strlen(MEMBER_IN_KEY) : "");
	view->help = view->family->help;
	view->role = family_role(view->family);
	view->blame = view->family->blame;
	return true;
}

/* A counter that is saturated has no series. False for one that is not to be judged. */
static bool describe(struct counter_view *view, const struct options *options,
		     const struct stored_subject *stored, const struct counter_history *counter)
{
	struct counter_info info = { .role = ROLE_FAULT,
				     .blame = BLAME_HARDWARE,
				     .help = "The network interface lost its carrier." };

	for_each_series(series, stored) {
		if (series_has_key(series, counter->name) && series_is_remembered(series)) {
			describe_by_series(view, series);
			return true;
		}
	}
	view->total = (uint64_t)MAX_OF(counter->narrow.value, 0);
	if (describe_by_family(view))
		return role_tells_of_health(view->role) && counter_is_selected(options, view->name);
	if (counter_is_of_peer(counter->name))
		info = catalog_describe(options->catalog, "", counter_local_name(counter->name));
	else if (strcmp(counter->name, CARRIER_LOSSES) != 0)
		info = catalog_describe(options->catalog, view->port->status.driver, counter->name);
	text_copy(view->name, sizeof(view->name), counter->name);
	view->help = info.help;
	view->role = info.role;
	view->blame = info.blame;
	return counter_is_selected(options, counter->name);
}

static void add_view(struct examination *exam, const struct counter_view *view)
{
	struct counter_view *views = array_reserve(exam->counters, &exam->counter_capacity,
						   exam->counter_count + 1, sizeof(*views));

	if (!views)
		return;
	exam->counters = views;
	views[exam->counter_count++] = *view;
}

static void add_remembered(struct examination *exam, const struct stored_subject *stored,
			   const struct counter_history *counter, struct counter_view view)
{
	const struct evidence *evidence = exam->evidence;

	text_copy(view.title, sizeof(view.title), counter->name);
	view.is_current = counter->is_current;
	if (!describe(&view, evidence->options, stored, counter))
		return;
	view.limit = profile_limit(evidence->profile, view.name, view.role);
	history_count(evidence->history, view.history, view.title, view.limit.window_ms,
		      &view.window);
	add_view(exam, &view);
}

static void add_series(struct examination *exam, const struct stored_series *series,
		       struct counter_view view)
{
	const struct sample_store *store = exam->evidence->store;

	/* Limits go by a family's name, but only the flat one tells a completion's status. */
	text_copy(view.title, sizeof(view.title),
		  series->group->counts_from_zero ? metric_flat(series->metric)
						  : series_key(series).text);
	view.history = NULL;
	view.is_current = true;
	describe_by_series(&view, series);
	view.limit = profile_limit(exam->evidence->profile, view.name, view.role);
	view.window.watched_ms = (int64_t)((store->readings - 1) * store->interval_ns / NS_PER_MS);
	if (series->group->counts_from_zero)
		view.window.count = view.total;
	else
		series_increase(series, &view.window.count);
	add_view(exam, &view);
}

void list_counters(struct examination *exam)
{
	const struct evidence *evidence = exam->evidence;

	for_each_subject(stored, evidence->store) {
		struct counter_view view = { .subject = &stored->subject,
					     .port = inventory_find(evidence->inventory,
								    &stored->subject) };

		view.history = view.port ? history_find(evidence->history, &stored->subject) : NULL;
		for (size_t i = 0; view.history && i < view.history->count; i++)
			add_remembered(exam, stored, &view.history->counters[i], view);
		for_each_series(series, stored)
			if (series_tells_of_health(series) &&
			    !(view.history && series_is_remembered(series)))
				add_series(exam, series, view);
	}
}

bool count_in_run(const struct counter_view *counter, struct window_count *run)
{
	const struct stored_series *series = counter->series;

	*run = (struct window_count){ 0 };
	if (!series || !series_increase(series, &run->count))
		return false;
	run->watched_ms = (int64_t)((series->now.steady_ns - series->before.steady_ns) / NS_PER_MS);
	return true;
}
