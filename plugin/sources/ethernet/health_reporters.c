/* SPDX-License-Identifier: MIT */
/* Devlink's health reporters of the function under each interface. */
#include <errno.h>
#include <string.h>

#include "../port_interfaces.h"
#include "ledger.h"
#include "names.h"
#include "saved_values.h"
#include "sources.h"

#define MAX_REPORTERS 8
/* The rest of a saved value's name is the longer suffix. */
#define REPORTER_NAME_SIZE (STATISTIC_NAME_SIZE + 1 - strlen(SAVED_IN_ERROR))

/* Each keeps its place for good, and has two series. */
struct reporter {
	char name[STATISTIC_NAME_SIZE];
	bool is_listed;
	bool is_in_error;
	uint64_t errors;
	struct ledger ledger;
};

struct health_reporters {
	struct reporter reporters[MAX_REPORTERS];
};

/* Of several of one name, as a function's ports can have, the first counts. */
static void take(struct health_reporters *self, const char *name, bool is_in_error, uint64_t errors)
{
	if (!name[0] || !name_is_plain(name) || strlen(name) >= REPORTER_NAME_SIZE)
		return;
	for (struct reporter *each = self->reporters; each < self->reporters + MAX_REPORTERS;
	     each++) {
		if (each->name[0] && strcmp(each->name, name) != 0)
			continue;
		if (each->is_listed)
			return;
		text_copy(each->name, sizeof(each->name), name);
		each->is_listed = true;
		each->is_in_error = is_in_error;
		each->errors = errors;
		return;
	}
}

static bool prepare(struct port_interface *interface, struct visit *visit)
{
	struct health_reporters *self = interface->state;

	for (size_t i = 0; i < MAX_REPORTERS; i++)
		self->reporters[i].is_listed = false;
	/* The ports of one function would each count its errors. */
	return interface->function[0] &&
	       (visit->device->has_one_link || visit->port == visit->device->ports);
}

static void on_reporter(void *arg, const struct health_reporter *reporter)
{
	struct port_interface *interface = arg;

	if (health_reporter_is_of(reporter, interface->options->sysfs_root, interface->function))
		take(interface->state, reporter->name, reporter->is_in_error, reporter->errors);
}

static int ask(struct port_interface *interface, const struct lock_tools *tools)
{
	return devlink_list_reporters(tools->devlink, on_reporter, interface);
}

static int replay(struct port_interface *interface, const struct sysfs_dir *dir)
{
	struct saved_values saved;
	int status = saved_values_read(&saved, dir, SAVED_HEALTH);

	for (size_t i = 0; i < saved.count; i++) {
		char name[STATISTIC_NAME_SIZE + 1] = "", other[2 * STATISTIC_NAME_SIZE];
		uint64_t errors;

		memcpy(name, saved.names[i].text, STATISTIC_NAME_SIZE);
		if (!text_ends_with(name, SAVED_IN_ERROR))
			continue;
		name[strlen(name) - strlen(SAVED_IN_ERROR)] = '\0';
		text_format(other, sizeof(other), "%s" SAVED_ERRORS, name);
		if (saved_values_find(&saved, other, &errors))
			take(interface->state, name, saved.values[i], errors);
	}
	saved_values_release(&saved);
	/* Many adapters have none. */
	return status == -ENOENT ? 0 : status;
}

static void publish(struct port_interface *interface, struct visit *visit)
{
	struct health_reporters *self = interface->state;

	for (size_t i = 0; i < MAX_REPORTERS; i++) {
		struct reporter *reporter = &self->reporters[i];
		const char *name = reporter->name;

		if (interface->is_replaced)
			ledger_change_registers(&reporter->ledger);
		if (interface->work.result)
			continue;
		if (reporter->is_listed) {
			ledger_record(&reporter->ledger,
				      &(struct ledger_reading){ .wide = reporter->errors,
								.has_wide = true });
			interface_publish(interface, visit, 2 * i,
					  &ethernet_families[ETH_HEALTH_IN_ERROR], &name,
					  (union value){ reporter->is_in_error });
			interface_publish(interface, visit, 2 * i + 1,
					  &ethernet_families[ETH_HEALTH_ERRORS], &name,
					  (union value){ reporter->ledger.total });
		}
		if (reporter->is_listed && reporter->is_in_error)
			interface_set_alarm(interface, visit, 2 * i, SEVERITY_FAILURE,
					    "devlink's health reporter %s is in error", name);
		else
			interface_set_alarm(interface, visit, 2 * i, SEVERITY_OKAY,
					    "devlink's health reporter %s is no longer in error",
					    name);
	}
}

static const struct interface_reader reader = {
	.what = "the health reporters",
	.lock = LOCK_DEVLINK,
	.reads_function = true,
	.state_size = sizeof(struct health_reporters),
	.series_count = 2 * (size_t)MAX_REPORTERS,
	.prepare = prepare,
	.ask = ask,
	.replay = replay,
	.publish = publish,
};

static void read_port(void *state, struct visit *visit)
{
	port_interfaces_read(state, visit, &reader);
}

const struct source health_reporters_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct port_interfaces),
	.read = read_port,
	.close = port_interfaces_close,
};
