/* SPDX-License-Identifier: MIT */
/* The group jobs: its families and options. */
#include "sources.h"

#include <errno.h>

#include "bound_sets.h"
#include "port_feed.h"

#define GAUGE(metric_type, own_name, text)                                                    \
	{                                                                                     \
		.name = (own_name), .help = (text), .scope = SCOPE_JOB, .type = (metric_type) \
	}
#define QPS_IN(state, meaning) \
	GAUGE(TYPE_COUNT, "job_qp_" state, "The job's queue pairs that " meaning ".")
#define TRAFFIC(own_name, flat_name, metric_type, what)                                                \
	{                                                                                              \
		.name = "job_port_" own_name, .flat = "job_port_" flat_name,                           \
		.help = what                                                                           \
			" on devices that the job alone had open, the kernel's own traffic included.", \
		.scope = SCOPE_JOB, .type = (metric_type), .role = ROLE_TRAFFIC,                       \
		.repeats_devices = true                                                                \
	}
#define TIME(own_name, text)                                                               \
	{                                                                                  \
		.name = own_name "_microseconds", .help = "Microseconds " text,            \
		.scope = SCOPE_JOB, .type = TYPE_DERIVE, .unit = UNIT_MICROSECONDS,        \
		.prometheus_name = own_name "_seconds", .prometheus_help = "Seconds " text \
	}

const struct family job_families[] = {
	[GAUGE_QPS] = GAUGE(TYPE_COUNT, "job_qp", "The job's queue pairs."),
	[GAUGE_QPS_IN_STATE] = QPS_IN("reset", "are new or have been reset"),
	QPS_IN("init", "are initialized but not connected"),
	QPS_IN("rtr", "are ready to receive"),
	QPS_IN("rts", "are ready to send"),
	QPS_IN("sqd", "are draining their send queue"),
	QPS_IN("sqe", "have had a send error"),
	QPS_IN("err", "have failed or been disconnected"),
	[GAUGE_CQS] = GAUGE(TYPE_COUNT, "job_cq", "The job's completion queues."),
	[GAUGE_MRS] = GAUGE(TYPE_COUNT, "job_mr", "The job's memory regions."),
	[GAUGE_MR_BYTES] = GAUGE(TYPE_BYTES, "job_mr_bytes",
				 "The lengths of the job's memory regions, added up."),
	[GAUGE_CONTEXTS] =
		GAUGE(TYPE_COUNT, "job_ctx",
		      "The job's open device contexts, which programs that use DevX have too."),
	[GAUGE_DEVICES_LEFT_OUT] = GAUGE(
		TYPE_COUNT, "job_devices_left_out",
		"Devices that the job may use but that cannot list their objects. Unless this is 0, its sums may be too low."),
	[JOB_GAUGE_COUNT + TRAFFIC_RX_BYTES] =
		TRAFFIC("rx_bytes", "rx", TYPE_TOTAL_BYTES, "Bytes received"),
	[JOB_GAUGE_COUNT + TRAFFIC_TX_BYTES] =
		TRAFFIC("tx_bytes", "tx", TYPE_TOTAL_BYTES, "Bytes sent"),
	[JOB_GAUGE_COUNT + TRAFFIC_RX_PACKETS] =
		TRAFFIC("rx_packets", "rx", TYPE_PACKETS, "Packets received"),
	[JOB_GAUGE_COUNT + TRAFFIC_TX_PACKETS] =
		TRAFFIC("tx_packets", "tx", TYPE_PACKETS, "Packets sent"),
	[JOB_GAUGE_COUNT + PORT_TIME] = TIME(
		"job_port",
		"for which a device's traffic and faults counted as the job's, added up over the devices."),
	[JOB_GAUGE_COUNT + PORT_SHARED_TIME] = TIME(
		"job_port_shared",
		"for which the job had a device open but its counts were not the job's, added up over the devices."),
};

static int set_max_jobs(void *settings, const char *const values[], struct error *error)
{
	struct job_settings *jobs = settings;
	uint64_t count = 0;

	if (option_parse_number(values[0], (struct number_range){ 0, 100000, 1, "whole jobs" },
				&count, error))
		return -EINVAL;
	jobs->max_jobs = (unsigned int)count;
	return 0;
}

static int set_min_age(void *settings, const char *const values[], struct error *error)
{
	struct job_settings *jobs = settings;

	return option_parse_number(values[0], SECONDS_FROM(0), &jobs->min_age_ns, error);
}

static int set_background(void *settings, const char *const values[], struct error *error)
{
	struct job_settings *jobs = settings;

	return selection_add(&jobs->background, values[0], error);
}

static void release_settings(void *settings)
{
	struct job_settings *jobs = settings;

	selection_release(&jobs->background);
}

static void list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	bound_sets_list_families(catalog, visit, arg);
	port_totals_list_families(catalog, visit, arg);
}

static const struct option_spec job_options[] = {
	{
		.key = "MaxJobs",
		.flag = "max-jobs",
		.arguments = "COUNT",
		.help = "Gives at most this many jobs series of their own, and sums the rest as job-other.",
		.preset = "64",
		.arity = 1,
		.set = set_max_jobs,
	},
	{
		.key = "JobMinAge",
		.flag = "job-min-age",
		.arguments = "SECONDS",
		.help = "Sums jobs that are younger than this as job-other.",
		.preset = "60",
		.arity = 1,
		.set = set_min_age,
	},
	{
		.key = "BackgroundService",
		.flag = "background-service",
		.arguments = "NAME...",
		.help = "Says that these services, each given by its unit's name or by /regex/, do not count as sharing a device that they hold open. A job beside them is given all of the device's traffic, theirs included.",
		.set = set_background,
	},
};

const struct group jobs_group = {
	.name = "jobs",
	.help = "Each job's queue pairs and other objects, and its share of the ports' traffic and errors.",
	.budget_ns = 30 * NS_PER_SECOND,
	SOURCES(&port_recorder_source, &jobs_source),
	.new_shared = port_feeds_new,
	.free_shared = port_feeds_free,
	FAMILIES(job_families),
	.list_entries = list_families,
	.scope_name = "job",
	OPTIONS(job_options),
	.settings_size = sizeof(struct job_settings),
	.release_settings = release_settings,
};
