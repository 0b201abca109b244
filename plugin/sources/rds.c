/* SPDX-License-Identifier: MIT */
/* Reliable Datagram Sockets: the protocol's counters, and its connections. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "obstacle.h"
#include "rds_info.h"
#include "tally.h"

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

static const struct subject subject = { .kind = SUBJECT_HOST, .instance = "host-rds" };

/* What the counters are counted from: readings of different epochs cannot be subtracted. */
struct epoch {
	/* Of each module's directory, which is new at each load; 0 if it is not loaded. */
	uint64_t inodes[ARRAY_SIZE(modules)];
	/* The kernel sums over online CPUs only. */
	char online_cpus[CPU_LIST_SIZE];
};

struct rds {
	struct obstacle obstacle;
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

static const char *path_of(char path[PATH_MAX], const struct visit *visit, const char *name)
{
	text_format(path, PATH_MAX, "%s/%s", visit->context->options->sysfs_root, name);
	return path;
}

static uint64_t module_inode(const struct visit *visit, const struct module *module)
{
	char path[PATH_MAX];
	struct stat status;

	return stat(path_of(path, visit, module->directory), &status) ? 0 : status.st_ino;
}

static void close_kept(struct sysfs_file *file)
{
	if (file->is_open)
		close(file->fd);
	file->is_open = false;
}

/* Gives "" if the file cannot be read. An open sysfs file does not pin its module. */
static void read_kept(struct sysfs_file *file, const struct visit *visit, const char *name,
		      char *text, size_t size)
{
	char path[PATH_MAX];
	ssize_t length;

	if (!file->is_open) {
		file->fd = open(path_of(path, visit, name), O_RDONLY | O_CLOEXEC);
		file->is_open = file->fd >= 0;
	}
	length = file->is_open ? pread(file->fd, text, size - 1, 0) : -1;
	text[MAX_OF(length, 0)] = '\0';
	if (length < 0)
		close_kept(file);
}

static const char *find_obstacle(struct rds *self, const struct visit *visit)
{
	static const char not_loaded[] = "the rds module is not loaded; run `modprobe rds_rdma`";
	char state[16];
	uint64_t inode;

	if (!visit->context->is_live)
		return OBSTACLE_SAVED_TREE;
	inode = module_inode(visit, &modules[0]);
	if (inode != self->epoch.inodes[0])
		close_kept(&self->module_state);
	if (!inode)
		return not_loaded;
	/* A socket would bring back a module that is on its way out. A built-in has no state. */
	read_kept(&self->module_state, visit, "module/rds/initstate", state, sizeof(state));
	return state[0] && strcmp(state, "live\n") != 0 ? not_loaded : NULL;
}

/* Returns whether it has changed since the last call. */
static bool follow_epoch(struct rds *self, const struct visit *visit)
{
	char cpus[CPU_LIST_SIZE];
	bool changed;

	read_kept(&self->online_cpus, visit, "devices/system/cpu/online", cpus, sizeof(cpus));
	changed = strcmp(cpus, self->epoch.online_cpus) != 0;
	text_copy(self->epoch.online_cpus, sizeof(self->epoch.online_cpus), cpus);
	for (size_t i = 0; changed && i < self->counters.count; i++)
		ledger_change_registers(&self->counters.counters[i]->ledger);

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		uint64_t inode = module_inode(visit, &modules[i]);

		if (inode == self->epoch.inodes[i])
			continue;
		self->epoch.inodes[i] = inode;
		tally_restart(&self->counters, modules[i].counter_prefix);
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

static void record_counter(void *arg, const char *name, uint64_t value)
{
	static const struct counter_kind kind = { .group = GROUP_RDS, .driver = "rds" };
	struct walk *walk = arg;

	counter_set_record(walk->set, walk->visit, &kind, name, value);
}

static void read_counters(struct rds *self, struct visit *visit, int fd)
{
	struct walk walk = { &self->counters, visit };
	int status;

	if (!fault_allows_try(&self->counter_fault))
		return;
	status = rds_info_fetch_counters(fd, &self->table);
	/* There is no telling on which side of a change the table was read. */
	if (follow_epoch(self, visit))
		return;
	if (status == 0)
		status = rds_info_walk_counters(&self->table, record_counter, &walk);
	if (succeeded(&self->counter_fault, visit, "counters", status))
		counter_set_publish(&self->counters, visit, &subject);
}

static void add_connections(struct walk *walk, const char *transport,
			    enum rds_connection_state state, uint64_t amount)
{
	static const struct counter_info info = {
		.type = TYPE_COUNT,
		.scale = 1,
		.feeds = FEEDS_NOTHING,
		.help = "RDS connections of this transport that are in this state.",
	};
	static const struct counter_kind kind = { .group = GROUP_RDS, .info = &info };
	char name[SERIES_NAME_SIZE];

	text_format(name, sizeof(name), "connections_%s_%s", transport, state_names[state]);
	tally_add(walk->set, walk->visit, &kind, name, amount);
}

static void count_connection(void *arg, const char *transport, enum rds_connection_state state)
{
	add_connections(arg, transport, state, 1);
}

static void read_connections(struct rds *self, struct visit *visit, int fd)
{
	struct walk walk = { &self->connections, visit };
	int status;

	tally_begin(&self->connections);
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
		tally_publish(&self->connections, visit, &subject);
}

static void read_rds(void *state, struct visit *visit)
{
	struct rds *self = state;
	int fd;

	if (!obstacle_update(&self->obstacle, visit, GROUP_RDS, find_obstacle(self, visit)) ||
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

	close_kept(&self->module_state);
	close_kept(&self->online_cpus);
	free(self->table.bytes);
	counter_set_release(&self->counters, visit);
	counter_set_release(&self->connections, visit);
}

const struct source rds_source = {
	.name = "rds",
	.scope = PER_HOST,
	.groups = GROUP_BIT(GROUP_RDS),
	.state_size = sizeof(struct rds),
	.read = read_rds,
	.close = close_rds,
};
