/* SPDX-License-Identifier: MIT */
/* Reliable Datagram Sockets: the protocol's counters, and its connections. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rds_counters.h"
#include "rds_info.h"
#include "row_sums.h"
#include "traced/sweep.h"

/* A sysfs file holds a page at most. */
#define CPU_LIST_SIZE 4096

/* The first is the protocol itself, which the others need. */
static const struct module {
	const char *directory;
	const char *counter_prefix;
	const char *transport;
} modules[] = {
	{ "module/rds", "", "loopback" },
	{ "module/rds_rdma", "ib_", "infiniband" },
	{ "module/rds_tcp", "tcp_", "tcp" },
};

static const char *const state_names[RDS_STATE_COUNT] = {
	[RDS_STATE_DOWN] = "down",
	[RDS_STATE_CONNECTING] = "connecting",
	[RDS_STATE_CONNECTED] = "connected",
};

static bool is_transport_and_state(const char *const values[])
{
	bool has_transport = false, has_state = false;

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		has_transport |= strcmp(values[0], modules[i].transport) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(state_names); i++)
		has_state |= strcmp(values[1], state_names[i]) == 0;
	return has_transport && has_state;
}

static const struct family connections_family = {
	.name = "connections_{transport}_{state}",
	.help = "RDS connections of this transport that are in this state.",
	.scope = SCOPE_HOST,
	.type = TYPE_COUNT,
	.labels = LABELS("transport", "state"),
	.has_values = is_transport_and_state,
};

static const struct subject subject = { .scope = SCOPE_HOST, .safe_name = "rds" };

/* What the counters are counted from: readings of different epochs cannot be subtracted. */
struct epoch {
	/* Of each module's directory, which is new at each load; 0 if it is not loaded. */
	uint64_t inodes[ARRAY_SIZE(modules)];
	/* The kernel sums over online CPUs only. */
	char online_cpus[CPU_LIST_SIZE];
};

struct rds {
	struct prerequisite prerequisite;
	struct fault socket_fault;
	struct fault counter_fault;
	struct fault connection_fault;
	struct sysfs_file module_state;
	struct sysfs_file online_cpus;
	struct epoch epoch;
	struct rds_table table;
	struct counter_set counters;
	struct counter_set connections;
};

struct walk {
	struct counter_set *set;
	struct visit *visit;
};

static uint64_t module_inode(const struct visit *visit, const struct module *module)
{
	struct sysfs_dir dir = visit_root_dir(visit, module->directory);

	return sysfs_inode(&dir, "");
}

/* Gives "" if the file cannot be read. An open sysfs file does not pin its module. */
static void read_or_empty(struct sysfs_file *file, const struct visit *visit, const char *name,
			  char *text, size_t size)
{
	struct sysfs_dir root = visit_root_dir(visit, "");

	if (sysfs_file_read_text(file, NULL, &root, name, text, size))
		text[0] = '\0';
}

static const char *find_missing(struct rds *self, const struct visit *visit)
{
	static const char not_loaded[] = "the rds module is not loaded; run `modprobe rds_rdma`";
	char state[16];
	uint64_t inode;

	if (!visit->context->is_live)
		return MISSING_LIVE_HOST;
	inode = module_inode(visit, &modules[0]);
	if (inode != self->epoch.inodes[0])
		sysfs_file_close(&self->module_state, NULL);
	if (!inode)
		return not_loaded;
	/* A socket would bring back a module that is on its way out. A built-in has no state. */
	read_or_empty(&self->module_state, visit, "module/rds/initstate", state, sizeof(state));
	return state[0] && strcmp(state, "live") != 0 ? not_loaded : NULL;
}

/* Returns whether it has changed since the last call. */
static bool follow_epoch(struct rds *self, const struct visit *visit)
{
	char cpus[CPU_LIST_SIZE];
	bool changed;

	read_or_empty(&self->online_cpus, visit, "devices/system/cpu/online", cpus, sizeof(cpus));
	changed = strcmp(cpus, self->epoch.online_cpus) != 0;
	text_copy(self->epoch.online_cpus, sizeof(self->epoch.online_cpus), cpus);
	for (size_t i = 0; changed && i < self->counters.count; i++)
		ledger_change_registers(&self->counters.counters[i]->ledger);

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		uint64_t inode = module_inode(visit, &modules[i]);

		if (inode == self->epoch.inodes[i])
			continue;
		self->epoch.inodes[i] = inode;
		counter_set_restart(&self->counters, modules[i].counter_prefix);
		changed = true;
	}
	return changed;
}

static bool succeeded(struct fault *fault, struct visit *visit, const char *what, int status)
{
	if (status)
		fault_raise(fault, visit, "cannot read the RDS %s: %s", what, errno_text(status));
	else
		fault_clear(fault, visit, "reading the RDS %s", what);
	return status == 0;
}

static void read_counters(struct rds *self, struct visit *visit, int fd)
{
	struct rds_counter_walk walk = { .set = &self->counters, .visit = visit };
	int status;

	if (!fault_allows_try(&self->counter_fault))
		return;
	status = rds_info_fetch_counters(fd, &self->table);
	/* There is no telling on which side of a change the table was read. */
	if (follow_epoch(self, visit))
		return;
	if (status == 0)
		status = rds_info_walk_counters(&self->table, rds_counter_record, &walk);
	if (succeeded(&self->counter_fault, visit, "counters", status))
		counter_set_publish(&self->counters, visit, &subject);
}

static void add_connections(struct walk *walk, const char *transport,
			    enum rds_connection_state state, uint64_t amount)
{
	row_sums_add(walk->set, walk->visit, &connections_family,
		     (const char *const[]){ transport, state_names[state] }, amount);
}

static void count_connection(void *arg, const char *transport, enum rds_connection_state state)
{
	add_connections(arg, transport, state, 1);
}

static void read_connections(struct rds *self, struct visit *visit, int fd)
{
	struct walk walk = { &self->connections, visit };
	int status;

	row_sums_begin(&self->connections);
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		for (unsigned int state = 0; self->epoch.inodes[i] && state < RDS_STATE_COUNT;
		     state++)
			add_connections(&walk, modules[i].transport, state, 0);
	counter_set_settle(&self->connections, visit);
	if (self->connections.selected_count == 0 || !fault_allows_try(&self->connection_fault))
		return;
	status = rds_info_fetch_connections(fd, &self->table);
	if (status == 0)
		status = rds_info_walk_connections(&self->table, count_connection, &walk);
	if (succeeded(&self->connection_fault, visit, "connections", status))
		row_sums_publish(&self->connections, visit, &subject);
}

static void read_rds(void *state, struct visit *visit)
{
	struct rds *self = state;
	int fd;

	if (!prerequisite_update(&self->prerequisite, visit, find_missing(self, visit)) ||
	    !fault_allows_try(&self->socket_fault))
		return;
	fd = rds_info_open();
	if (fd < 0) {
		fault_raise(
			&self->socket_fault, visit,
			"rds cannot be collected: no AF_RDS socket (%s); allow that family in the service's RestrictAddressFamilies and security policy",
			errno_text(fd));
		return;
	}
	fault_clear(&self->socket_fault, visit, "opening an AF_RDS socket");
	follow_epoch(self, visit);
	read_counters(self, visit, fd);
	read_connections(self, visit, fd);
	close(fd);
}

static void close_rds(void *state, struct visit *visit)
{
	struct rds *self = state;

	sysfs_file_close(&self->module_state, NULL);
	sysfs_file_close(&self->online_cpus, NULL);
	free(self->table.bytes);
	counter_set_release(&self->counters, visit);
	counter_set_release(&self->connections, visit);
}

static const struct source source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(struct rds),
	.read = read_rds,
	.close = close_rds,
};

const struct group rds_group = {
	.name = "rds",
	.help = "The counters and connections of Reliable Datagram Sockets, where that module is loaded.",
	.by_default = true,
	.wakes_with = "module/rds",
	.budget_ns = NS_PER_SECOND,
	/* The sweep goes with this default group, so that it needs no thread of its own. */
	SOURCES(&source, &trace_sweep_source),
	.families = &connections_family,
	.family_count = 1,
	.list_entries = rds_counters_list,
	.has_kernel_names = true,
};
