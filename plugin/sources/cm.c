/* SPDX-License-Identifier: MIT */
/* The connection manager's messages, which ib_cm counts for each port in sysfs. */
#include "counter_files.h"

static const char *const directories[] = { "cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs",
					   "cm_rx_duplicates" };
static const char *const messages[] = { "req",	"mra",	    "rej",	"rep", "rtu", "dreq",
					"drep", "sidr_req", "sidr_rep", "lap", "apr" };
#define FILE_COUNT (ARRAY_SIZE(directories) * ARRAY_SIZE(messages))

static const struct counter_kind kind = { .scope = SCOPE_PORT, .driver = "cm" };

struct cm {
	struct prerequisite prerequisite;
	/* In the order of the two tables, a directory at a time. */
	struct counter_set set;
	struct file_group files;
	/* Of the first directory, as last seen. It is new each time that ib_cm is loaded. */
	uint64_t inode;
};

struct walk {
	struct counter_set *set;
	struct visit *visit;
};

static const char *explain_absence(const struct context *context)
{
	struct sysfs_dir modules = sysfs_dir_under(context->options->sysfs_root, "module");

	if (!context->is_live)
		return "the saved tree lacks this port's cm_* directories; save it with ib_cm loaded";
	if (!sysfs_exists(&modules, "ib_cm"))
		return "the ib_cm module is not loaded; run `modprobe ib_cm`";
	return "ib_cm shows no counters for this port; iWARP and EFA have none, and for others run in the device's own network namespace";
}

static void follow_reload(struct cm *self, struct visit *visit, uint64_t inode)
{
	/* It may only be out of reach, and then the counts go on. */
	if (!inode)
		return;
	/* A saved tree that is replaced holds later readings of the same counters. */
	if (self->inode && inode != self->inode && visit->context->is_live) {
		for (size_t i = 0; i < self->set.count; i++) {
			struct counter_file *file = &self->set.counters[i]->file;

			sysfs_file_close(&file->file, &visit->context->file_budget);
			*file = (struct counter_file){ 0 };
		}
		self->files = (struct file_group){ 0 };
		counter_set_restart(&self->set, "");
	}
	self->inode = inode;
}

static const char *name_of_file(char name[FLAT_NAME_SIZE], size_t index)
{
	text_format(name, FLAT_NAME_SIZE, "%s_%s", directories[index / ARRAY_SIZE(messages)],
		    messages[index % ARRAY_SIZE(messages)]);
	return name;
}

static bool add_counters(struct counter_set *set, struct visit *visit)
{
	char name[FLAT_NAME_SIZE];

	for (size_t i = set->count; i < FILE_COUNT; i++)
		if (!counter_set_get(set, visit, &kind, name_of_file(name, i)))
			return false;
	counter_set_settle(set, visit);
	return true;
}

static bool describe_file(void *arg, size_t index, struct group_member *member)
{
	struct walk *walk = arg;
	struct counter *counter = walk->set->counters[index];

	member->dir = visit_dir(walk->visit, directories[index / ARRAY_SIZE(messages)]);
	member->name = messages[index % ARRAY_SIZE(messages)];
	member->state = &counter->file;
	return counter->selected;
}

static void record_file(void *arg, size_t index, uint64_t value)
{
	counter_record(((struct walk *)arg)->set->counters[index], value);
}

static void read_cm(void *state, struct visit *visit)
{
	struct cm *self = state;
	struct walk walk = { &self->set, visit };
	struct file_group_reader reader = { "the connection manager's counters",
					    FILE_COUNT,
					    describe_file,
					    record_file,
					    &walk,
					    NULL };
	struct sysfs_dir port = visit_dir(visit, "");
	uint64_t inode;

	if (visit->device->traffic_only)
		return;
	inode = sysfs_inode(&port, directories[0]);
	follow_reload(self, visit, inode);
	if (!prerequisite_update(&self->prerequisite, visit,
				 inode ? NULL : explain_absence(visit->context)) ||
	    !add_counters(&self->set, visit))
		return;
	file_group_read(&self->files, visit, &reader);
	counter_set_publish(&self->set, visit, &visit->port->subject);
}

static void close_cm(void *state, struct visit *visit)
{
	counter_set_release(&((struct cm *)state)->set, visit);
}

static const struct source source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct cm),
	.read = read_cm,
	.close = close_cm,
};

static void list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	char name[FLAT_NAME_SIZE];

	for (size_t i = 0; i < FILE_COUNT; i++)
		counter_kind_list_one(catalog, &kind, name_of_file(name, i), NULL, visit, arg);
}

const struct group cm_group = {
	.name = "cm",
	.help = "The connection manager's messages, retries and duplicates on each port.",
	.budget_ns = NS_PER_SECOND,
	SOURCES(&source),
	.list_entries = list_families,
};
