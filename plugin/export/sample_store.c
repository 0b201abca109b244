/* SPDX-License-Identifier: MIT */
#include "sample_store.h"

#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "names.h"

/* What a group that runs apart last gave is held while it is late, for up to this many periods. */
#define MAX_PERIODS_LATE 10

/* Each is one block, with its texts after it. */
struct subject_copy {
	struct device_name device;
	char texts[];
};

struct metric_copy {
	struct family family;
	struct counter_info info;
	struct label_values labels;
	char texts[];
};

static size_t size_of_texts(const char **const texts[], size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
	return size;
}

/* Copies the texts that are not NULL to @next, and points to the copies. */
static void move_texts(const char **const texts[], size_t count, char *next)
{
	for (size_t i = 0; i < count; i++) {
		const char *text = *texts[i];

		if (!text)
			continue;
		*texts[i] = next;
		next = stpcpy(next, text) + 1;
	}
}

static bool copy_subject(struct stored_subject *stored)
{
	struct subject *subject = &stored->subject;
	const char **const texts[] = { &subject->job_kind, &subject->job_id, &subject->node_guid,
				       &subject->node_name, &subject->safe_name };

	stored->copy = allocate(sizeof(*stored->copy) + size_of_texts(texts, ARRAY_SIZE(texts)));
	if (!stored->copy)
		return false;
	move_texts(texts, ARRAY_SIZE(texts), stored->copy->texts);
	if (subject->device) {
		stored->copy->device = *subject->device;
		subject->device = &stored->copy->device;
	}
	return true;
}

static bool copy_metric(struct stored_series *series, struct metric metric)
{
	struct family family = *metric.family;
	struct label_values labels = metric.labels ? *metric.labels : (struct label_values){ 0 };
	const char **texts[6 + MAX_LABELS] = { &family.name, &family.flat, &family.help,
					       &labels.name, &labels.flat, &labels.member };

	for (size_t i = 0; i < MAX_LABELS; i++)
		texts[ARRAY_SIZE(texts) - 1 - i] = &labels.values[i];
	series->copy = allocate(sizeof(*series->copy) + size_of_texts(texts, ARRAY_SIZE(texts)));
	if (!series->copy)
		return false;
	move_texts(texts, ARRAY_SIZE(texts), series->copy->texts);
	if (family.info) {
		series->copy->info = *family.info;
		family.info = &series->copy->info;
	}
	series->copy->family = family;
	series->copy->labels = labels;
	series->metric = (struct metric){ &series->copy->family,
					  metric.labels ? &series->copy->labels : NULL };
	return true;
}

static void release_subject(struct stored_subject *stored)
{
	while (stored->count)
		free(stored->series[--stored->count].copy);
	free(stored->series);
	free(stored->copy);
}

/* Under a new name or registration, a device's series start anew. */
static bool same_device(const struct device_name *a, const struct device_name *b)
{
	return a->registration == b->registration && strcmp(a->shown, b->shown) == 0;
}

static bool same_subject(const struct subject *a, const struct subject *b)
{
	if (a->scope != b->scope)
		return false;
	if (a->device && b->device)
		return a->port == b->port && same_device(a->device, b->device);
	if (a->node_guid)
		return a->port == b->port && strcmp(a->node_guid, b->node_guid) == 0 &&
		       strcmp(a->node_name, b->node_name) == 0;
	return strcmp(a->safe_name, b->safe_name) == 0 &&
	       (a->scope != SCOPE_JOB ||
		(strcmp(a->job_kind, b->job_kind) == 0 && strcmp(a->job_id, b->job_id) == 0));
}

/* Its place in the index, or the free one that it would take. */
static uint32_t *place_of(const struct sample_store *store, const struct subject *subject)
{
	size_t place = name_hash(subject->device ? subject->device->shown : subject->safe_name) +
		       subject->port * (size_t)2654435761U;

	for (;; place++) {
		uint32_t *entry = &store->index[place % store->index_size];

		if (!*entry || same_subject(&store->subjects[*entry - 1].subject, subject))
			return entry;
	}
}

static bool update_index(struct sample_store *store)
{
	if (store->index_size <= 2 * store->count) {
		free(store->index);
		store->index = allocate((4 * store->count + 1) * sizeof(*store->index));
		store->index_size = store->index ? 4 * store->count + 1 : 0;
		store->indexed = 0;
	}
	if (!store->index)
		return false;
	if (store->indexed == 0)
		memset(store->index, 0, store->index_size * sizeof(*store->index));
	for (; store->indexed < store->count; store->indexed++)
		*place_of(store, &store->subjects[store->indexed].subject) =
			(uint32_t)store->indexed + 1;
	return true;
}

static struct stored_subject *find_or_add_subject(struct sample_store *store,
						  const struct subject *subject)
{
	struct stored_subject *all, added;
	uint32_t entry;

	/* A subject's samples come together. */
	if (store->cursor < store->count &&
	    same_subject(&store->subjects[store->cursor].subject, subject))
		return &store->subjects[store->cursor];
	if (!update_index(store))
		return NULL;
	entry = *place_of(store, subject);
	if (entry) {
		store->cursor = entry - 1;
		return &store->subjects[store->cursor];
	}
	added = (struct stored_subject){ .subject = *subject };
	all = array_reserve(store->subjects, &store->capacity, store->count + 1, sizeof(*all));
	if (!all)
		return NULL;
	store->subjects = all;
	if (!copy_subject(&added))
		return NULL;
	store->cursor = store->count++;
	all[store->cursor] = added;
	return &all[store->cursor];
}

/* hw_x is what the core calls a driver's x, but may also be the driver's own name for another. */
static void keep_names_apart(struct stored_subject *stored, struct stored_series *added)
{
	struct family *family = &added->copy->family;

	for (size_t i = 0; !family->labels && i < stored->count; i++) {
		struct family *other = stored->series[i].group == added->group
					       ? &stored->series[i].copy->family
					       : NULL;

		if (other && strcmp(other->name, family->name) == 0) {
			other->name = family_flat(other);
			family->name = family_flat(family);
		}
	}
	if (!family->name[0])
		family->name = family_flat(family);
}

/* Two texts can reduce to one flat name. */
static bool has_same_labels(struct metric a, struct metric b)
{
	for (size_t i = 0; a.labels && b.labels && i < family_label_count(a.family); i++)
		if (!b.labels->values[i] || strcmp(a.labels->values[i], b.labels->values[i]) != 0)
			return false;
	return true;
}

static bool is_same_series(const struct stored_series *series, const struct sample *sample)
{
	return series->group == sample->group &&
	       series->metric.family->type == sample->metric.family->type &&
	       strcmp(metric_flat(series->metric), metric_flat(sample->metric)) == 0 &&
	       has_same_labels(series->metric, sample->metric);
}

/* A fact has one text at a time, so a new one ends the old even in a group that is held. */
static void end_earlier_fact(struct stored_subject *stored, struct metric metric)
{
	for (size_t i = 0; i < stored->count; i++)
		if (stored->series[i].origin == metric.family && !stored->series[i].fresh &&
		    strcmp(metric_member(stored->series[i].metric), metric_member(metric)) == 0)
			stored->series[i].readings_left = 0;
}

static struct stored_series *find_or_add_series(struct sample_store *store,
						struct stored_subject *stored,
						const struct sample *sample)
{
	struct stored_series *all, added = { .group = sample->group,
					     .origin = sample->metric.family,
					     .is_new = store->readings > 0 };

	for (size_t tried = 0; tried < stored->count; tried++) {
		struct stored_series *series = &stored->series[stored->cursor++ % stored->count];

		if (is_same_series(series, sample))
			return series;
	}
	store->layout++;
	all = array_reserve(stored->series, &stored->capacity, stored->count + 1, sizeof(*all));
	if (!all)
		return NULL;
	stored->series = all;
	added.metric = sample->metric;
	if (sample->metric.labels || !sample->group->runs_apart) {
		if (!copy_metric(&added, sample->metric))
			return NULL;
		keep_names_apart(stored, &added);
	}
	if (added.origin->type == TYPE_INFO)
		end_earlier_fact(stored, sample->metric);
	all[stored->count] = added;
	return &all[stored->count++];
}

static uint64_t readings_in(const struct sample_store *store, const struct sample_time *time)
{
	return MAX_OF(time->interval_ns / store->interval_ns, 1);
}

void store_take_sample(struct sample_store *store, const struct sample *sample,
		       const struct sample_time *time)
{
	struct stored_subject *stored = find_or_add_subject(store, sample->subject);
	struct stored_series *series = stored ? find_or_add_series(store, stored, sample) : NULL;

	if (!series)
		return;
	if (!series->fresh && series->wall_ns) {
		series->before = series->now;
		series->has_before = true;
	}
	series->now = (struct point){ sample->value, time->wall_ns - store->wall_offset_ns };
	series->wall_ns = time->wall_ns;
	series->fresh = true;
	series->readings_left = readings_in(store, time);
	if (!sample->group->runs_apart)
		return;
	if (store->readings_without_apart || series->readings_left < store->apart_period)
		store->apart_period = series->readings_left;
	store->readings_without_apart = 0;
}

void store_take_port(struct sample_store *store, const struct port_status *status,
		     const struct sample_time *time)
{
	struct stored_subject *stored = find_or_add_subject(store, status->subject);

	if (!stored)
		return;
	stored->copy->device = *status->subject->device;
	store->layout += strcmp(stored->subject.netdev, status->subject->netdev) != 0;
	memcpy(stored->subject.netdev, status->subject->netdev, sizeof(stored->subject.netdev));
	stored->status = *status;
	stored->status.subject = NULL;
	stored->status.adapter = NULL;
	stored->status.optional_counters = NULL;
	stored->status_readings_left = readings_in(store, time);
}

void store_take_device(struct sample_store *store, const struct subject *device, bool is_stuck)
{
	struct stored_subject *stored = find_or_add_subject(store, device);

	if (!stored)
		return;
	stored->present = true;
	stored->stuck = is_stuck;
}

void store_begin(struct sample_store *store)
{
	store->wall_offset_ns = clock_wall_ns() - clock_monotonic_ns();
	store->readings_without_apart++;
	for (size_t i = 0; i < store->count; i++) {
		struct stored_subject *stored = &store->subjects[i];

		stored->present = stored->stuck = false;
		stored->status_readings_left -= stored->status_readings_left > 0;
		for (size_t n = 0; n < stored->count; n++) {
			stored->series[n].fresh = stored->series[n].is_new = false;
			stored->series[n].readings_left -= !stored->series[n].group->runs_apart;
		}
	}
}

/* A group that runs apart comes when it is ready, so its series age only then. */
static void age_apart(const struct sample_store *store, struct stored_series *series)
{
	if (!series->group->runs_apart || series->fresh)
		return;
	if (store->readings_without_apart == 0)
		series->readings_left -= MIN_OF(series->readings_left, store->apart_period);
	else if (store->readings_without_apart > MAX_PERIODS_LATE * store->apart_period &&
		 store->readings_without_apart * store->interval_ns >
			 MAX_PERIODS_LATE * series->group->default_interval_ns)
		series->readings_left = 0;
}

/* A stuck device keeps only the series that says so. Returns whether anything is left. */
static bool drop_lapsed(struct sample_store *store, struct stored_subject *stored)
{
	size_t kept = 0;

	for (size_t i = 0; i < stored->count; i++) {
		struct stored_series *series = &stored->series[i];

		age_apart(store, series);
		if (series->readings_left && (!stored->stuck || series->group == &self_group))
			stored->series[kept++] = *series;
		else
			free(series->copy);
	}
	store->layout += stored->count != kept;
	stored->count = kept;
	if (!stored->status_readings_left)
		stored->status = (struct port_status){ .driver = "" };
	return stored->count || stored->status_readings_left || stored->present;
}

static int compare_devices(const struct subject *a, const struct subject *b)
{
	int order = strverscmp(a->device->shown, b->device->shown);

	if (order)
		return order;
	if (a->device->registration != b->device->registration)
		return a->device->registration < b->device->registration ? -1 : 1;
	if (a->scope != b->scope)
		return a->scope == SCOPE_DEVICE ? -1 : 1;
	return (int)a->port - (int)b->port;
}

static int compare_subjects(const void *first, const void *second)
{
	const struct stored_subject *left = first, *right = second;
	const struct subject *a = &left->subject, *b = &right->subject;
	int order = (int)a->scope - (int)b->scope;

	if (a->device && b->device)
		return compare_devices(a, b);
	if (a->node_guid && b->node_guid) {
		order = strverscmp(a->safe_name, b->safe_name);
		return order ? order : (int)a->port - (int)b->port;
	}
	if (order == 0 && a->scope == SCOPE_JOB)
		order = strverscmp(a->job_kind, b->job_kind);
	return order ? order : strverscmp(a->safe_name, b->safe_name);
}

/* What is held of a group that is read rarely must not outlast its device. */
static bool has_answering_device(const struct stored_subject *port,
				 const struct stored_subject *device)
{
	return device && !device->stuck &&
	       same_device(device->subject.device, port->subject.device);
}

void store_end(struct sample_store *store)
{
	const struct stored_subject *device = NULL;
	size_t kept = 0;

	if (store->count)
		qsort(store->subjects, store->count, sizeof(*store->subjects), compare_subjects);
	for (size_t i = 0; i < store->count; i++) {
		struct stored_subject *stored = &store->subjects[i];
		enum scope scope = stored->subject.scope;

		if ((scope == SCOPE_DEVICE && !stored->present) ||
		    (scope == SCOPE_PORT && !has_answering_device(stored, device)) ||
		    !drop_lapsed(store, stored)) {
			release_subject(stored);
			store->layout++;
			continue;
		}
		store->subjects[kept] = *stored;
		if (scope == SCOPE_DEVICE)
			device = &store->subjects[kept];
		kept++;
	}
	store->count = kept;
	store->indexed = 0;
	store->readings++;
}

void store_release(struct sample_store *store)
{
	while (store->count)
		release_subject(&store->subjects[--store->count]);
	free(store->subjects);
	free(store->index);
}

const struct stored_series *subject_find(const struct stored_subject *stored,
					 const struct family *family)
{
	for_each_series(series, stored)
		if (series->origin == family)
			return series;
	return NULL;
}

bool store_count_devices(const struct sample_store *store, uint64_t *count)
{
	for_each_subject(stored, store) {
		const struct stored_series *devices =
			subject_find(stored, &self_families[SELF_DEVICES]);

		if (devices) {
			*count = devices->now.value.integer;
			return true;
		}
	}
	return false;
}

static bool has_span(const struct stored_series *series)
{
	return metric_type_is_counter(series->metric.family->type) && series->has_before &&
	       series->now.value.integer >= series->before.value.integer &&
	       series->now.steady_ns > series->before.steady_ns;
}

bool series_increase(const struct stored_series *series, uint64_t *increase)
{
	if (!series->fresh || !has_span(series))
		return false;
	*increase = series->now.value.integer - series->before.value.integer;
	return true;
}

bool series_rate(const struct stored_series *series, double *per_second)
{
	if (!series || !has_span(series))
		return false;
	*per_second = (double)(series->now.value.integer - series->before.value.integer) *
		      (double)NS_PER_SECOND /
		      (double)(series->now.steady_ns - series->before.steady_ns);
	return true;
}
