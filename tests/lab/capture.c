// SPDX-License-Identifier: MIT
/*
 * A collectd plugin that appends each value list and notification to the file $LAB_CAPTURE at
 * once and unrounded, as a line of tab-separated fields:
 *
 *   V  plugin  series  time  interval  value...     (a value is 'f' or 'i', then the number)
 *   N  plugin  series  time  severity  message
 *
 * Times are collectd's own, in units of 2^-30 seconds. A line "P  pid" says that the daemon has
 * accepted its configuration. The log goes to standard error, without the notifications that
 * the logfile plugin would mix in.
 */
#include <collectd/core/daemon/collectd.h>
#include <collectd/core/daemon/plugin.h>

#include <inttypes.h>

static FILE *output;

/* Keeps a record on one line, whatever the text. */
static void put_text(const char *text)
{
	for (; *text; text++) {
		if ((unsigned char)*text < ' ')
			fprintf(output, "\\x%02x", (unsigned int)*text);
		else
			putc_unlocked(*text, output);
	}
}

static void begin_record(char kind, const char *plugin, const char *instance, const char *type,
			 const char *type_instance, cdtime_t time)
{
	flockfile(output);
	fprintf(output, "%c\t%s\t", kind, plugin);
	put_text(instance);
	fprintf(output, "/%s%s", type, *type_instance ? "-" : "");
	put_text(type_instance);
	fprintf(output, "\t%" PRIu64, time);
}

static int end_record(void)
{
	int err;

	putc_unlocked('\n', output);
	err = fflush(output);
	funlockfile(output);
	return err;
}

static int capture_values(const data_set_t *set, const value_list_t *list, user_data_t *unused)
{
	(void)unused;
	begin_record('V', list->plugin, list->plugin_instance, list->type, list->type_instance,
		     list->time);
	fprintf(output, "\t%" PRIu64, list->interval);
	for (size_t i = 0; i < list->values_len; i++) {
		if (set->ds[i].type == DS_TYPE_GAUGE)
			fprintf(output, "\tf%.17g", list->values[i].gauge);
		else if (set->ds[i].type == DS_TYPE_DERIVE)
			fprintf(output, "\ti%" PRId64, list->values[i].derive);
		else
			fprintf(output, "\ti%" PRIu64, list->values[i].absolute);
	}
	return end_record();
}

static int capture_notification(const notification_t *note, user_data_t *unused)
{
	(void)unused;
	begin_record('N', note->plugin, note->plugin_instance, note->type, note->type_instance,
		     note->time);
	fprintf(output, "\t%d\t", note->severity);
	put_text(note->message);
	return end_record();
}

/*
 * collectd never frees the name in a plugin's context, and a suppression for that would hide
 * real leaks too. It logs each load inside that context, so keep the name reachable from here.
 */
static void keep_plugin_name(void)
{
	static const char *volatile names[64];
	static size_t count;

	if (count < sizeof(names) / sizeof(*names))
		names[count++] = plugin_get_ctx().name;
}

static void capture_log(int severity, const char *message, user_data_t *unused)
{
	static const char *const names[] = {
		[LOG_ERR] = "error",
		[LOG_WARNING] = "warning",
		[LOG_NOTICE] = "notice",
		[LOG_INFO] = "info",
	};

	(void)unused;
	if (strstr(message, "successfully loaded"))
		keep_plugin_name();
	if (severity >= LOG_ERR && severity <= LOG_INFO)
		fprintf(stderr, "[%s] %s\n", names[severity], message);
}

static int capture_start(void)
{
	flockfile(output);
	fprintf(output, "P\t%d", getpid());
	return end_record();
}

void module_register(void)
{
	const char *path = getenv("LAB_CAPTURE");

	output = path ? fopen(path, "ae") : NULL;
	if (!output) {
		ERROR("capture plugin: LAB_CAPTURE must name a file that can be written");
		return;
	}
	plugin_register_init("capture", capture_start);
	plugin_register_log("capture", capture_log, NULL);
	plugin_register_write("capture", capture_values, NULL);
	plugin_register_notification("capture", capture_notification, NULL);
}
