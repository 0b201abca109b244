/* SPDX-License-Identifier: MIT */
#include "snapshot_answers.h"

#include <inttypes.h>
#include <string.h>

#include "driver_group.h"
#include "port_group.h"
#include "snapshot_copier.h"

/* The counters of these groups have the kernel's names. Sysfs lacks the optional ones, or all. */
static const struct {
	const char *group;
	const char *folder;
	/* Under which the catalog has them, if that is not the device's driver. */
	const char *driver;
} named_counters[] = {
	{ "driver", DRIVER_DIRECTORY, NULL },
	{ "resources", SAVED_RESOURCES, "resources" },
};

struct answers {
	const struct catalog *catalog;
	const struct stored_subject *stored;
	char directory[PATH_MAX];
};

static void add_number(const struct answers *answers, const char *folder, const char *name,
		       uint64_t value)
{
	char text[24];

	text_format(text, sizeof(text), "%" PRIu64 "\n", value);
	copier_add(answers->directory, folder, name, text);
}

/* In a first reading, a total is the kernel's own value times its scale. */
static uint64_t unscaled(const struct answers *answers, const char *driver, const char *name,
			 const struct stored_series *series)
{
	return series->now.value.integer / catalog_describe(answers->catalog, driver, name).scale;
}

static const struct stored_series *find_field(const struct stored_subject *port, size_t id)
{
	for_each_series(series, port)
		if (series->group == &port_group &&
		    strcmp(series->metric.family->name, pma_fields[id].name) == 0)
			return series;
	return pma_feeds_common_series(id) ? subject_find(port, &port_families[id]) : NULL;
}

/* MADs have wider error counters than sysfs, and tell which of the fields mean nothing. */
static void add_pma_counters(const struct answers *answers)
{
	static const char *const folders[] = { "counters", "counters_ext" };
	const struct port_status *status = &answers->stored->status;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		char path[PATH_MAX];

		text_format(path, sizeof(path), "%s/%s", answers->directory, folders[i]);
		copier_leave_out(path);
	}
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		const struct stored_series *series = find_field(answers->stored, id);
		const char *name = pma_fields[id].name;

		if (status->bits[id])
			add_number(answers, folders[0], name,
				   series ? unscaled(answers, status->driver, name, series)
					  : status->raw[id]);
	}
}

/* A driver's counter whose name another series has is published with a prefix. */
static const char *kernel_name(const char *driver, const char *name)
{
	static const char prefix[] = "hw_";
	struct counter_kind kind = driver_counter_kind(SCOPE_PORT, driver);
	size_t length = strlen(prefix);

	return strncmp(name, prefix, length) == 0 && kind.is_taken(name + length) ? name + length
										  : name;
}

static void add_named_counter(const struct answers *answers, const struct stored_series *series)
{
	const char *name = series->metric.family->name, *driver = answers->stored->status.driver;

	for (size_t i = 0; i < ARRAY_SIZE(named_counters); i++) {
		if (strcmp(series->group->name, named_counters[i].group) != 0)
			continue;
		if (named_counters[i].driver)
			driver = named_counters[i].driver;
		/* A device's own counters, for which there is none, have come from sysfs. */
		if (driver)
			add_number(answers, named_counters[i].folder, kernel_name(driver, name),
				   unscaled(answers, driver, name, series));
	}
}

static void add_interface(const struct answers *answers)
{
	const struct port_status *status = &answers->stored->status;
	const char *name = answers->stored->subject.netdev;
	struct answers of_interface = *answers;
	char line[NETDEV_NAME_SIZE + 1];

	text_format(line, sizeof(line), "%s\n", name);
	copier_add(answers->directory, "", SAVED_NETDEV, line);
	text_format(of_interface.directory, PATH_MAX, "class/net/%s", name);
	if (status->link_layer == LINK_ETHERNET && port_status_has(status, ATTRIBUTE_LANES))
		add_number(&of_interface, "", SAVED_LANES, status->attributes[ATTRIBUTE_LANES]);
}

void snapshot_add_answers(const struct session *session)
{
	for_each_subject(stored, &session->store) {
		const struct subject *subject = &stored->subject;
		struct answers answers = { session->options->catalog, stored, "" };

		if (subject->scope == SCOPE_PORT)
			text_format(answers.directory, PATH_MAX, DEVICE_CLASS "/%s/ports/%u",
				    subject->device->kernel, subject->port);
		else if (subject->scope == SCOPE_DEVICE)
			text_format(answers.directory, PATH_MAX, DEVICE_CLASS "/%s",
				    subject->device->kernel);
		else
			continue;
		if (subject->netdev[0])
			add_interface(&answers);
		if (stored->status.access == ACCESS_MAD)
			add_pma_counters(&answers);
		for_each_series(series, stored)
			add_named_counter(&answers, series);
	}
}
