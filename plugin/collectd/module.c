/* SPDX-License-Identifier: MIT */
/* collectd's callbacks: configuration, start, the reads and shutdown. */
#include "dispatch.h"

#include "expectation_watch.h"
#include "groups.h"
#include "health.h"
#include "source.h"

#define MAX_VALUES 256
#define NUMBER_SIZE 32

/* collectd gives most callbacks no pointer of their own. The options pass to the collector. */
static struct options *options;
static struct collector *collector;
static enum naming naming;
static struct profile profile;
static struct expectation_watch watch;
static bool host_is_registered, host_was_read, counters_were_reviewed;

static int refuse(const struct error *error)
{
	ERROR(PLUGIN_NAME " plugin: %s", error->text);
	return -1;
}

/* The option table takes text, as it does from a command line. */
static const char *as_text(const oconfig_value_t *value, char number[NUMBER_SIZE])
{
	if (value->type == OCONFIG_TYPE_STRING)
		return value->value.string;
	if (value->type == OCONFIG_TYPE_BOOLEAN)
		return value->value.boolean ? "true" : "false";
	text_format(number, NUMBER_SIZE, "%.15g", value->value.number);
	return number;
}

static int set_option(const oconfig_item_t *item, struct error *error)
{
	char numbers[MAX_VALUES][NUMBER_SIZE];
	const char *values[MAX_VALUES];

	if (item->children_num > 0)
		return error_set(error,
				 "<%.100s> is a block, but this plugin's options are single lines",
				 item->key);
	if (item->values_num > MAX_VALUES)
		return error_set(
			error, "option %.100s: at most %d values fit on a line; repeat the option",
			item->key, MAX_VALUES);
	for (int i = 0; i < item->values_num; i++)
		values[i] = as_text(&item->values[i], numbers[i]);
	return options_set(options, item->key, values, (size_t)item->values_num, error);
}

static bool have_options(struct error *error)
{
	if (!options)
		options = options_new(&builtin_groups, error);
	return options;
}

static int configure(oconfig_item_t *block)
{
	struct error error;
	int status = 0;

	if (!have_options(&error))
		return refuse(&error);
	/* Every mistake is named, not only the first. */
	for (int i = 0; i < block->children_num; i++)
		if (set_option(&block->children[i], &error))
			status = refuse(&error);
	/* Now, because collectd changes its directory before it starts plugins. */
	profile_release(&profile);
	if (status == 0 && profile_load(&profile, options, &error))
		status = refuse(&error);
	return status;
}

/* Reads always succeed, because collectd would answer a failure by reading less often. */
static int read_host(void)
{
	struct dispatcher dispatcher;

	dispatcher_init(&dispatcher, naming, NULL);
	collector_read_host(collector, &dispatcher.sink);
	return 0;
}

static int read_apart(void)
{
	struct dispatcher dispatcher;

	dispatcher_init(&dispatcher, naming, NULL);
	collector_read_apart(collector, &dispatcher.sink);
	return 0;
}

/* A second callback costs two more threads a wake-up each cycle, so it waits until it has work. */
static void register_host_if_needed(void)
{
	if (!host_is_registered && collector_has_host_work(collector))
		host_is_registered = plugin_register_read(PLUGIN_NAME "-host", read_host) == 0;
}

static void tell_of_counter(void *arg, const char *name)
{
	sink_log(arg, SEVERITY_OKAY, "option Counter: %s matches no series so far", name);
}

static int read_devices(void)
{
	struct dispatcher dispatcher;
	bool is_whole;

	dispatcher_init(&dispatcher, naming, watch.expects_ports ? &watch.inventory : NULL);
	is_whole = expectation_watch_read(&watch, collector, &dispatcher.sink);
	if (!host_is_registered && !host_was_read)
		read_host();
	host_was_read = true;
	if (is_whole && !counters_were_reviewed)
		counter_selection_review(watch.options, NULL, tell_of_counter, &dispatcher.sink);
	counters_were_reviewed |= is_whole;
	register_host_if_needed();
	return 0;
}

static int start(void)
{
	struct error error;

	if (collector)
		return 0;
	if (!have_options(&error))
		return refuse(&error);
	naming = options->naming;
	if (naming != NAMING_RDMA && stock_define_types(&error))
		return refuse(&error);
	expectation_watch_init(&watch, options, &profile, CDTIME_T_TO_NS(plugin_get_interval()));
	collector = collector_new(options, CDTIME_T_TO_NS(plugin_get_interval()), 0);
	options = NULL;
	if (!collector)
		return refuse(&(struct error){ "out of memory" });
	register_host_if_needed();
	if (collector_has_work_apart(collector) &&
	    plugin_register_read(PLUGIN_NAME "-apart", read_apart))
		return -1;
	return plugin_register_read(PLUGIN_NAME, read_devices);
}

static int stop(void)
{
	struct dispatcher dispatcher;

	dispatcher_init(&dispatcher, naming, NULL);
	collector_free(collector, &dispatcher.sink);
	inventory_release(&watch.inventory);
	profile_release(&profile);
	options_free(options);
	collector = NULL;
	options = NULL;
	return 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
	plugin_register_complex_config(PLUGIN_NAME, configure);
	plugin_register_init(PLUGIN_NAME, start);
	plugin_register_shutdown(PLUGIN_NAME, stop);
}
