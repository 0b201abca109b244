/* SPDX-License-Identifier: MIT */
#include "objects.h"

#include <errno.h>
#include <stdlib.h>

struct object_dump {
	struct object_list found;
	struct thread_jobs *threads;
	const struct device_view *device;
	enum object_kind kind;
	int status;
	int messages;
};

const enum job_gauge object_counts[] = {
	[OBJECT_QP] = GAUGE_QPS,
	[OBJECT_CQ] = GAUGE_CQS,
	[OBJECT_MR] = GAUGE_MRS,
	[OBJECT_CONTEXT] = GAUGE_CONTEXTS,
};

static int compare_ids(const void *a, const void *b)
{
	const struct held_object *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

const struct held_object *object_list_find(const struct object_list *objects, uint32_t id)
{
	struct held_object key = { .id = id };

	if (!objects->count)
		return NULL;
	return bsearch(&key, objects->items, objects->count, sizeof(key), compare_ids);
}

/* Also drops what the kernel gave twice. */
static void put_in_order(struct object_list *objects)
{
	size_t kept = 1;

	if (objects->count < 2)
		return;
	qsort(objects->items, objects->count, sizeof(*objects->items), compare_ids);
	for (size_t i = 1; i < objects->count; i++)
		if (objects->items[i].id != objects->items[kept - 1].id)
			objects->items[kept++] = objects->items[i];
	objects->count = kept;
}

static int add_object(void *arg, const struct nldev_object *object)
{
	struct object_dump *dump = arg;
	struct object_list *found = &dump->found;
	struct held_object *items;
	struct job *job = NULL;

	/* The kernel takes longer for each message of a dump, so that a long one takes seconds. */
	if (found->count % 256 == 0)
		visit_heard(dump->threads->visit);
	if (object->port && !device_view_selects(dump->device, object->port))
		return 0;
	items = array_reserve(found->items, &found->capacity, found->count + 1, sizeof(*items));
	if (!items)
		return -ENOMEM;
	found->items = items;
	if (object->module) {
		job = job_table_get(dump->threads->table, "kernel", object->module,
				    (struct job_origin){ STANDING_SYSTEM, 0 });
		if (!job)
			return -ENOMEM;
		job->start_ticks = 0;
	}
	items[found->count++] = (struct held_object){
		.id = object->id,
		.pid = object->pid,
		.parent = object->parent,
		.has_parent = object->has_parent,
		.port = (uint16_t)object->port,
		.state = object->state,
		.is_modules = object->module != NULL,
		.length = object->length,
		.job = job,
	};
	return 0;
}

static void run_dump(struct object_dump *dump)
{
	dump->messages = nldev_dump_objects(dump->threads->visit->netlink, dump->device->index,
					    dump->kind, add_object, dump);
	dump->status = MIN_OF(dump->messages, 0);
	visit_heard(dump->threads->visit);
	put_in_order(&dump->found);
}

static void on_missing_object(void *arg, int error, struct nlmsghdr *reply)
{
	struct object_dump *dump = arg;
	struct nldev_object object;

	if (error == 0)
		error = nldev_parse_object(reply, dump->kind, &object);
	if (error == 0)
		error = add_object(dump, &object);
	/* EAGAIN is for a QP that is not on the port named, and lasts as long as the QP does. */
	if (error && error != -ENOENT && error != -EAGAIN)
		dump->status = error;
}

/* While one job frees objects, a dump passes over as many of another's. */
static void ask_for_missing(struct object_dump *dump, const struct object_list *before)
{
	struct netlink_batch *netlink = dump->threads->visit->netlink;
	size_t dumped = dump->found.count, next = 0;

	for (size_t i = 0; i < before->count && dump->status == 0; i++) {
		const struct held_object *known = &before->items[i];

		while (next < dumped && dump->found.items[next].id < known->id)
			next++;
		if (next == dumped || dump->found.items[next].id != known->id)
			nldev_queue_object(netlink, dump->device->index, dump->kind, known->id,
					   known->port, on_missing_object, dump);
	}
	netlink_flush(netlink);
	if (dump->found.count > dumped)
		put_in_order(&dump->found);
}

/* The ids of PDs and contexts are not reused, so they tell an object from a later namesake. */
static struct job *earlier_job(const struct held_object *object, const struct object_list *before,
			       enum object_kind kind)
{
	const struct held_object *earlier = object_list_find(before, object->id);

	if (earlier && kind == OBJECT_CONTEXT)
		return earlier->job;
	if (!earlier || !object->has_parent || !earlier->has_parent ||
	    earlier->parent != object->parent)
		return NULL;
	return earlier->job;
}

static const struct held_object *parent_of(const struct held_object *object,
					   const struct object_dump *parents)
{
	if (!object || !object->has_parent)
		return NULL;
	return object_list_find(&parents->found, object->parent);
}

/* The kernel names no owner once a thread has gone; another may have made the PD or context. */
static void adopt_orphans(struct object_dump *dump)
{
	struct object_dump domains = { .threads = dump->threads,
				       .device = dump->device,
				       .kind = OBJECT_PD };
	struct object_dump contexts = { .threads = dump->threads,
					.device = dump->device,
					.kind = OBJECT_CONTEXT };
	bool has_domain = dump->kind != OBJECT_CQ;

	/* What these fail to show, as contexts do before Linux 5.13, stays in job-other. */
	if (has_domain)
		run_dump(&domains);
	run_dump(&contexts);
	for (size_t i = 0; i < dump->found.count; i++) {
		struct held_object *object = &dump->found.items[i];
		const struct held_object *domain = parent_of(object, &domains);
		const struct held_object *context =
			parent_of(has_domain ? domain : object, &contexts);

		if (!object->job && !object->pid && domain)
			object->job = thread_jobs_find(dump->threads, domain->pid);
		if (!object->job && !object->pid && context)
			object->job = thread_jobs_find(dump->threads, context->pid);
	}
	free(domains.found.items);
	free(contexts.found.items);
}

/* A thread that opens the device and ends leaves its context to those that make PDs or CQs on it.
 */
static void adopt_contexts(struct object_dump *contexts)
{
	static const enum object_kind kinds[] = { OBJECT_PD, OBJECT_CQ };

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		struct object_dump children = { .threads = contexts->threads,
						.device = contexts->device,
						.kind = kinds[kind] };

		run_dump(&children);
		for (size_t i = 0; i < children.found.count; i++) {
			const struct held_object *child = &children.found.items[i];
			const struct held_object *context = parent_of(child, contexts);

			if (context && !context->job && !context->pid)
				contexts->found.items[context - contexts->found.items].job =
					thread_jobs_find(contexts->threads, child->pid);
		}
		free(children.found.items);
	}
}

static void find_jobs(struct object_dump *dump, const struct object_list *before)
{
	bool has_orphans = false;

	for (size_t i = 0; i < dump->found.count; i++) {
		struct held_object *object = &dump->found.items[i];

		/* Between the group's turns, only what is new is worth reading /proc for. */
		if (!object->job && !visit_is_due(dump->threads->visit))
			object->job = earlier_job(object, before, dump->kind);
		if (!object->job)
			object->job = thread_jobs_find(dump->threads, object->pid);
		if (!object->job)
			object->job = earlier_job(object, before, dump->kind);
		has_orphans |= !object->job && !object->pid;
	}
	if (has_orphans && dump->kind == OBJECT_CONTEXT)
		adopt_contexts(dump);
	else if (has_orphans)
		adopt_orphans(dump);
}

int object_list_read(struct object_list *objects, struct thread_jobs *threads,
		     const struct device_view *device, enum object_kind kind)
{
	struct object_dump dump = { .threads = threads, .device = device, .kind = kind };

	run_dump(&dump);
	/* With no earlier list to check a long dump against, it becomes that list for a second. */
	if (!objects->count && dump.messages > 1) {
		struct object_list first = dump.found;

		dump.found = (struct object_list){ 0 };
		run_dump(&dump);
		ask_for_missing(&dump, &first);
		free(first.items);
	}
	ask_for_missing(&dump, objects);
	if (dump.status) {
		free(dump.found.items);
		return dump.status;
	}
	find_jobs(&dump, objects);
	free(objects->items);
	*objects = dump.found;
	return 0;
}

void object_list_hold_jobs(const struct object_list *objects)
{
	for (size_t i = 0; i < objects->count; i++)
		job_hold(objects->items[i].job);
}

void object_list_add_up(const struct object_list *objects, struct job_table *table,
			enum object_kind kind)
{
	for (size_t i = 0; i < objects->count; i++) {
		const struct held_object *object = &objects->items[i];
		struct job_sums *sums = &job_or_other(table, object->job)->sums;
		uint64_t *gauges = sums->gauges;

		gauges[object_counts[kind]]++;
		if (kind == OBJECT_QP && object->state < QP_STATE_COUNT)
			gauges[GAUGE_QPS_IN_STATE + object->state]++;
		/* Some drivers record no length for a dma-buf. */
		if (kind == OBJECT_MR && !object->length && !object->is_modules)
			sums->has_unsized_region = true;
		/* All ones is the whole address space, paged on demand: no amount of memory. */
		if (kind == OBJECT_MR && object->length != UINT64_MAX)
			gauges[GAUGE_MR_BYTES] +=
				MIN_OF(object->length, UINT64_MAX - gauges[GAUGE_MR_BYTES]);
	}
}
