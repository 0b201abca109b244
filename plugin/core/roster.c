/* SPDX-License-Identifier: MIT */
#include "roster.h"

#include <stdlib.h>
#include <string.h>

#include "option_review.h"

#define MAX_DEPARTURES 256

struct roster_entry {
	struct device_reader reading;
	struct roster *roster;
	TAILQ_ENTRY(roster_entry) link;

	/* Copies that stay at hand while the reader is busy. */
	struct listed_device listed;
	struct device_view view;
	uint64_t best_rate[REMEMBERED_PORTS];
	bool was_read;
	/* Its reader has found that the options leave it out. */
	bool ignored;
	bool is_virtual_function;

	bool named;
	bool gone;
	bool renamed;
	bool neighbours_changed;
};

struct departure {
	char name[DEVICE_NAME_SIZE];
	uint64_t best_rate[REMEMBERED_PORTS];
};

static void notify(const struct roster_entry *entry, const struct sink *sink,
		   enum severity severity, enum fixed_metric metric, const char *what)
{
	struct subject subject = { 0 };
	struct event event = { severity, &subject, &fixed_metrics[metric], NULL };

	subject_set_device(&subject, entry->view.name, entry->view.series);
	sink_event(sink, entry->roster->lane->context, event, "%s: %s", entry->view.name, what);
}

static void check_stuck(struct roster_entry *entry, uint64_t now_ns, const struct sink *sink)
{
	struct reader *reader = &entry->reading.reader;
	enum severity severity;
	const char *what;

	if (entry->gone || entry->roster->stopping || !reader_check_stuck(reader, now_ns))
		return;
	severity = reader->stuck ? SEVERITY_FAILURE : SEVERITY_OKAY;
	what = reader->stuck ? "device is stuck: its driver does not answer in time"
			     : "device answers in time again";
	sink_log(sink, severity, "%s: %s", entry->view.name, what);
	notify(entry, sink, severity, METRIC_STUCK_DEVICES, what);
}

static void copy_findings(struct roster_entry *entry)
{
	const struct device *device = &entry->reading.device;

	entry->was_read = true;
	entry->ignored = entry->reading.is_open && device->port_count == 0;
	entry->is_virtual_function = device->is_virtual_function;
	entry->view.driver = device->port_count ? device->driver : "";
	entry->view.traffic_only = device->traffic_only;
	memset(entry->view.port_selected, 0, sizeof(entry->view.port_selected));
	for (size_t i = 0; i < device->port_count; i++) {
		const struct port *port = &device->ports[i];

		entry->view.port_selected[port->number] = true;
		if (port->number < REMEMBERED_PORTS)
			entry->best_rate[port->number] = port->best_rate;
	}
}

static void deliver_ports(const struct roster_entry *entry, const struct sink *sink)
{
	const struct reader *reader = &entry->reading.reader;
	const struct device *device = &entry->reading.device;
	struct sample_time time = report_time(&reader->report, reader->lane->context, GROUP_PORT);

	if (!sink->port || !(reader->due & ~reader_mistimed_groups(reader) & GROUP_BIT(GROUP_PORT)))
		return;
	for (size_t i = 0; i < device->port_count; i++)
		sink->port(sink->host, &device->ports[i].status, &time);
}

static void finish_device(struct reader *reader, const struct sink *sink)
{
	struct roster_entry *entry = (struct roster_entry *)reader;

	if (entry->reading.closing) {
		reader_deliver(reader, sink);
		TAILQ_REMOVE(&entry->roster->entries, entry, link);
		report_release(&reader->report);
		free(entry);
	} else if (entry->gone || entry->roster->stopping) {
		report_discard(&reader->report);
	} else {
		copy_findings(entry);
		deliver_ports(entry, sink);
		reader_deliver(reader, sink);
		check_stuck(entry, 0, sink);
	}
}

static void start_device(struct roster_entry *entry)
{
	struct device_reader *reading = &entry->reading;

	reading->closing = entry->gone || entry->roster->stopping;
	reading->listed = entry->listed;
	reading->renamed = entry->renamed;
	if (entry->renamed)
		memcpy(reading->series, entry->view.series, sizeof(reading->series));
	reading->device.has_index = entry->listed.has_index && !entry->gone;
	reading->device.index = (uint32_t)entry->listed.id;
	reading->device.neighbours_changed |= entry->neighbours_changed;
	entry->renamed = entry->neighbours_changed = false;
	lane_start(entry->roster->lane, &reading->reader);
}

static void depart(struct roster_entry *entry, const struct sink *sink)
{
	struct roster *roster = entry->roster;
	struct departure *departure;

	entry->gone = true;
	if (entry->ignored)
		return;
	/* Virtual functions are handed to guests and containers as a matter of course. */
	notify(entry, sink, entry->is_virtual_function ? SEVERITY_WARNING : SEVERITY_FAILURE,
	       METRIC_DEVICES,
	       roster->netns_exclusive ? "device is gone, or has moved to another network namespace"
				       : "device is gone");
	if (!roster->departures)
		roster->departures = calloc(MAX_DEPARTURES, sizeof(*roster->departures));
	if (!roster->departures)
		return;
	departure = &roster->departures[roster->next_departure++ % MAX_DEPARTURES];
	text_copy(departure->name, sizeof(departure->name), entry->view.name);
	memcpy(departure->best_rate, entry->best_rate, sizeof(departure->best_rate));
}

static void recognise_return(struct roster_entry *entry, const struct sink *sink)
{
	struct departure *departures = entry->roster->departures;

	for (size_t i = 0; departures && i < MAX_DEPARTURES; i++) {
		if (strcmp(departures[i].name, entry->view.name) != 0)
			continue;
		if (!entry->reading.reader.lane)
			memcpy(entry->reading.earlier_best_rate, departures[i].best_rate,
			       sizeof(departures[i].best_rate));
		departures[i].name[0] = '\0';
		notify(entry, sink, SEVERITY_OKAY, METRIC_DEVICES, "device is back");
		return;
	}
}

/* A series in use keeps its name; among newcomers, a name that needs no change goes first. */
static void name_series(struct roster_entry *entry)
{
	const struct roster_entry *other;
	const char *name = entry->view.name;
	bool collides = false;

	TAILQ_FOREACH(other, &entry->roster->entries, link)
		if (other != entry && !other->gone && names_collide(name, other->view.name))
			collides |= !name_is_plain(name) ||
				    (other->named && strcmp(other->view.series, name) == 0);
	name_reduce(entry->view.series, sizeof(entry->view.series), name, collides);
	entry->named = true;
}

static struct roster_entry *find_or_add(struct roster *roster, const struct listed_device *listed)
{
	struct roster_entry *entry;

	TAILQ_FOREACH(entry, &roster->entries, link)
		if (!entry->gone && listed_same_device(&entry->listed, listed))
			return entry;
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return NULL;
	entry->roster = roster;
	entry->reading.reader.work = device_reader_run;
	entry->reading.reader.finish = finish_device;
	entry->reading.reader.groups = device_source_groups();
	entry->view.index = (uint32_t)listed->id;
	entry->view.driver = "";
	TAILQ_INSERT_TAIL(&roster->entries, entry, link);
	return entry;
}

static void reconcile(struct roster *roster, const struct listing *listing, const struct sink *sink)
{
	struct roster_entry *entry;

	TAILQ_FOREACH(entry, &roster->entries, link)
		if (!entry->gone && !listing_has(listing, &entry->listed))
			depart(entry, sink);
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed_device *listed = &listing->devices[i];

		entry = find_or_add(roster, listed);
		if (!entry) {
			sink_log(sink, SEVERITY_FAILURE, "%s: left out: out of memory",
				 listed->name);
			continue;
		}
		entry->listed = *listed;
		entry->neighbours_changed = true;
		if (strcmp(entry->view.name, listed->name) != 0) {
			text_copy(entry->view.name, sizeof(entry->view.name), listed->name);
			entry->named = false;
			entry->renamed = true;
		}
	}
	TAILQ_FOREACH(entry, &roster->entries, link) {
		if (!entry->gone && !entry->named) {
			name_series(entry);
			recognise_return(entry, sink);
		}
	}
}

static void check_discovery_stuck(struct roster *roster, uint64_t now_ns, const struct sink *sink)
{
	struct reader *reader = &roster->discovery.reader;

	if (!reader_check_stuck(reader, now_ns))
		return;
	atomic_fetch_add(&roster->lane->read_errors, reader->stuck);
	if (reader->stuck)
		sink_log(sink, SEVERITY_FAILURE,
			 "listing the RDMA devices is stuck, probably on a kernel-wide lock");
	else
		sink_log(sink, SEVERITY_OKAY, "listing the RDMA devices works again");
}

static void finish_discovery(struct reader *reader, const struct sink *sink)
{
	struct roster *roster = (struct roster *)reader;

	reader_deliver(reader, sink);
	if (roster->stopping)
		return;
	check_discovery_stuck(roster, 0, sink);
	roster->listed |= roster->discovery.succeeded;
	roster->netns_exclusive = roster->discovery.netns_exclusive;
	if (roster->discovery.changed)
		reconcile(roster, &roster->discovery.listing, sink);
}

void roster_init(struct roster *roster, struct lane *lane)
{
	roster->lane = lane;
	roster->discovery.reader.work = discovery_run;
	roster->discovery.reader.finish = finish_discovery;
	TAILQ_INIT(&roster->entries);
}

/* Once, when each device has either been read or got stuck. */
static void review_options(struct roster *roster, const struct sink *sink)
{
	struct option_review review = { .options = roster->lane->context->options };
	const struct roster_entry *entry;

	if (roster->options_reviewed || TAILQ_EMPTY(&roster->entries))
		return;
	TAILQ_FOREACH(entry, &roster->entries, link)
		if (entry->reading.reader.busy && !entry->reading.reader.stuck)
			return;
	TAILQ_FOREACH(entry, &roster->entries, link)
		option_review_add(&review, entry->view.name,
				  entry->reading.reader.busy ? NULL : &entry->reading.device);
	option_review_finish(&review, sink);
	roster->options_reviewed = true;
}

static void publish_directory(const struct roster *roster)
{
	struct directory *directory = roster->lane->directory;
	struct device_views *views = &directory->views;
	const struct roster_entry *entry;

	pthread_mutex_lock(&directory->lock);
	directory->known = roster->listed;
	views->count = 0;
	TAILQ_FOREACH(entry, &roster->entries, link) {
		struct device_view *items;

		if (entry->gone || !entry->listed.has_index || entry->ignored)
			continue;
		directory->known &= entry->was_read || entry->reading.reader.stuck;
		items = array_reserve(views->items, &views->capacity, views->count + 1,
				      sizeof(*items));
		if (!items) {
			directory->known = false;
			break;
		}
		views->items = items;
		items[views->count] = entry->view;
		items[views->count++].stuck = entry->reading.reader.stuck;
	}
	pthread_mutex_unlock(&directory->lock);
}

void roster_read(struct roster *roster, const struct sink *sink)
{
	struct lane *lane = roster->lane;
	uint64_t now_ns = clock_monotonic_ns();
	struct roster_entry *entry;

	/* This also takes in what came too late for the last cycle. */
	lane_start(lane, &roster->discovery.reader);
	lane_finish(lane, now_ns + lane->deadline_ns / 2, sink);

	TAILQ_FOREACH(entry, &roster->entries, link)
		if (!entry->reading.reader.busy &&
		    (!entry->ignored || entry->renamed || entry->gone))
			start_device(entry);
	lane_finish(lane, now_ns + lane->deadline_ns, sink);

	now_ns = clock_monotonic_ns();
	check_discovery_stuck(roster, now_ns, sink);
	TAILQ_FOREACH(entry, &roster->entries, link)
		check_stuck(entry, now_ns, sink);
	review_options(roster, sink);
	if (lane->context->options->groups & (GROUP_BIT(GROUP_JOBS) | GROUP_BIT(GROUP_MAD)))
		publish_directory(roster);
}

void roster_count(const struct roster *roster, uint64_t *devices, uint64_t *stuck)
{
	const struct roster_entry *entry;

	*devices = *stuck = 0;
	TAILQ_FOREACH(entry, &roster->entries, link) {
		if (!entry->gone && !entry->ignored) {
			++*devices;
			*stuck += entry->reading.reader.stuck;
		}
	}
}

bool roster_stop(struct roster *roster)
{
	struct roster_entry *entry;

	roster->stopping = true;
	TAILQ_FOREACH(entry, &roster->entries, link)
		if (!entry->reading.reader.busy)
			start_device(entry);
	return TAILQ_EMPTY(&roster->entries) && !roster->discovery.reader.busy;
}

void roster_release(struct roster *roster)
{
	discovery_release(&roster->discovery);
	free(roster->departures);
}
