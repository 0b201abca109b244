/* SPDX-License-Identifier: MIT */
#include "holdings.h"

#include <errno.h>
#include <stdlib.h>

struct listing {
	struct holdings found;
	struct owners *owners;
	const struct device_view *device;
	enum object_kind kind;
	int status;
	int messages;
};

static int compare_ids(const void *a, const void *b)
{
	const struct holding *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

const struct holding *holdings_find(const struct holdings *holdings, uint32_t id)
{
	struct holding key = { .id = id };

	if (!holdings->count)
		return NULL;
	return bsearch(&key, holdings->items, holdings->count, sizeof(key), compare_ids);
}

/* Also drops what the kernel gave twice. */
static void put_in_order(struct holdings *holdings)
{
	size_t kept = 1;

	if (holdings->count < 2)
		return;
	qsort(holdings->items, holdings->count, sizeof(*holdings->items), compare_ids);
	for (size_t i = 1; i < holdings->count; i++)
		if (holdings->items[i].id != holdings->items[kept - 1].id)
			holdings->items[kept++] = holdings->items[i];
	holdings->count = kept;
}

static int add_object(void *arg, const struct nldev_object *object)
{
	struct listing *listing = arg;
	struct holdings *found = &listing->found;
	struct holding *items;
	struct job *job = NULL;

	if (object->port && !listing->device->port_selected[object->port])
		return 0;
	items = array_reserve(found->items, &found->capacity, found->count + 1, sizeof(*items));
	if (!items)
		return -ENOMEM;
	found->items = items;
	if (object->module) {
		job = job_table_get(listing->owners->table, "kernel", object->module);
		if (!job)
			return -ENOMEM;
		job->start_ticks = 0;
	}
	items[found->count++] = (struct holding){
		.id = object->id,
		.pid = object->pid,
		.parent = object->parent,
		.has_parent = object->has_parent,
		.port = (uint8_t)object->port,
		.state = object->state,
		.length = object->length,
		.job = job,
	};
	return 0;
}

static void dump(struct listing *listing)
{
	listing->messages =
		nldev_dump_objects(visit_netlink(listing->owners->visit), listing->device->index,
				   listing->kind, add_object, listing);
	listing->status = MIN_OF(listing->messages, 0);
	put_in_order(&listing->found);
}

static void on_missing_object(void *arg, int error, struct nlmsghdr *reply)
{
	struct listing *listing = arg;
	struct nldev_object object;

	if (error == 0)
		error = nldev_parse_object(reply, listing->kind, &object);
	if (error == 0)
		error = add_object(listing, &object);
	/* EAGAIN is for a QP that is not on the port named, and lasts as long as the QP does. */
	if (error && error != -ENOENT && error != -EAGAIN)
		listing->status = error;
}

/* While one job frees objects, a dump passes over as many of another's. */
static void ask_for_missing(struct listing *listing, const struct holdings *before)
{
	struct nldev *netlink = visit_netlink(listing->owners->visit);
	size_t dumped = listing->found.count, next = 0;

	for (size_t i = 0; i < before->count && listing->status == 0; i++) {
		const struct holding *known = &before->items[i];

		while (next < dumped && listing->found.items[next].id < known->id)
			next++;
		if (next == dumped || listing->found.items[next].id != known->id)
			nldev_queue_object(netlink, listing->device->index, listing->kind,
					   known->id, known->port, on_missing_object, listing);
	}
	nldev_flush(netlink);
	if (listing->found.count > dumped)
		put_in_order(&listing->found);
}

/* The ids of PDs and contexts are not reused, so they tell an object from a later namesake. */
static struct job *earlier_job(const struct holding *holding, const struct holdings *before)
{
	const struct holding *earlier = holdings_find(before, holding->id);

	if (!earlier || !holding->has_parent || !earlier->has_parent ||
	    earlier->parent != holding->parent)
		return NULL;
	return earlier->job;
}

static const struct holding *parent_of(const struct holding *holding, const struct listing *parents)
{
	if (!holding || !holding->has_parent)
		return NULL;
	return holdings_find(&parents->found, holding->parent);
}

/* The kernel names no owner once a thread has gone; another may have made the PD or context. */
static void adopt_orphans(struct listing *listing)
{
	struct listing domains = { .owners = listing->owners,
				   .device = listing->device,
				   .kind = OBJECT_PD };
	struct listing contexts = { .owners = listing->owners,
				    .device = listing->device,
				    .kind = OBJECT_CONTEXT };
	bool has_domain = listing->kind != OBJECT_CQ;

	/* What these fail to show, as contexts do before Linux 5.13, stays in job-other. */
	if (has_domain)
		dump(&domains);
	dump(&contexts);
	for (size_t i = 0; i < listing->found.count; i++) {
		struct holding *holding = &listing->found.items[i];
		const struct holding *domain = parent_of(holding, &domains);
		const struct holding *context = parent_of(has_domain ? domain : holding, &contexts);

		if (!holding->job && !holding->pid && domain)
			holding->job = owners_find(listing->owners, domain->pid);
		if (!holding->job && !holding->pid && context)
			holding->job = owners_find(listing->owners, context->pid);
	}
	free(domains.found.items);
	free(contexts.found.items);
}

static void find_jobs(struct listing *listing, const struct holdings *before)
{
	bool has_orphans = false;

	for (size_t i = 0; i < listing->found.count; i++) {
		struct holding *holding = &listing->found.items[i];

		if (!holding->job)
			holding->job = owners_find(listing->owners, holding->pid);
		if (!holding->job)
			holding->job = earlier_job(holding, before);
		has_orphans |= !holding->job && !holding->pid;
	}
	if (has_orphans)
		adopt_orphans(listing);
}

int holdings_read(struct holdings *holdings, struct owners *owners,
		  const struct device_view *device, enum object_kind kind)
{
	struct listing listing = { .owners = owners, .device = device, .kind = kind };

	dump(&listing);
	/* With no earlier list to check a long dump against, it becomes that list for a second. */
	if (!holdings->count && listing.messages > 1) {
		struct holdings first = listing.found;

		listing.found = (struct holdings){ 0 };
		dump(&listing);
		ask_for_missing(&listing, &first);
		free(first.items);
	}
	ask_for_missing(&listing, holdings);
	if (listing.status) {
		free(listing.found.items);
		return listing.status;
	}
	find_jobs(&listing, holdings);
	free(holdings->items);
	*holdings = listing.found;
	return 0;
}

void holdings_hold_jobs(const struct holdings *holdings)
{
	for (size_t i = 0; i < holdings->count; i++)
		job_hold(holdings->items[i].job);
}

void holdings_tally(const struct holdings *holdings, struct job_table *table, enum object_kind kind)
{
	static const enum job_gauge counts[] = {
		[OBJECT_QP] = GAUGE_QPS, [OBJECT_CQ] = GAUGE_CQS, [OBJECT_MR] = GAUGE_MRS
	};

	for (size_t i = 0; i < holdings->count; i++) {
		const struct holding *holding = &holdings->items[i];
		uint64_t *gauges = job_or_other(table, holding->job)->gauges;

		gauges[counts[kind]]++;
		if (kind == OBJECT_QP && holding->state < QP_STATE_COUNT)
			gauges[GAUGE_QPS_IN_STATE + holding->state]++;
		/* All ones is the whole address space, paged on demand: no amount of memory. */
		if (kind == OBJECT_MR && holding->length != UINT64_MAX)
			gauges[GAUGE_MR_BYTES] +=
				MIN_OF(holding->length, UINT64_MAX - gauges[GAUGE_MR_BYTES]);
	}
}
