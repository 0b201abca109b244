/* SPDX-License-Identifier: MIT */
#include "board.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

/* The core counts stuck devices, and names them only in events. */
static const struct metric stuck_metric = {
	"stuck", "stuck", "1 while this device's driver does not answer in time; otherwise absent.",
	TYPE_GAUGE, GROUP_SELF
};

static int fixed_id(const struct metric *metric)
{
	for (int id = 0; id < FIXED_METRIC_COUNT; id++)
		if (metric == &fixed_metrics[id])
			return id;
	return NOT_FIXED;
}

static void *noting_failure(struct board *board, void *allocation)
{
	board->out_of_memory |= !allocation;
	return allocation;
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

/* Moves each of three texts into one new block, which starts with the first. */
static char *copy_texts(struct board *board, const char **texts[3])
{
	size_t size = 0;
	char *block, *next;

	for (size_t i = 0; i < 3; i++)
		size += strlen(or_empty(*texts[i])) + 1;
	block = next = noting_failure(board, malloc(size));
	for (size_t i = 0; block && i < 3; i++) {
		const char *text = or_empty(*texts[i]);

		*texts[i] = next;
		next = stpcpy(next, text) + 1;
	}
	return block;
}

static void empty_item(struct item *item)
{
	while (item->count)
		free(item->series[--item->count].texts);
	item->status_readings_left = 0;
}

static void release_item(struct item *item)
{
	empty_item(item);
	free(item->series);
	free((char *)item->subject.device);
}

static bool is_hardware(const struct subject *subject)
{
	return subject->kind == SUBJECT_PORT || subject->kind == SUBJECT_DEVICE;
}

static bool same_subject(const struct subject *a, const struct subject *b)
{
	if (a->kind != b->kind)
		return false;
	if (is_hardware(a))
		return a->port == b->port && strcmp(a->device, b->device) == 0;
	return strcmp(a->instance, b->instance) == 0;
}

static struct item *find_or_add_item(struct board *board, const struct subject *subject)
{
	struct item *items, item = { .subject = *subject };

	for (size_t tried = 0; tried < board->count; tried++, board->cursor++) {
		board->cursor %= board->count;
		if (same_subject(&board->items[board->cursor].subject, subject))
			return &board->items[board->cursor];
	}
	items = array_reserve(board->items, &board->capacity, board->count + 1, sizeof(*items));
	if (!noting_failure(board, items))
		return NULL;
	board->items = items;
	if (!copy_texts(board, (const char **[]){ &item.subject.device, &item.subject.job_kind,
						  &item.subject.job_id }))
		return NULL;
	board->cursor = board->count++;
	items[board->cursor] = item;
	return &items[board->cursor];
}

/* hw_x is what the core calls a driver's x, but may also be the driver's own name for another. */
static void keep_names_apart(struct item *item, struct metric *added)
{
	for (size_t i = 0; i < item->count; i++) {
		struct metric *other = &item->series[i].metric;

		if (other->group == added->group && strcmp(other->name, added->name) == 0) {
			other->name = other->series;
			added->name = added->series;
		}
	}
	if (!added->name[0])
		added->name = added->series;
}

static struct series *find_or_add_series(struct board *board, struct item *item,
					 const struct metric *metric)
{
	struct series *all, added = { .metric = *metric, .is_new = board->readings > 0 };

	for (size_t tried = 0; tried < item->count; tried++) {
		struct series *series = &item->series[item->cursor++ % item->count];

		if (series->metric.type == metric->type && series->metric.group == metric->group &&
		    strcmp(series->metric.series, metric->series) == 0)
			return series;
	}
	all = array_reserve(item->series, &item->capacity, item->count + 1, sizeof(*all));
	if (!noting_failure(board, all))
		return NULL;
	item->series = all;
	added.fixed = fixed_id(metric);
	added.texts = copy_texts(board, (const char **[]){ &added.metric.name, &added.metric.series,
							   &added.metric.help });
	if (!added.texts)
		return NULL;
	keep_names_apart(item, &added.metric);
	all[item->count] = added;
	return &all[item->count++];
}

static uint64_t readings_in(const struct board *board, const struct sample_time *time)
{
	return MAX_OF(time->interval_ns / board->interval_ns, 1);
}

static void record(struct board *board, struct item *item, const struct sample *sample,
		   const struct sample_time *time)
{
	struct series *series = find_or_add_series(board, item, sample->metric);

	if (!series)
		return;
	if (!series->fresh && series->wall_ns) {
		series->before = series->now;
		series->has_before = true;
	}
	series->now = (struct point){ sample->value, time->wall_ns - board->wall_offset_ns };
	series->wall_ns = time->wall_ns;
	series->fresh = true;
	series->readings_left = readings_in(board, time);
}

static void take_sample(void *host, const struct sample *sample, const struct sample_time *time)
{
	struct item *item = find_or_add_item(host, sample->subject);

	if (item)
		record(host, item, sample, time);
}

static void take_port(void *host, const struct port_status *status, const struct sample_time *time)
{
	struct item *item = find_or_add_item(host, status->subject);

	if (!item)
		return;
	/* Devices can swap names between two readings. */
	if (item->origin && item->origin != (uintptr_t)status->subject)
		empty_item(item);
	item->origin = (uintptr_t)status->subject;
	memcpy(item->subject.netdev, status->subject->netdev, sizeof(item->subject.netdev));
	item->status = *status;
	item->status.subject = NULL;
	item->status.optional_counters = NULL;
	item->status_readings_left = readings_in(host, time);
}

static void add_message(struct board *board, struct message message, const char *text)
{
	struct message *messages = array_reserve(board->messages, &board->message_capacity,
						 board->message_count + 1, sizeof(*messages));

	if (!noting_failure(board, messages))
		return;
	board->messages = messages;
	message.text = noting_failure(board, strdup(text));
	if (message.text)
		messages[board->message_count++] = message;
}

static void take_log(void *host, enum severity severity, const char *text)
{
	add_message(host, (struct message){ .severity = severity, .fixed = NOT_FIXED }, text);
}

/* Counters start anew in a device that has come back, and have no sure time in a stuck one. */
static void take_device_event(struct board *board, const struct event *event, int fixed)
{
	struct item *device = find_or_add_item(board, event->subject);

	if (!device)
		return;
	device->stuck = fixed == METRIC_STUCK_DEVICES && event->severity != SEVERITY_OKAY;
	for (size_t i = 0; i < board->count; i++) {
		struct item *item = &board->items[i];

		if (!is_hardware(&item->subject) ||
		    strcmp(item->subject.device, event->subject->device) != 0)
			continue;
		if (fixed == METRIC_DEVICES || device->stuck)
			empty_item(item);
		for (size_t n = 0; n < item->count; n++)
			item->series[n].has_before = false;
	}
}

static void take_event(void *host, const struct event *event)
{
	int fixed = fixed_id(event->metric);

	if (fixed == METRIC_DEVICES || fixed == METRIC_STUCK_DEVICES)
		take_device_event(host, event, fixed);
	/* That one is in the log too. */
	if (fixed != METRIC_STUCK_DEVICES)
		add_message(host, (struct message){ event->severity, true, fixed, NULL },
			    event->text);
}

struct sink board_sink(struct board *board)
{
	return (struct sink){ take_sample, take_port, take_event, take_log, board };
}

void board_begin(struct board *board)
{
	board->wall_offset_ns = clock_wall_ns() - clock_monotonic_ns();
	for (size_t i = 0; i < board->count; i++) {
		struct item *item = &board->items[i];

		item->status_readings_left -= item->status_readings_left > 0;
		for (size_t n = 0; n < item->count; n++) {
			item->series[n].fresh = item->series[n].is_new = false;
			item->series[n].readings_left--;
		}
	}
}

/* Returns whether anything is left. */
static bool drop_lapsed(struct item *item)
{
	size_t kept = 0;

	for (size_t i = 0; i < item->count; i++) {
		if (item->series[i].readings_left)
			item->series[kept++] = item->series[i];
		else
			free(item->series[i].texts);
	}
	item->count = kept;
	if (!item->status_readings_left)
		item->status = (struct port_status){ .driver = "" };
	return item->count || item->status_readings_left;
}

static int compare_items(const void *first, const void *second)
{
	const struct subject *a = &((const struct item *)first)->subject;
	const struct subject *b = &((const struct item *)second)->subject;
	int order = is_hardware(a) && is_hardware(b) ? strverscmp(a->device, b->device) : 0;

	if (order || a->kind == b->kind)
		return order ? order : strverscmp(a->instance, b->instance);
	if (is_hardware(a) && is_hardware(b))
		return a->kind == SUBJECT_DEVICE ? -1 : 1;
	return (int)a->kind - (int)b->kind;
}

void board_end(struct board *board)
{
	struct sample_time now = { clock_wall_ns(), board->interval_ns };
	size_t kept = 0;

	for (size_t i = 0; i < board->count; i++) {
		struct item *item = &board->items[i];

		if (item->stuck)
			record(board, item, &(struct sample){ NULL, &stuck_metric, 1 }, &now);
		if (drop_lapsed(item))
			board->items[kept++] = *item;
		else
			release_item(item);
	}
	board->count = kept;
	if (kept)
		qsort(board->items, kept, sizeof(*board->items), compare_items);
	board->readings++;
}

void board_clear_messages(struct board *board)
{
	while (board->message_count)
		free(board->messages[--board->message_count].text);
}

void board_release(struct board *board)
{
	board_clear_messages(board);
	free(board->messages);
	while (board->count)
		release_item(&board->items[--board->count]);
	free(board->items);
}

const struct series *item_find(const struct item *item, enum fixed_metric metric)
{
	item_for_each(series, item)
		if (series->fixed == (int)metric)
			return series;
	return NULL;
}

bool board_count_devices(const struct board *board, uint64_t *count)
{
	board_for_each(item, board) {
		const struct series *devices = item_find(item, METRIC_DEVICES);

		if (devices) {
			*count = devices->now.value;
			return true;
		}
	}
	return false;
}

struct item_name item_name(const struct item *item)
{
	const struct subject *subject = &item->subject;
	struct item_name name;

	if (subject->kind == SUBJECT_PORT)
		text_format(name.text, sizeof(name.text), "%s:%u", subject->device, subject->port);
	else if (subject->kind == SUBJECT_JOB)
		text_format(name.text, sizeof(name.text), "job %s%s%s", subject->job_kind,
			    subject->job_id[0] ? " " : "", subject->job_id);
	else
		text_copy(name.text, sizeof(name.text),
			  is_hardware(subject) ? subject->device : subject->instance);
	text_make_printable(name.text);
	return name;
}

static bool has_span(const struct series *series)
{
	return metric_type_is_counter(series->metric.type) && series->has_before &&
	       series->now.value >= series->before.value &&
	       series->now.steady_ns > series->before.steady_ns;
}

bool series_increase(const struct series *series, uint64_t *increase)
{
	if (!series->fresh || !has_span(series))
		return false;
	*increase = series->now.value - series->before.value;
	return true;
}

bool series_rate(const struct series *series, double *per_second)
{
	if (!series || !has_span(series))
		return false;
	*per_second = (double)(series->now.value - series->before.value) * (double)NS_PER_SECOND /
		      (double)(series->now.steady_ns - series->before.steady_ns);
	return true;
}

const char *port_state_word(const struct port_status *status)
{
	static const char *const logical[] = { NULL, "down", "init", "armed", "active", "active" };
	static const char *const physical[] = { NULL, "sleeping", "polling", "disabled",
						"training" };
	uint64_t state = status->attributes[ATTRIBUTE_STATE];
	uint64_t phys_state = status->attributes[ATTRIBUTE_PHYS_STATE];

	if (!port_status_has(status, ATTRIBUTE_STATE) || !state || state >= ARRAY_SIZE(logical))
		return "unknown";
	if (state == PORT_DOWN && port_status_has(status, ATTRIBUTE_PHYS_STATE) && phys_state &&
	    phys_state < ARRAY_SIZE(physical))
		return physical[phys_state];
	return logical[state];
}

bool port_is_active(const struct port_status *status)
{
	return port_status_has(status, ATTRIBUTE_STATE) &&
	       port_state_is_active(status->attributes[ATTRIBUTE_STATE]);
}

bool port_has_rate(const struct port_status *status)
{
	return port_status_has(status, ATTRIBUTE_STATE) &&
	       status->attributes[ATTRIBUTE_STATE] > PORT_DOWN &&
	       port_status_has(status, ATTRIBUTE_RATE) && status->attributes[ATTRIBUTE_RATE];
}

bool port_is_degraded(const struct port_status *status)
{
	return port_has_rate(status) && status->attributes[ATTRIBUTE_RATE] < status->expected_rate;
}
