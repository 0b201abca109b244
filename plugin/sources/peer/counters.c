/* SPDX-License-Identifier: MIT */
#include "counters.h"

#include "names.h"
#include "peer_group.h"

const struct family peer_saturation_family = {
	.name = PEER_PREFIX "saturated_{counter}",
	.help = "1 while this counter of the far end is stuck at its ceiling and so hides new events.",
	.type = TYPE_GAUGE,
	.labels = LABELS("counter"),
	.prometheus_name = "saturated",
};

static void describe(struct peer_counter *counter, struct pma_description *description,
		     const struct catalog *catalog, size_t id)
{
	const char *name = pma_fields[id].name;
	char *flag = counter->saturation_name;
	const struct family *local;

	pma_describe(description, catalog, "", id);
	local = description->metric.family;
	text_format(counter->name, sizeof(counter->name), PEER_PREFIX "%s", local->name);
	text_format(counter->flat, sizeof(counter->flat), PEER_PREFIX "%s", family_flat(local));
	text_format(counter->help, sizeof(counter->help), "At the far end of the cable: %s",
		    local->help);
	counter->family = (struct family){ .name = counter->name,
					   .flat = local->flat ? counter->flat : NULL,
					   .help = counter->help,
					   .type = local->type,
					   .role = local->role,
					   .blame = local->blame };
	template_fill(flag, sizeof(counter->saturation_name), peer_saturation_family.name,
		      peer_saturation_family.labels, &name);
	counter->saturation_labels = (struct label_values){ { name }, flag, flag, NULL };
}

static struct metric value_of(const struct peer_counter *counter)
{
	return (struct metric){ &counter->family, NULL };
}

static struct metric saturation_of(const struct peer_counter *counter)
{
	return (struct metric){ &peer_saturation_family, &counter->saturation_labels };
}

void peer_counters_describe(struct peer_counters *counters, const struct options *options)
{
	for (uint32_t fields = REMOTE_FIELDS; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		struct peer_counter *counter = &counters->fields[id];

		describe(counter, &counters->descriptions[id], options->catalog, id);
		if (options_select_metric(options, value_of(counter)))
			counters->selected |= PMA_BIT(id);
		if (pma_flag_is_selected(options, saturation_of(counter)))
			counters->flagged |= PMA_BIT(id);
	}
}

void peer_counters_change_far_end(struct peer_counters *counters)
{
	counters->followed = 0;
}

static void follow(struct peer_counters *counters, size_t id, uint64_t far_total)
{
	struct peer_counter *counter = &counters->fields[id];

	if (counters->followed & PMA_BIT(id))
		counter->total += far_total - counter->taken;
	else if (!(counters->started & PMA_BIT(id)))
		counter->total = far_total;
	counter->taken = far_total;
	counters->started |= PMA_BIT(id);
	counters->followed |= PMA_BIT(id);
}

/* As for the local port, one that is found saturated is no news. */
static void watch_saturation(struct peer_counters *counters, struct visit *visit, size_t id,
			     bool is_saturated)
{
	const struct subject *port = &visit->port->subject;
	struct metric flag = saturation_of(&counters->fields[id]);
	bool was_saturated = counters->saturated & PMA_BIT(id);
	const char *far_end = visit->port->far_end.title;

	if (counters->descriptions[id].info.saturates_normally)
		return;
	if (is_saturated && !was_saturated && counters->followed & PMA_BIT(id))
		visit_notify(
			visit, SEVERITY_WARNING, port, flag,
			"counter %s of %s is saturated, and hides new events until it is cleared",
			pma_fields[id].name, far_end);
	else if (!is_saturated && (was_saturated || counters->may_have_alarm & PMA_BIT(id)))
		visit_end_alarm(visit, port, flag, "counter %s of %s counts again",
				pma_fields[id].name, far_end);
}

void peer_counters_publish(struct peer_counters *counters, struct visit *visit,
			   const struct remote_totals *totals)
{
	counters->ever_saturated |= totals->saturated;
	for (uint32_t fields = counters->selected; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		const struct peer_counter *counter = &counters->fields[id];
		bool is_saturated = totals->saturated & PMA_BIT(id);

		watch_saturation(counters, visit, id, is_saturated);
		if (totals->current & PMA_BIT(id)) {
			follow(counters, id, remote_total(totals, id));
			visit_sample(visit, &visit->port->subject, value_of(counter),
				     (union value){ counter->total *
						    counters->descriptions[id].info.scale });
		}
		if (counters->ever_saturated & counters->flagged & PMA_BIT(id))
			visit_sample(visit, &visit->port->subject, saturation_of(counter),
				     (union value){ is_saturated });
	}
	counters->saturated = totals->saturated;
	counters->may_have_alarm = 0;
}

void peer_list_counters(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	for (uint32_t fields = REMOTE_FIELDS; fields; fields &= fields - 1) {
		struct pma_description description;
		struct peer_counter counter;

		describe(&counter, &description, catalog, (size_t)__builtin_ctz(fields));
		visit(arg, &(struct family_entry){ .metric = value_of(&counter) });
		visit(arg, &(struct family_entry){ .metric = saturation_of(&counter) });
	}
}
