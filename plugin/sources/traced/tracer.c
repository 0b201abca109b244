/* SPDX-License-Identifier: MIT */
#include "tracer.h"

#include <errno.h>

static int stop_at_first(void *arg, const char *name, uint64_t inode)
{
	(void)arg, (void)name, (void)inode;
	return -EEXIST;
}

static const char *find_obstacle(const struct tracer *tracer, const struct context *context,
				 const struct tracer_spec *spec)
{
	const char *root = context->options->sysfs_root;
	struct sysfs_dir devices = { root, SYSFS_NO_PORT, "class/infiniband" };
	int status;

	if (!context->is_live)
		return OBSTACLE_SAVED_TREE;
	switch (tracer->instance.is_open ? 0 : tracefs_check(root, spec->rare_event)) {
	case -ENODEV:
		return "tracefs is not mounted; run `mount -t tracefs tracefs /sys/kernel/tracing`";
	case -EACCES:
		return "no permission to use /sys/kernel/tracing; run as root";
	case -EROFS:
		return "/sys/kernel/tracing is read-only; add /sys/kernel/tracing/instances to the service's ReadWritePaths, or remount it writable";
	case -EPERM:
		return "the kernel forbids tracing; boot without lockdown=confidentiality";
	case -ENOENT:
		return spec->not_loaded;
	case -EOPNOTSUPP:
		return "the kernel cannot count events; boot one built with CONFIG_HIST_TRIGGERS";
	default:
		break;
	}
	/* Tracing holds the module, which must be free to go once the drivers have. */
	status = sysfs_list(&devices, stop_at_first, NULL);
	if (status == 0 || status == -ENOENT)
		return "there is no RDMA device; load the adapter's driver";
	return NULL;
}

bool tracer_is_possible(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec)
{
	return obstacle_update(&tracer->obstacle, visit, spec->group,
			       find_obstacle(tracer, visit->context, spec));
}

bool tracer_start(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec)
{
	const char *root = visit->context->options->sysfs_root, *name = group_names[spec->group];
	int status;

	if (!fault_allows_try(&tracer->fault))
		return false;
	tracefs_sweep(root);
	status = trace_instance_open(&tracer->instance, root, name, spec->rare_event);
	if (status)
		return tracer_succeeded(tracer, visit, spec, status);
	if (tracer->instance.keeps_buffer && !tracer->buffer_mentioned)
		report_log(
			visit, SEVERITY_OKAY,
			"%s: its trace instance keeps an unused buffer for each CPU, since on this kernel shrinking it would shrink other users' too",
			name);
	tracer->buffer_mentioned |= tracer->instance.keeps_buffer;
	return true;
}

void tracer_stop(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec)
{
	struct trace_instance before = tracer->instance;
	int status = trace_instance_close(&tracer->instance);

	if (status)
		report_log(
			visit, SEVERITY_WARNING,
			"%s: cannot remove its trace instance (%s); run `rmdir /sys/kernel/tracing/instances/%s`",
			group_names[spec->group], errno_text(status), before.name);
}

bool tracer_succeeded(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec,
		      int status)
{
	const char *name = group_names[spec->group];

	if (status == -ESRCH)
		fault_raise(&tracer->fault, visit,
			    "%s: another program removed or paused its histograms; starting anew",
			    name);
	else if (status)
		fault_raise(&tracer->fault, visit, "%s: cannot count events in tracefs: %s", name,
			    errno_text(status));
	else
		fault_clear(&tracer->fault, visit, "%s: counting events", name);
	return status == 0;
}

void tracer_tally_drops(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec,
			struct counter_set *set, uint64_t dropped)
{
	static const struct counter_info info = TRACED_COUNTER(
		TYPE_DERIVE,
		"Events that went uncounted because the kernel's table had no room for their kind.");
	struct counter_kind kind = { .group = spec->group, .info = &info };
	char name[SERIES_NAME_SIZE];

	text_format(name, sizeof(name), "%s_dropped_events", group_names[spec->group]);
	tally_add(set, visit, &kind, name, dropped);
	if (dropped && !tracer->drops_logged)
		report_log(
			visit, SEVERITY_WARNING,
			"%s: a table in the kernel is full, so events of further kinds are counted only in %s; a restart empties it",
			group_names[spec->group], name);
	tracer->drops_logged |= dropped > 0;
}
