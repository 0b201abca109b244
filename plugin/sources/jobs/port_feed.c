/* SPDX-License-Identifier: MIT */
#include "port_feed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "nldev_objects.h"

struct port_feeds {
	/* Never held across a call into the kernel, so a hung group holds up no device. */
	pthread_mutex_t lock;
	TAILQ_HEAD(, port_feed) list;
	size_t open_count;
	size_t closed_count;

	/* A dump needs a socket to itself, which the one that devices share is not. */
	pthread_mutex_t dump_lock;
	struct netlink_socket *netlink;
};

void *port_feeds_new(void)
{
	struct port_feeds *feeds = allocate(sizeof(*feeds));

	if (!feeds)
		return NULL;
	feeds->netlink = nldev_socket_new();
	if (!feeds->netlink) {
		free(feeds);
		return NULL;
	}
	pthread_mutex_init(&feeds->lock, NULL);
	pthread_mutex_init(&feeds->dump_lock, NULL);
	TAILQ_INIT(&feeds->list);
	return feeds;
}

void port_record_free(struct port_record *record)
{
	free(record->contexts.items);
	free(record);
}

static void free_feed(struct port_feed *feed)
{
	for (struct port_record *record = TAILQ_FIRST(&feed->records), *next; record;
	     record = next) {
		next = TAILQ_NEXT(record, link);
		port_record_free(record);
	}
	for (size_t i = 0; i < feed->counter_count; i++)
		free(feed->counters[i]);
	free(feed->counters);
	free(feed);
}

void port_feeds_free(void *shared)
{
	struct port_feeds *feeds = shared;

	for (struct port_feed *feed = TAILQ_FIRST(&feeds->list), *next; feed; feed = next) {
		next = TAILQ_NEXT(feed, link);
		free_feed(feed);
	}
	netlink_socket_free(feeds->netlink);
	pthread_mutex_destroy(&feeds->lock);
	pthread_mutex_destroy(&feeds->dump_lock);
	free(feeds);
}

struct port_feed *port_feed_open(struct port_feeds *feeds, uint32_t device_index)
{
	struct port_feed *feed = NULL;

	pthread_mutex_lock(&feeds->lock);
	if (feeds->closed_count < MAX_CLOSED_FEEDS)
		feed = allocate(sizeof(*feed));
	if (feed) {
		feed->device_index = device_index;
		TAILQ_INIT(&feed->records);
		TAILQ_INSERT_TAIL(&feeds->list, feed, link);
		feeds->open_count++;
	}
	pthread_mutex_unlock(&feeds->lock);
	return feed;
}

void port_feed_close(struct port_feeds *feeds, struct port_feed *feed)
{
	bool was_last;

	pthread_mutex_lock(&feeds->lock);
	feed->is_closed = true;
	feeds->closed_count++;
	was_last = --feeds->open_count == 0;
	pthread_mutex_unlock(&feeds->lock);
	if (!was_last)
		return;
	pthread_mutex_lock(&feeds->dump_lock);
	netlink_socket_rest(feeds->netlink);
	pthread_mutex_unlock(&feeds->dump_lock);
}

static int compare_ids(const void *a, const void *b)
{
	const uint32_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

bool id_list_has(const struct id_list *list, uint32_t id)
{
	return list->count && bsearch(&id, list->items, list->count, sizeof(id), compare_ids);
}

static int add_context(void *arg, const struct nldev_object *context)
{
	struct id_list *list = arg;
	uint32_t *items =
		array_reserve(list->items, &list->capacity, list->count + 1, sizeof(*items));

	if (!items)
		return -ENOMEM;
	list->items = items;
	items[list->count++] = context->id;
	return 0;
}

static void put_in_order(struct id_list *list)
{
	size_t kept = 1;

	if (list->count < 2)
		return;
	qsort(list->items, list->count, sizeof(*list->items), compare_ids);
	for (size_t i = 1; i < list->count; i++)
		if (list->items[i] != list->items[kept - 1])
			list->items[kept++] = list->items[i];
	list->count = kept;
}

int port_feed_list_contexts(struct port_feeds *feeds, const struct port_feed *feed,
			    struct id_list *contexts)
{
	struct netlink_batch batch;
	int messages;

	netlink_batch_init(&batch, feeds->netlink);
	pthread_mutex_lock(&feeds->dump_lock);
	messages = nldev_dump_objects(&batch, feed->device_index, OBJECT_CONTEXT, add_context,
				      contexts);
	pthread_mutex_unlock(&feeds->dump_lock);
	put_in_order(contexts);
	return MIN_OF(messages, 0);
}

static bool are_same(const struct id_list *a, const struct id_list *b)
{
	return a->count == b->count &&
	       (!a->count || memcmp(a->items, b->items, a->count * sizeof(*a->items)) == 0);
}

/* Totals lose nothing by it. Who had the device in between is known only if that did not change. */
static void fold(struct port_record *into, const struct port_record *earlier)
{
	into->is_blind |= earlier->is_blind || !are_same(&into->contexts, &earlier->contexts);
	for (size_t i = 0; i < earlier->count; i++)
		if (into->totals[i].state < earlier->totals[i].state)
			into->totals[i] = earlier->totals[i];
}

void port_feed_add(struct port_feeds *feeds, struct port_feed *feed, struct port_record *record)
{
	pthread_mutex_lock(&feeds->lock);
	if (feed->record_count == MAX_WAITING_RECORDS) {
		struct port_record *last = TAILQ_LAST(&feed->records, port_records);

		fold(record, last);
		TAILQ_REMOVE(&feed->records, last, link);
		port_record_free(last);
	} else {
		feed->record_count++;
	}
	TAILQ_INSERT_TAIL(&feed->records, record, link);
	pthread_mutex_unlock(&feeds->lock);
}

struct port_feed *port_feed_claim(struct port_feeds *feeds)
{
	struct port_feed *feed;

	pthread_mutex_lock(&feeds->lock);
	TAILQ_FOREACH(feed, &feeds->list, link)
		if (!feed->is_claimed)
			break;
	if (feed)
		feed->is_claimed = true;
	pthread_mutex_unlock(&feeds->lock);
	return feed;
}

struct port_record *port_feed_take(struct port_feeds *feeds, struct port_feed *feed,
				   uint64_t until_ns)
{
	struct port_record *record;

	pthread_mutex_lock(&feeds->lock);
	record = TAILQ_FIRST(&feed->records);
	if (record && record->span.ended_ns > until_ns)
		record = NULL;
	if (record) {
		TAILQ_REMOVE(&feed->records, record, link);
		feed->record_count--;
	}
	pthread_mutex_unlock(&feeds->lock);
	return record;
}

bool port_feed_retire(struct port_feeds *feeds, struct port_feed *feed)
{
	bool is_over;

	pthread_mutex_lock(&feeds->lock);
	is_over = feed->is_closed && !feed->record_count;
	if (is_over) {
		TAILQ_REMOVE(&feeds->list, feed, link);
		feeds->closed_count--;
	}
	pthread_mutex_unlock(&feeds->lock);
	if (is_over)
		free_feed(feed);
	return is_over;
}
