/* SPDX-License-Identifier: MIT */
/* The group driver: the counters that each driver defines for itself. */
#include "sources.h"

#include <string.h>

#include "names.h"
#include "port_group.h"

/* Whether a driver's name would make a series that the port or device has already. */
static bool is_taken(const char *name)
{
	static const char *const resources[] = { "pd", "cq", "qp", "cm_id", "mr", "ctx", "srq" };
	char reduced[FLAT_NAME_SIZE];

	name_reduce(reduced, sizeof(reduced), name, false);
	for (size_t i = 0; i < PORT_FAMILY_COUNT; i++)
		if (strcmp(reduced, family_flat(&port_families[i])) == 0)
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (strcmp(reduced, resources[i]) == 0)
			return true;
	return pma_find_field(reduced) < PMA_FIELD_COUNT;
}

struct counter_kind driver_counter_kind(enum scope scope, const char *driver)
{
	return (struct counter_kind){ .scope = scope, .driver = driver, .is_taken = is_taken };
}

static void list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	for (enum scope scope = SCOPE_PORT; scope <= SCOPE_DEVICE; scope++) {
		struct counter_kind kind = driver_counter_kind(scope, NULL);

		counter_kind_list(catalog, &kind, NULL, visit, arg);
	}
}

static int set_optional_counter(void *settings, const char *const values[], struct error *error)
{
	return selection_add(settings, strcmp(values[0], "*") == 0 ? "/.*/" : values[0], error);
}

static void release_settings(void *settings)
{
	selection_release(settings);
}

static const struct option_spec driver_options[] = {
	{
		.key = "OptionalCounter",
		.flag = "optional-counter",
		.arguments = "NAME...",
		.help = "Switches these optional counters on while running, each given by name or by /regex/, or all of them by *. This needs Linux 5.16 and CAP_NET_ADMIN.",
		.set = set_optional_counter,
	},
};

const struct group driver_group = {
	.name = "driver",
	.help = "The counters that an adapter's driver defines, for each port and for the device.",
	.by_default = true,
	/* With per-process counter sets, one query asks firmware for each set and each counter. */
	.budget_ns = 10 * NS_PER_SECOND,
	SOURCES(&optional_counters_source, &port_counters_source, &device_counters_source),
	.list_entries = list_families,
	/* Apart from the ports' counters, so that a sum over a name counts nothing twice. */
	.device_scope_name = "device",
	.has_kernel_names = true,
	OPTIONS(driver_options),
	.settings_size = sizeof(struct selection),
	.release_settings = release_settings,
	.review_options = optional_counters_review,
};

const struct selection *driver_optional_counters(const struct options *options)
{
	return options_settings(options, &driver_group);
}
