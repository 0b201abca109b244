/* SPDX-License-Identifier: MIT */
#include "tracer.h"

#include <errno.h>
#include <unistd.h>

static int stop_at_first(void *arg, const char *name, uint64_t inode)
{
	(void)arg, (void)name, (void)inode;
	return -EEXIST;
}

static const char *find_hazard(const char *root, const struct tracer_spec *spec)
{
	const struct trace_hazard *hazard = spec->hazard;
	int found = hazard ? tracefs_has_field(root, hazard->event, hazard->field) : 0;

	if (found == -ENOENT)
		return spec->not_loaded;
	if (found < 0)
		return "a tracepoint's format file cannot be read, so it may be unsafe to enable; allow reading /sys/kernel/tracing/events";
	return found ? hazard->refusal : NULL;
}

static const char *find_missing(const struct tracer *tracer, const struct context *context,
				const struct tracer_spec *spec)
{
	const char *root = context->options->sysfs_root;
	struct sysfs_dir devices = sysfs_dir_under(root, DEVICE_CLASS);
	int status;

	if (!context->is_live)
		return MISSING_LIVE_HOST;
	switch (tracer->instance.is_open ? 0 : tracefs_check(root, spec->rare_event)) {
	case -ENODEV:
		return "tracefs is not mounted; run `mount -t tracefs tracefs /sys/kernel/tracing`";
	case -EACCES:
		return geteuid()
			       ? "no permission to use /sys/kernel/tracing; run as root"
			       : "a security policy forbids using /sys/kernel/tracing; under SELinux, allow tracefs as install.md describes";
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
	return tracer->instance.is_open ? NULL : find_hazard(root, spec);
}

bool tracer_is_possible(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec)
{
	return prerequisite_update(&tracer->prerequisite, visit,
				   find_missing(tracer, visit->context, spec));
}

bool tracer_start(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec)
{
	const char *root = visit->context->options->sysfs_root, *name = visit_group(visit)->name;
	int status;

	if (!fault_allows_try(&tracer->fault))
		return false;
	visit_owe_cleanup(visit);
	visit_allow_wait(visit, TRACE_REMOVAL_NS);
	tracefs_sweep(root);
	status = trace_instance_open(&tracer->instance, root, name, spec->rare_event);
	visit_heard(visit);
	if (status)
		return tracer_succeeded(tracer, visit, status);
	if (tracer->instance.keeps_buffer && !tracer->buffer_mentioned)
		visit_log(
			visit, SEVERITY_OKAY,
			"%s: its trace instance keeps an unused buffer for each CPU, since on this kernel shrinking it would shrink other users' too",
			name);
	tracer->buffer_mentioned |= tracer->instance.keeps_buffer;
	return true;
}

void tracer_stop(struct tracer *tracer, struct visit *visit)
{
	struct trace_instance before = tracer->instance;
	int status;

	visit_allow_wait(visit, TRACE_REMOVAL_NS);
	status = trace_instance_close(&tracer->instance);
	visit_heard(visit);
	if (status)
		visit_log(
			visit, SEVERITY_WARNING,
			"%s: cannot remove its trace instance (%s); run `rmdir /sys/kernel/tracing/instances/%s`",
			visit_group(visit)->name, errno_text(status), before.name);
}

bool tracer_succeeded(struct tracer *tracer, struct visit *visit, int status)
{
	const char *name = visit_group(visit)->name;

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

void tracer_add_drops(struct tracer *tracer, struct visit *visit, const struct tracer_spec *spec,
		      struct counter_set *set, uint64_t dropped)
{
	row_sums_add(set, visit, spec->dropped, NULL, dropped);
	if (dropped && !tracer->drops_logged)
		visit_log(
			visit, SEVERITY_WARNING,
			"%s: a table in the kernel is full, so events of further kinds are counted only in %s; a restart empties it",
			visit_group(visit)->name, spec->dropped->name);
	tracer->drops_logged |= dropped > 0;
}
