/* SPDX-License-Identifier: MIT */
/* What could not be checked. If it was asked for it is UNKNOWN, and otherwise at most a warning. */
#include "../checks.h"

#include <stdlib.h>
#include <string.h>

#include "driver_group.h"

void check_devices_listed(struct examination *exam)
{
	if (!exam->are_devices_listed)
		advise(find(exam, HEALTH_UNKNOWN, NULL, "the RDMA devices cannot be listed"),
		       "try `rdma link`; " SEE_KERNEL_LOG);
	for_each_subject(stored, exam->evidence->store) {
		struct finding *finding;

		if (stored->subject.scope != SCOPE_DEVICE || stored->stuck ||
		    !collector_failed_to_open(exam->evidence->collector, stored->subject.device))
			continue;
		finding = find(exam, HEALTH_UNKNOWN, NULL, "the device's ports cannot be read");
		finding->subject = subject_title(&stored->subject);
		advise(finding, SEE_KERNEL_LOG);
	}
}

void check_state_known(struct examination *exam, const struct seen_port *port)
{
	bool is_idle = seen_port_is_virtual(port) && !port_matters(exam, port);

	if (strcmp(port_state_word(&port->status), "unknown") == 0)
		advise(find(exam, is_idle ? HEALTH_OK : HEALTH_UNKNOWN, port,
			    "the port's state is not known"),
		       SEE_KERNEL_LOG);
}

void check_rate_known(struct examination *exam, const struct seen_port *port)
{
	const struct options *options = exam->evidence->options;
	const struct port_status *status = &port->status;

	if (!port_is_active(status) || port_has_rate(status) ||
	    !seen_port_expected_rate(port, options))
		return;
	if (catalog_traits(options->catalog, status->driver).rate == RATE_FILE_FALSE)
		advise(find(exam, HEALTH_UNKNOWN, port,
			    "a rate is expected, but this driver never tells the link's"),
		       "require the port with --port instead of --expect-rate");
	else if (!status->is_virtual_function || options->virtual_functions == VF_ALL)
		advise(find(exam, HEALTH_UNKNOWN, port,
			    "a rate is expected, but the link's is not known"),
		       "see what ibstat or ethtool says of its speed");
	else
		advise(find(exam, HEALTH_UNKNOWN, port,
			    "a rate is expected, but a virtual function's is not read"),
		       "add --virtual-functions all");
}

void check_profile_unchecked(struct examination *exam, const struct shortfall *shortfall)
{
	if (shortfall->kind == SHORTFALL_UNKNOWN &&
	    port_status_has(&shortfall->port->status, ATTRIBUTE_STATE))
		advise(find(exam, HEALTH_UNKNOWN, shortfall->port, "%s", shortfall->text),
		       "take that key out of the profile if this kind of port never tells it");
	if (shortfall->kind == SHORTFALL_SETUP_UNSEEN)
		advise(find(exam, HEALTH_UNKNOWN, shortfall->port, "%s", shortfall->text),
		       "see why with `rdmastat doctor --verbose`, and that --collect and --counter leave it in; or take that key out of the profile");
}

/* Such a series begins with its first event, so its absence is good news. */
static bool collects_lazy_series(const struct options *options)
{
	for (size_t i = 0; i < options->table.count; i++)
		if (options->groups & GROUP_BIT(i) && options->table.groups[i]->counts_from_zero)
			return true;
	return false;
}

/* For each port of the inventory, what is known of one counter that has a limit. */
enum coverage {
	NEVER_READ,
	NOT_NEEDED,
	READ_BEFORE,
	READ_NOW,
};

struct counter_search {
	const struct inventory *inventory;
	const struct matcher *name;
	bool is_found;
	enum coverage *coverage;
};

static const char *counter_behind(const struct matcher *name)
{
	return derived_limit(name->text) ? derived_limit(name->text)->family : name->text;
}

static void note_match(struct counter_search *search, const struct counter_view *counter)
{
	if (!limit_rests_on(search->name, counter->name, counter->family))
		return;
	search->is_found |= counter->is_current;
	if (counter->subject->scope == SCOPE_PORT && counter->port) {
		enum coverage *coverage =
			&search->coverage[counter->port - search->inventory->ports];

		*coverage = MAX_OF(*coverage, counter->is_current ? READ_NOW : READ_BEFORE);
	}
}

/* Where nothing can be paused, a driver may list no counter of it. */
static void note_ports_without_pfc(struct counter_search *search)
{
	for_each_port(port, search->inventory) {
		const struct setup_value *masks[MAX_BOND_MEMBERS];

		if (setup_values(&port->setup, &port->status, SETUP_PFC, masks) &&
		    masks[0]->value == 0) {
			search->is_found = true;
			search->coverage[port - search->inventory->ports] = NOT_NEEDED;
		}
	}
}

/* A node's other kinds of port need not have the counter. */
static bool should_have_counter(const struct counter_search *search, const struct seen_port *port)
{
	if (!seen_port_works(port) || seen_port_is_virtual(port) ||
	    search->coverage[port - search->inventory->ports] == NOT_NEEDED)
		return false;
	for_each_port(other, search->inventory)
		if (search->coverage[other - search->inventory->ports] >= READ_BEFORE &&
		    other->status.link_layer == port->status.link_layer &&
		    strcmp(other->status.driver, port->status.driver) == 0 &&
		    strcmp(other->adapter.board, port->adapter.board) == 0)
			return true;
	return false;
}

/* One limit that cannot be checked stands for the rest. */
static void tell_of_limit(struct examination *exam, const struct seen_port *port, const char *name,
			  unsigned int line)
{
	for (size_t i = 0; i < exam->verdict->count; i++)
		if (exam->verdict->findings[i].id == exam->check->id &&
		    exam->verdict->findings[i].port == port)
			return;
	advise(find(exam, HEALTH_UNKNOWN, port,
		    "the profile has a limit on %s, which is not counted here", name),
	       "see why with `rdmastat doctor --verbose`, or take it out of the profile's line %u",
	       line);
}

static void check_limit_applies(struct examination *exam, const struct matcher *name,
				unsigned int line)
{
	const struct options *options = exam->evidence->options;
	const struct inventory *inventory = exam->evidence->inventory;
	struct counter_search search = { inventory, name,
					 name->is_regex && collects_lazy_series(options), NULL };

	/* The operator has chosen not to hear of it. */
	if (options->counters.inverted && !name->is_regex &&
	    !counter_is_selected(options, counter_behind(name)))
		return;
	search.coverage = allocate(inventory->count * sizeof(*search.coverage));
	if (!search.coverage)
		return;
	for_each_counter(counter, exam) note_match(&search, counter);
	if (derived_limit(name->text) && derived_limit(name->text)->needs_pfc)
		note_ports_without_pfc(&search);
	if (!search.is_found)
		tell_of_limit(exam, NULL, name->text, line);
	for_each_port(port, inventory)
		if (search.is_found && search.coverage[port - inventory->ports] != READ_NOW &&
		    should_have_counter(&search, port))
			tell_of_limit(exam, port, name->text, line);
	free(search.coverage);
}

void check_limits_apply(struct examination *exam)
{
	const struct profile *profile = exam->evidence->profile;

	for (size_t i = 0; exam->active_ports && i < profile->limit_count; i++) {
		const struct counter_limit *row = &profile->limits[i];

		for (size_t n = 0;
		     (row->limit.warning > 0 || row->limit.critical > 0) && n < row->counters.count;
		     n++)
			check_limit_applies(exam, &row->counters.matchers[n], row->line);
	}
}

static void tell_of_counter(void *arg, const char *name)
{
	struct examination *exam = arg;
	struct finding *finding =
		find(exam, exam->evidence->options->counters.inverted ? HEALTH_OK : HEALTH_UNKNOWN,
		     NULL, "--counter %s matches no series here", name);

	finding->is_detail = false;
	advise(finding, "`rdmastat --all` lists this node's series");
}

void check_counter_selection(struct examination *exam)
{
	const struct selection *optional = driver_optional_counters(exam->evidence->options);

	counter_selection_review(exam->evidence->options, exam->evidence->store, tell_of_counter,
				 exam);
	for (size_t i = 0; i < optional->count; i++)
		if (!counter_was_read(&optional->matchers[i], exam->evidence->store))
			advise(find(exam, HEALTH_UNKNOWN, NULL,
				    "--optional-counter %s is not counted here",
				    optional->matchers[i].text),
			       "`rdma statistic mode supported` lists the optional counters, and switching one on needs root");
}

static bool has_series_of(const struct sample_store *store, const struct group *group)
{
	for_each_subject(stored, store)
		for_each_series(series, stored)
			if (series->group == group)
				return true;
	return false;
}

void check_groups(struct examination *exam)
{
	const struct options *options = exam->evidence->options;

	for (unsigned int i = 0; i < options->table.count; i++) {
		const struct group *group = options->table.groups[i];
		const char *missing = collector_missing(exam->evidence->collector, i);
		bool is_named = options->groups & options->groups_named & GROUP_BIT(i);

		/* With a selection of series, a group may rightly give none. */
		if (!missing && is_named && !group->counts_from_zero && !options->counters.count &&
		    !has_series_of(exam->evidence->store, group))
			missing = "it gives no series here";
		if (missing)
			advise(find(exam, is_named ? HEALTH_UNKNOWN : HEALTH_OK, NULL,
				    "%s cannot be collected: %s", group->name, missing),
			       "%s",
			       is_named ? "give it what it lacks, or take it out of --collect"
					: "");
	}
}

void check_state_file(struct examination *exam)
{
	const struct state_file *file = exam->evidence->state_file;

	if (file->failure.text[0])
		advise(find(exam, HEALTH_UNKNOWN, NULL, "%s", file->failure.text),
		       "give --state a file of its own that this user may write");
	if (file->repair.text[0])
		find(exam, HEALTH_OK, NULL, "%s", file->repair.text)->is_detail = false;
	if (file->has_missed_turn)
		find(exam, HEALTH_OK, NULL,
		     "other runs held %.600s, so this one has read it but not added to it",
		     file->path)
			->is_detail = false;
	if (!file->path && exam->evidence->store->readings == 1)
		find(exam, HEALTH_OK, NULL,
		     "with one reading and no --state, no counter can be seen to rise")
			->is_detail = false;
}

/* The core logs some things that it also gives as an event, or as what a group lacks. */
static bool is_told_otherwise(const struct examination *exam, const struct notice *line)
{
	const struct evidence *evidence = exam->evidence;

	for (size_t i = 0; i < evidence->notice_count; i++)
		if (evidence->notices[i].family &&
		    strcmp(evidence->notices[i].text, line->text) == 0)
			return true;
	for (unsigned int i = 0; i < evidence->options->table.count; i++)
		if (collector_missing(evidence->collector, i) &&
		    text_ends_with(line->text, collector_missing(evidence->collector, i)))
			return true;
	return false;
}

void check_log(struct examination *exam, const struct notice *notice)
{
	static const enum health severities[] = { [SEVERITY_OKAY] = HEALTH_OK,
						  [SEVERITY_WARNING] = HEALTH_WARNING,
						  [SEVERITY_FAILURE] = HEALTH_UNKNOWN };

	if (!notice->family && !is_told_otherwise(exam, notice))
		find_in_notice(exam, severities[notice->severity], notice)->is_detail = false;
}

void check_counters_seen(struct examination *exam, const struct seen_port *port)
{
	const struct port_status *status = &port->status;
	char names[512] = "";

	for (size_t field = PMA_SYMBOL_ERROR; field < PMA_FIELD_COUNT; field++) {
		const char *name = pma_fields[field].name;
		struct counter_info info;

		if (!(status->has_raw & PMA_BIT(field)) || status->bits[field])
			continue;
		info = catalog_describe(exam->evidence->options->catalog, status->driver, name);
		if (port_leaves_unfilled(status, &info))
			text_list_add(names, sizeof(names), name);
	}
	if (names[0])
		find(exam, HEALTH_OK, port, "the driver does not count %s", names);
	else if (port_is_active(status) && !status->is_virtual_function &&
		 !(status->has_raw >> PMA_SYMBOL_ERROR))
		find(exam, HEALTH_OK, port,
		     "no standard error counters are read, so a bad cable may not show");
}
