/* SPDX-License-Identifier: MIT */
#include "source_states.h"

#include <errno.h>
#include <stdlib.h>

#include "netlink.h"

struct source_state {
	const struct source *source;
	unsigned int group;
	/* GROUP_BITs. It is called when any of them is due. */
	uint32_t serves;
	/* One state, or one for each port. */
	uint8_t *bytes;
};

static uint32_t groups_served(const struct options *options, unsigned int group,
			      const struct source *source, bool for_host)
{
	uint32_t groups = GROUP_BIT(group);

	if (source->also_serves)
		groups |= GROUP_BIT(options_group_position(options, source->also_serves));
	return (source->scope == SCOPE_HOST) == for_host ? groups : 0;
}

/* It only looks on while other groups are read, so its own has no turns or budget on a device. */
static bool is_onlooker(const struct source *source)
{
	return source->runs_every_cycle && source->scope != SCOPE_HOST;
}

uint32_t groups_with_sources(const struct options *options, bool for_host)
{
	uint32_t groups = 0;

	for (unsigned int group = 0; group < options->table.count; group++)
		for (const struct source *const *source = options->table.groups[group]->sources;
		     *source; source++)
			if (!is_onlooker(*source))
				groups |= groups_served(options, group, *source, for_host);
	return groups & options->groups;
}

static size_t state_count(const struct source *source, const struct device *device)
{
	return device && source->scope == SCOPE_PORT ? device->port_count : 1;
}

int source_states_open(struct source_states *states, const struct options *options, uint32_t groups,
		       const struct device *device)
{
	size_t capacity = 0;

	for (unsigned int group = 0; group < options->table.count; group++) {
		for (const struct source *const *source = options->table.groups[group]->sources;
		     *source; source++) {
			uint32_t wanted = is_onlooker(*source) ? options->groups : groups;
			struct source_state state = {
				*source, group,
				wanted & groups_served(options, group, *source, !device), NULL
			};
			struct source_state *items;

			if (!state.serves)
				continue;
			items = array_reserve(states->items, &capacity, states->count + 1,
					      sizeof(*items));
			if (!items)
				return -ENOMEM;
			states->items = items;
			state.bytes = allocate(
				MAX_OF((*source)->state_size * state_count(*source, device), 1));
			if (!state.bytes)
				return -ENOMEM;
			items[states->count++] = state;
		}
	}
	return 0;
}

/* Points the visit at the source's group, and returns the state for the visited port. */
static void *enter(const struct source_state *state, struct visit *visit)
{
	size_t position = visit->port ? (size_t)(visit->port - visit->device->ports) : 0;

	visit->group = state->group;
	return state->bytes + position * state->source->state_size;
}

static bool reads_port(const struct source *source, const struct port *port)
{
	return !port || port_is_link(&port->status) ||
	       (port->status.kind == PORT_KIND_REPRESENTOR && source->reads_representors);
}

/* GROUP_BITs of those for which it is called in this run, and so of those that may pay for it. */
static uint32_t groups_due(const struct source_state *state, const struct reader *reader)
{
	if (is_onlooker(state->source))
		return reader->turns;
	return state->source->runs_every_cycle ? state->serves : state->serves & reader->due;
}

static bool is_due(const struct source_state *state, const struct visit *visit, enum scope scope)
{
	return state->source->scope == scope && groups_due(state, visit->reader) &&
	       reads_port(state->source, visit->port);
}

bool source_states_want_port(const struct source_states *states, const struct visit *visit)
{
	for (size_t i = 0; i < states->count; i++)
		if (is_due(&states->items[i], visit, SCOPE_PORT))
			return true;
	return false;
}

uint32_t source_states_request(struct source_states *states, struct visit *visit, enum scope scope)
{
	uint32_t groups = 0;

	for (size_t i = 0; i < states->count; i++) {
		const struct source_state *state = &states->items[i];
		unsigned int queued = visit->netlink->count;

		if (!state->source->request || !is_due(state, visit, scope))
			continue;
		state->source->request(enter(state, visit), visit);
		if (visit->netlink->count != queued)
			groups |= groups_due(state, visit->reader);
	}
	return groups;
}

void source_states_read(struct source_states *states, struct visit *visit, enum scope scope)
{
	for (size_t i = 0; i < states->count; i++) {
		const struct source_state *state = &states->items[i];
		uint32_t due = groups_due(state, visit->reader);

		if (!state->source->read || !is_due(state, visit, scope))
			continue;
		reader_call(visit,
			    due & GROUP_BIT(state->group) ? state->group
							  : (unsigned int)__builtin_ctz(due),
			    state->source->read, enter(state, visit));
	}
}

void source_states_close(struct source_states *states, struct visit *visit)
{
	for (size_t i = 0; i < states->count; i++) {
		const struct source_state *state = &states->items[i];
		const struct source *source = state->source;

		for (size_t n = 0; source->close && n < state_count(source, visit->device); n++) {
			bool at_port = visit->device && source->scope == SCOPE_PORT;

			visit->port = at_port ? &visit->device->ports[n] : NULL;
			if (reads_port(source, visit->port))
				source->close(enter(state, visit), visit);
			visit_heard(visit);
		}
		free(state->bytes);
	}
	visit->port = NULL;
	free(states->items);
	*states = (struct source_states){ 0 };
}
