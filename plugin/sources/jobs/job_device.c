/* SPDX-License-Identifier: MIT */
#include "job_device.h"

#include <errno.h>
#include <stdlib.h>

/* Objects are at the positions of their kinds, and QPs before the sets that are bound to them. */
static const struct part {
	const char *name;
	enum object_kind kind;
	/* The error that says that there is no way to list it, or 0. */
	int unsupported;
} parts[PART_COUNT] = {
	/* The kernel asks the driver about each, and mana has no query_qp. */
	{ "QPs", OBJECT_QP, -EOPNOTSUPP },
	{ "CQs", OBJECT_CQ, 0 },
	{ "MRs", OBJECT_MR, 0 },
	/* The command is unknown before Linux 5.13. */
	{ "contexts", OBJECT_CONTEXT, -EINVAL },
	{ "counter sets", OBJECT_COUNTER_SET, 0 },
};

static void note_removal(void *arg, int error, struct nlmsghdr *reply)
{
	(void)reply;
	*(bool *)arg = error == -EINVAL;
}

static bool was_removed(struct visit *visit, uint32_t index)
{
	struct nldev_request request = { RDMA_NLDEV_CMD_GET,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, index } } };
	bool removed = false;

	nldev_queue(visit->netlink, &request, note_removal, &removed);
	netlink_flush(visit->netlink);
	return removed;
}

/*
 * Sums wait for a part so that a passing fault draws no dip. A single report draws nothing, and
 * nor does a part that has only ever failed. A device that is stuck may just be slow to start.
 */
static bool is_worth_awaiting(const struct part_state *state, const struct visit *visit,
			      const struct device_view *view)
{
	return !visit->context->options->reports_once && (state->has_answered || view->stuck);
}

static void note_failure(struct job_device *device, struct visit *visit,
			 const struct device_view *view, const struct part *part, int status)
{
	struct part_state *state = &device->parts[part - parts];

	if (was_removed(visit, view->index))
		return;
	/* Such a list works only while it is empty, so the sums lose nothing that they had. */
	state->is_unsupported = status == part->unsupported && !device->objects[part->kind].count;
	if (!state->is_unsupported) {
		fault_raise(&state->fault, visit, "jobs: cannot list the %s of %s%s: %s",
			    part->name, view->name.shown,
			    is_worth_awaiting(state, visit, view) ? ", so their sums are withheld"
								  : "",
			    part->kind == OBJECT_COUNTER_SET && status == -EMSGSIZE
				    ? "one has more QPs than the kernel can put in a message"
				    : errno_text(status));
		return;
	}
	state->share.state = SHARE_LEFT_OUT;
	if (part->kind != OBJECT_QP || device->no_qps_logged)
		return;
	device->no_qps_logged = true;
	visit_log(
		visit, SEVERITY_WARNING,
		"jobs: cannot list the QPs of %s, since its driver cannot query them; the sums leave them out, as job_devices_left_out shows",
		view->name.shown);
}

static bool read_part(struct job_device *device, struct thread_jobs *threads,
		      const struct device_view *view, const struct part *part)
{
	struct fault *fault = &device->parts[part - parts].fault;
	uint64_t heard_ns;
	int status;

	if (view->stuck || !fault_allows_try(fault))
		return false;
	if (part->kind == OBJECT_COUNTER_SET)
		status = bound_sets_read(&device->sets, threads, view, &device->objects[OBJECT_QP]);
	else
		status = object_list_read(&device->objects[part->kind], threads, view, part->kind);
	heard_ns = visit_heard(threads->visit);
	device->parts[part - parts].has_answered |= status == 0;
	if (status == 0 && part->kind == OBJECT_CONTEXT)
		device->contexts_listed_ns = heard_ns;
	if (status == 0)
		fault_clear(fault, threads->visit, "jobs: listing the %s of %s", part->name,
			    view->name.shown);
	else
		note_failure(device, threads->visit, view, part, status);
	return status == 0;
}

void job_device_read(struct job_device *device, struct thread_jobs *threads,
		     const struct device_view *view, unsigned int wanted)
{
	char given_up[64] = "";

	for (size_t state = 0; state < ARRAY_SIZE(device->kinds); state++)
		device->kinds[state] = 0;
	for (const struct part *part = parts; part < parts + PART_COUNT; part++) {
		struct part_state *state = &device->parts[part - parts];
		struct share *share = &state->share;
		uint64_t patience_ns =
			is_worth_awaiting(state, threads->visit, view) ? SHARE_PATIENCE_NS : 0;

		if (!(wanted & KIND_BIT(part->kind)))
			continue;
		if (read_part(device, threads, view, part))
			share->state = SHARE_GIVEN;
		else if (share_miss(share, threads->visit->now_ns, patience_ns))
			text_list_add(given_up, sizeof(given_up), part->name);
		device->kinds[share->state] |= KIND_BIT(part->kind);
	}
	if (given_up[0])
		visit_log(
			threads->visit, SEVERITY_WARNING,
			"jobs: the sums of any other devices go on without %s (%s), as job_devices_left_out shows",
			view->name.shown, given_up);
}

void job_device_read_contexts(struct job_device *device, struct thread_jobs *threads,
			      const struct device_view *view)
{
	if (!job_device_lacks_contexts(device))
		read_part(device, threads, view, &parts[OBJECT_CONTEXT]);
}

void job_device_hold_jobs(struct job_device *device, struct visit *visit, unsigned int published)
{
	unsigned int left_out = device->kinds[SHARE_LEFT_OUT];

	for (size_t kind = 0; kind < HELD_KIND_COUNT; kind++) {
		if (left_out & KIND_BIT(kind))
			device->objects[kind].count = 0;
		object_list_hold_jobs(&device->objects[kind]);
	}
	/* In totals that have gone on, what it counted meanwhile would be a spike. */
	if (left_out & published & KIND_BIT(OBJECT_COUNTER_SET)) {
		bound_sets_release(&device->sets, visit);
		device->sets = (struct bound_sets){ 0 };
	}
	bound_sets_hold_jobs(&device->sets);
}

static void note_lack(struct job *job, const struct job_device *device, unsigned int kinds)
{
	job->sums.lacks |= kinds;
	job->sums.gauges[GAUGE_DEVICES_LEFT_OUT] += job->sums.seen_on != device;
	job->sums.seen_on = device;
}

/* A job with no context and no CQ on the device has nothing there, and its sums are whole. */
static void mark_users(const struct job_device *device, struct job_table *table, unsigned int kinds)
{
	if (device->kinds[SHARE_GIVEN] & (KIND_BIT(OBJECT_CONTEXT) | KIND_BIT(OBJECT_CQ))) {
		for (size_t kind = 0; kind < HELD_KIND_COUNT; kind++)
			for (size_t i = 0; i < device->objects[kind].count; i++)
				note_lack(job_or_other(table, device->objects[kind].items[i].job),
					  device, kinds);
		return;
	}
	for (size_t i = 0; i < table->count; i++)
		note_lack(table->jobs[i], device, kinds);
	/* Its zeroes stay, as the sign that the group is being read. */
	note_lack(&table->other, device, 0);
}

void job_device_add_up(struct job_device *device, struct job_table *table, struct visit *visit)
{
	unsigned int left_out = device->kinds[SHARE_LEFT_OUT];

	for (enum object_kind kind = 0; kind < HELD_KIND_COUNT; kind++)
		object_list_add_up(&device->objects[kind], table, kind);
	bound_sets_credit(&device->sets, table, visit);
	/* Where the kernel lists no contexts, their count is withheld and the other sums are whole.
	 */
	if (left_out == KIND_BIT(OBJECT_CONTEXT) && job_device_lacks_contexts(device))
		return;
	if (left_out)
		mark_users(device, table, left_out);
}

void job_device_release(struct job_device *device, struct visit *visit)
{
	for (size_t kind = 0; kind < HELD_KIND_COUNT; kind++)
		free(device->objects[kind].items);
	bound_sets_release(&device->sets, visit);
}
