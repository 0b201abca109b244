/* SPDX-License-Identifier: MIT */
/*
 * Switches on the optional counters that the options name, and off again at the end. Their values
 * come with the driver's other counters.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "nldev.h"
#include "sources.h"

#define MAX_OPTIONAL_COUNTERS 64
#define NAME_LIST_SIZE 2048

/* Bit N of a mask stands for indexes[N]; a port's list is fixed while it is registered. */
struct switches {
	const struct selection *selection;
	int error;
	uint32_t indexes[MAX_OPTIONAL_COUNTERS];
	size_t count;
	uint64_t on;
	uint64_t wanted;
	char names[NAME_LIST_SIZE];
};

struct optional_counters {
	bool settled;
	struct fault fault;
	/* Those that were off until we switched them on. */
	uint64_t ours;
	char *names;
};

static void on_counter(void *arg, const char *name, uint32_t index, bool enabled)
{
	struct switches *switches = arg;
	uint64_t bit;

	/* The kernel takes only a complete list, so with a partial one we would switch some off. */
	if (switches->count == MAX_OPTIONAL_COUNTERS) {
		switches->error = -E2BIG;
		return;
	}
	bit = UINT64_C(1) << switches->count;
	switches->indexes[switches->count++] = index;
	switches->on |= enabled ? bit : 0;
	switches->wanted |= selection_admits(switches->selection, &name, 1) ? bit : 0;
	text_list_add(switches->names, sizeof(switches->names), name);
}

static void on_reply(void *arg, int error, struct nlmsghdr *reply)
{
	struct switches *switches = arg;

	if (error == 0)
		error = nldev_parse_optional_counters(reply, on_counter, switches);
	if (error)
		switches->error = error;
}

static int read_switches(struct visit *visit, struct switches *switches)
{
	*switches = (struct switches){ .selection = visit_settings(visit) };
	visit_queue(visit, RDMA_NLDEV_CMD_STAT_GET_STATUS, on_reply, switches);
	netlink_flush(visit->netlink);
	visit_heard(visit);
	return switches->error;
}

static int write_switches(struct visit *visit, const struct switches *switches, uint64_t on)
{
	uint32_t indexes[MAX_OPTIONAL_COUNTERS];
	size_t count = 0;

	if (on == switches->on)
		return 0;
	for (size_t i = 0; i < switches->count; i++)
		if (on & UINT64_C(1) << i)
			indexes[count++] = switches->indexes[i];
	return nldev_set_optional_counters(visit->netlink, visit->device->index,
					   visit->port->number, indexes, count);
}

static int switch_on(struct optional_counters *self, struct visit *visit)
{
	struct switches switches;
	uint64_t on_before;
	int status = read_switches(visit, &switches);

	/* A kernel before 5.16, or a driver without counters: the review of the options says so. */
	if (status)
		return status == -EINVAL || status == -EMSGSIZE ? 0 : status;
	if (!self->names && switches.count)
		visit->port->status.optional_counters = self->names =
			text_duplicate(switches.names);
	on_before = switches.on;
	if (switches.wanted & ~on_before)
		visit_owe_cleanup(visit);
	status = write_switches(visit, &switches, switches.on | switches.wanted);
	/* The kernel does not undo a change that failed halfway. */
	if (status == 0)
		self->ours |= switches.wanted & ~on_before;
	else if (read_switches(visit, &switches) == 0)
		self->ours |= switches.wanted & switches.on & ~on_before;
	return status;
}

static void request_switches(void *state, struct visit *visit)
{
	const struct selection *wanted = visit_settings(visit);
	struct optional_counters *self = state;
	int status;

	if (self->settled || !wanted->count || !visit->device->has_index ||
	    visit->device->traffic_only || !fault_allows_try(&self->fault))
		return;
	status = switch_on(self, visit);
	self->settled = status == 0;
	if (status == -E2BIG)
		fault_raise(&self->fault, visit,
			    "cannot switch optional counters on: the limit is %d for a port",
			    MAX_OPTIONAL_COUNTERS);
	else if (status)
		fault_raise(&self->fault, visit, "cannot switch optional counters on: %s%s",
			    errno_text(status),
			    status == -EPERM ? "; this needs CAP_NET_ADMIN" : "");
	else
		fault_clear(&self->fault, visit, "switching optional counters on");
}

static void close_switches(void *state, struct visit *visit)
{
	struct optional_counters *self = state;
	struct switches switches;
	int status;

	free(self->names);
	if (!self->ours || !visit->device->has_index)
		return;
	status = read_switches(visit, &switches);
	if (status == 0)
		status = write_switches(visit, &switches, switches.on & ~self->ours);
	if (status)
		visit_log(visit, SEVERITY_WARNING, "cannot switch optional counters off again: %s",
			  errno_text(status));
}

const struct source optional_counters_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct optional_counters),
	.request = request_switches,
	.close = close_switches,
};
