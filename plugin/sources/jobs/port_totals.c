/* SPDX-License-Identifier: MIT */
#include "port_totals.h"

#include <string.h>

#include "sources.h"

#define NS_PER_US 1000

struct port_total {
	/* As last published, and what has come since. */
	uint64_t value;
	uint64_t news;
	bool is_begun;
	bool was_published;
};

static struct counter_kind kind_for(const char *driver, const struct counter_info *info)
{
	return (struct counter_kind){
		.scope = SCOPE_JOB, .driver = driver, .prefix = "job_port_", .info = info
	};
}

size_t port_total_id(struct counter_set *faults, struct visit *visit, const char *name,
		     const struct counter_info *info)
{
	struct counter_kind kind = kind_for("", info);
	struct counter *counter;
	size_t position = 0;

	if (info->feeds != FEEDS_NOTHING)
		return (size_t)info->feeds;
	counter = counter_set_get(faults, visit, &kind, name);
	if (!counter)
		return NO_PORT_TOTAL;
	counter->family.repeats_devices = true;
	while (faults->counters[position] != counter)
		position++;
	return FIRST_PORT_FAULT + position;
}

static struct port_total *total_of(struct job *job, size_t id)
{
	struct job_ports *ports = &job->ports;
	struct port_total *totals;

	if (id < ports->count)
		return &ports->totals[id];
	totals = array_reserve(ports->totals, &ports->capacity, id + 1, sizeof(*totals));
	if (!totals)
		return NULL;
	memset(&totals[ports->count], 0, (id + 1 - ports->count) * sizeof(*totals));
	ports->totals = totals;
	ports->count = id + 1;
	return &totals[id];
}

void port_total_begin(struct job *job, size_t id)
{
	struct port_total *total = total_of(job, id);

	if (total)
		total->is_begun = true;
}

bool port_total_add(struct job *job, size_t id, uint64_t amount, struct time_span interval)
{
	struct port_total *total = total_of(job, id);
	struct time_span *news = &job->ports.news;

	if (!total)
		return false;
	total->is_begun = true;
	total->news += amount;
	news->began_ns =
		job->has_news ? MIN_OF(news->began_ns, interval.began_ns) : interval.began_ns;
	news->ended_ns = MAX_OF(news->ended_ns, interval.ended_ns);
	job->has_news = true;
	return true;
}

void port_totals_depend_on(struct job *job, uint64_t counted_ns)
{
	struct port_devices *devices = &job->ports.devices;

	devices->count++;
	if (counted_ns <= job->ports.traffic_listed_ns)
		devices->is_behind = true;
	else
		devices->sum_ns += (double)counted_ns;
}

static void pass_to_other(struct job *job, struct job *other)
{
	bool is_left = false;

	for (size_t id = 0; job->has_news && id < job->ports.count; id++) {
		struct port_total *total = &job->ports.totals[id];

		/* job-other has that time already. */
		if (id == PORT_SHARED_TIME || !total->is_begun ||
		    port_total_add(other, id, total->news, job->ports.news))
			total->news = 0;
		is_left |= total->news != 0;
	}
	job->has_news = is_left;
}

/*
 * The time that makes the rates of its sums true. Devices are read one after another, and a sum of
 * steady flows is what they would all have shown at the mean of their times.
 */
static uint64_t time_of(const struct job_ports *ports, uint64_t listed_ns)
{
	if (ports->devices.count && !ports->devices.is_behind)
		return (uint64_t)(ports->devices.sum_ns / ports->devices.count);
	return ports->news.ended_ns > ports->listed_ns ? ports->news.ended_ns : listed_ns;
}

static void give(struct visit *visit, const struct counter_set *faults, struct job *job, size_t id)
{
	uint64_t value = job->ports.totals[id].value;

	job->ports.totals[id].was_published = true;
	if (id >= FIRST_PORT_FAULT) {
		const struct counter *fault = faults->counters[id - FIRST_PORT_FAULT];

		if (fault->selected)
			visit_sample(visit, &job->subject, fault->metric, (union value){ value });
	} else if (visit_wants(visit, &job_families[JOB_GAUGE_COUNT + id])) {
		visit_sample(visit, &job->subject,
			     (struct metric){ &job_families[JOB_GAUGE_COUNT + id], NULL },
			     (union value){ id >= PORT_TIME ? value / NS_PER_US : value });
	}
}

/*
 * Traffic that stood still and then caught up would draw a calm and a spike. Faults come at no
 * steady rate, and one device's must not wait for another.
 */
static bool is_withheld(const struct job_ports *ports, size_t id)
{
	return !ports->totals[id].is_begun || (id < FIRST_PORT_FAULT && ports->devices.is_behind);
}

/* No rate shows a series' first value. So that is 0, as of before the news, which comes next. */
static bool must_start_earlier(const struct port_total *total)
{
	return !total->was_published && total->news;
}

static void publish_job(struct job *job, const struct counter_set *faults, struct visit *visit,
			uint64_t listed_ns)
{
	const struct group *group = traffic_group(visit->context->options);
	struct job_ports *ports = &job->ports;
	uint64_t time_ns = time_of(ports, listed_ns);
	bool has_late_starters = false;

	if (!ports->count || listed_ns <= ports->listed_ns || time_ns <= ports->published_ns)
		return;
	visit_counted_by(visit, group, time_ns);
	job->has_news = false;
	for (size_t id = 0; id < ports->count; id++) {
		struct port_total *total = &ports->totals[id];

		if (!is_withheld(ports, id) && !must_start_earlier(total)) {
			total->value += total->news;
			total->news = 0;
			give(visit, faults, job, id);
		}
		job->has_news |= total->news != 0;
		has_late_starters |= must_start_earlier(total);
	}
	if (has_late_starters)
		visit_counted_by(visit, group, ports->news.began_ns);
	for (size_t id = 0; has_late_starters && id < ports->count; id++)
		if (must_start_earlier(&ports->totals[id]))
			give(visit, faults, job, id);
	ports->published_ns = time_ns;
	ports->listed_ns = listed_ns;
	if (!ports->devices.is_behind)
		ports->traffic_listed_ns = listed_ns;
}

void port_totals_publish(struct job_table *table, struct counter_set *faults, struct visit *visit,
			 uint64_t listed_ns)
{
	counter_set_settle(faults, visit);
	for (size_t i = 0; i <= table->count; i++) {
		struct job *job = i < table->count ? table->jobs[i] : &table->other;

		if (job == job_or_other(table, job))
			publish_job(job, faults, visit, listed_ns);
		else
			pass_to_other(job, &table->other);
		job->ports.devices = (struct port_devices){ 0 };
	}
}

struct fault_list {
	const struct catalog *catalog;
	family_entry_fn visit;
	void *arg;
};

static void list_fault(void *arg, const char *driver, const char *name)
{
	const struct fault_list *list = arg;
	struct counter_info info;
	struct counter_kind kind = kind_for(driver, &info);

	if (driver[0] && !catalog_has_driver(list->catalog, driver))
		return;
	info = catalog_describe(list->catalog, driver, name);
	if (metric_type_is_counter(info.type) && info.role == ROLE_FAULT &&
	    info.scopes & (SCOPE_BIT(SCOPE_PORT) | SCOPE_BIT(SCOPE_DEVICE)))
		counter_kind_list_one(
			list->catalog, &kind, name,
			"It is what the node's devices counted while one job alone had them open.",
			list->visit, list->arg);
}

void port_totals_list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	catalog_list(catalog, list_fault, &(struct fault_list){ catalog, visit, arg });
}
