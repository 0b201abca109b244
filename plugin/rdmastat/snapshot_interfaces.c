/* SPDX-License-Identifier: MIT */
#include "snapshot_interfaces.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>

#include "device_facts.h"
#include "devlink.h"
#include "interfaces.h"
#include "link_values.h"
#include "saved_values.h"

#define BITS_PER_MEGABIT 1000000

int snapshot_find_interface(const struct snapshot_source *source, const char *real,
			    struct interface_id *interface)
{
	char path[PATH_MAX];
	struct sysfs_dir dir;
	uint64_t index = 0;
	int status;

	text_copy(path, sizeof(path), real);
	dir = sysfs_dir_under(source->root, dirname(path));
	status = sysfs_read_number(&dir, "ifindex", &index);
	text_copy(interface->name, sizeof(interface->name), basename(path));
	interface->index = (uint32_t)index;
	return status;
}

static int close_file(FILE *out, int status)
{
	long length = ftell(out);

	if ((fclose(out) || length >= MAX_SAVED_FILE_SIZE - 1) && status == 0)
		return -EFBIG;
	return status ? status : (int)length;
}

static int
ask(const struct snapshot_source *source, const char *real, char bytes[MAX_SAVED_FILE_SIZE],
    int (*print)(FILE *out, struct ethtool *ethtool, const struct interface_id *interface))
{
	struct interface_id interface;
	int status = snapshot_find_interface(source, real, &interface);
	struct ethtool *ethtool;
	FILE *out;

	if (status)
		return status;
	out = fmemopen(bytes, MAX_SAVED_FILE_SIZE, "w");
	if (!out)
		return -ENOMEM;
	ethtool = ethtool_new();
	status = ethtool ? print(out, ethtool, &interface) : -ENOMEM;
	ethtool_free(ethtool);
	return close_file(out, status);
}

static int print_speed(FILE *out, struct ethtool *ethtool, const struct interface_id *interface)
{
	struct link_speed speed = { 0 };
	int status = ethtool_get_speed(ethtool, interface->name, interface->index, &speed);

	fprintf(out, "%" PRId64 "\n",
		speed.bits_per_second ? (int64_t)(speed.bits_per_second / BITS_PER_MEGABIT) : -1);
	return status;
}

int snapshot_ask_speed(const struct snapshot_source *source, const char *real,
		       char bytes[MAX_SAVED_FILE_SIZE])
{
	return ask(source, real, bytes, print_speed);
}

static int print_statistics(FILE *out, struct ethtool *ethtool,
			    const struct interface_id *interface)
{
	int count = ethtool_count_statistics(ethtool, interface), status = MIN_OF(count, 0);
	const struct statistic_name *names;
	const uint64_t *values;

	fputs("NIC statistics:\n", out);
	if (status == 0)
		status = ethtool_get_values(ethtool, interface, (size_t)count, &values);
	if (status == 0)
		status = ethtool_get_names(ethtool, interface, (size_t)count, &names);
	for (int i = 0; status == 0 && i < count; i++)
		fprintf(out, "     %.*s: %" PRIu64 "\n", STATISTIC_NAME_SIZE, names[i].text,
			values[i]);
	return status == -EOPNOTSUPP ? 0 : status;
}

int snapshot_ask_statistics(const struct snapshot_source *source, const char *real,
			    char bytes[MAX_SAVED_FILE_SIZE])
{
	return ask(source, real, bytes, print_statistics);
}

static int print_link_values_but(FILE *out, struct ethtool *ethtool,
				 const struct interface_id *interface, enum link_query withheld)
{
	struct link_values values = { 0 };

	fputs("From netlink:\n", out);
	for (enum link_query query = 0; query < LINK_QUERY_COUNT; query++)
		if (query != withheld &&
		    link_values_ask(ethtool, interface, query, &values) == -ENODEV)
			return -ENODEV;
	for (enum link_value value = 0; value < LINK_VALUE_COUNT; value++)
		if (values.has[value])
			fprintf(out, "     %s: %" PRIu64 "\n", link_value_name(value),
				values.values[value]);
	return 0;
}

static int print_link_values(FILE *out, struct ethtool *ethtool,
			     const struct interface_id *interface)
{
	return print_link_values_but(out, ethtool, interface, LINK_QUERY_COUNT);
}

static int print_link_values_but_pfc(FILE *out, struct ethtool *ethtool,
				     const struct interface_id *interface)
{
	return print_link_values_but(out, ethtool, interface, QUERY_PFC);
}

int snapshot_ask_link_values(const struct snapshot_source *source, const char *real,
			     char bytes[MAX_SAVED_FILE_SIZE])
{
	char path[PATH_MAX], driver[DEVICE_NAME_SIZE];
	struct sysfs_dir dir;

	text_copy(path, sizeof(path), real);
	dir = sysfs_dir_under(source->root, dirname(path));
	device_read_driver(&dir, driver);
	if (driver_keeps_first_pfc_mask(driver) && !interface_is_up(&dir))
		return ask(source, real, bytes, print_link_values_but_pfc);
	return ask(source, real, bytes, print_link_values);
}

struct reporter_printer {
	FILE *out;
	const char *root;
	const char *function;
};

static void print_reporter(void *arg, const struct health_reporter *reporter)
{
	const struct reporter_printer *printer = arg;

	if (health_reporter_is_of(reporter, printer->root, printer->function))
		fprintf(printer->out,
			"     %s" SAVED_IN_ERROR ": %d\n     %s" SAVED_ERRORS ": %" PRIu64 "\n",
			reporter->name, reporter->is_in_error, reporter->name, reporter->errors);
}

int snapshot_ask_health(const struct snapshot_source *source, const char *real,
			char bytes[MAX_SAVED_FILE_SIZE])
{
	struct reporter_printer printer = { .out = fmemopen(bytes, MAX_SAVED_FILE_SIZE, "w"),
					    .root = source->root };
	struct devlink *devlink;
	char path[PATH_MAX];
	int status;

	if (!printer.out)
		return -ENOMEM;
	text_copy(path, sizeof(path), real);
	printer.function = basename(dirname(path));
	fputs("Health reporters:\n", printer.out);
	devlink = devlink_new();
	status = devlink ? devlink_list_reporters(devlink, print_reporter, &printer) : -ENOMEM;
	devlink_free(devlink);
	return close_file(printer.out, ethtool_cannot_tell(status) ? 0 : status);
}
