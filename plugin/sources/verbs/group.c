/* SPDX-License-Identifier: MIT */
/* The group verbs: its families and its option. */
#include "sources.h"

#include <string.h>

#include "../traced/codes.h"

const char *const refusal_names[] = {
	[REFUSED_CONNECTION] = "connections",
	[REFUSED_OFFER] = "offers",
	[REFUSED_COUNT] = "counts",
	[REFUSED_SERIES] = "series",
	[REFUSED_NOTIFICATION] = "notifications",
};

static int64_t status_named(const char *name)
{
	return code_named(name, completion_status_name, 1, MAX_STATUS);
}

static bool is_kind(const char *const values[])
{
	int64_t status = status_named(values[0]);

	return status >= 0 && status != COMPLETION_FLUSHED &&
	       code_named(values[1], vendor_code_name, 0, UINT32_MAX) >= 0;
}

static const struct cause *cause_of_kind(const char *const values[])
{
	return status_cause((uint64_t)status_named(values[0]));
}

static bool is_refusal(const char *const values[])
{
	for (size_t i = 0; i < REFUSAL_COUNT; i++)
		if (strcmp(values[0], refusal_names[i]) == 0)
			return true;
	return false;
}

const struct family verbs_families[] = {
	[JOB_POSTED] = { .name = "job_posted",
		.help = "The lengths of the sends, writes, reads and atomics that the job has posted through libibverbs.",
		.scope = SCOPE_JOB, .type = TYPE_TOTAL_BYTES, },
	[JOB_ERRORS_OF_KIND] = { .name = "job_wc_errors", .flat = "job_wc_{status}_vendor_{code}",
		.help = "The job's work requests that completed with this status and vendor code.",
		.scope = SCOPE_JOB, .type = TYPE_ERRORS, .labels = LABELS("status", "code"),
		.has_values = is_kind, .cause_of = cause_of_kind, },
	[JOB_FAILED] = { .name = "job_wc_failed",
		.help = "All the job's error completions other than flushes.",
		.scope = SCOPE_JOB, .type = TYPE_DERIVE, },
	[JOB_FLUSHED] = { .name = "job_wc_flushed",
		.help = "The job's work requests that were flushed, as after any error and at many a disconnect.",
		.scope = SCOPE_JOB, .type = TYPE_DERIVE, .role = ROLE_FLUSH, },
	[VERBS_PROCESSES] = { .name = "processes",
		.help = "Processes in which librdmawatch.so is reporting.",
		.scope = SCOPE_HOST, .type = TYPE_COUNT, },
	[VERBS_REFUSALS] = { .name = "refusals", .flat = "refused_{what}",
		.help = "What applications sent or caused that was past a limit, or not valid.",
		.scope = SCOPE_HOST, .type = TYPE_DERIVE, .labels = LABELS("what"),
		.has_values = is_refusal, },
};

static int set_socket(void *settings, const char *const values[], struct error *error)
{
	struct verbs_settings *verbs = settings;

	if (values[0][0] != '/' || text_ends_with(values[0], "/"))
		return error_set(error, "\"%.200s\" is not the absolute path of a file", values[0]);
	if (strlen(values[0]) >= sizeof(verbs->socket))
		return error_set(error, "a socket's path has at most %zu characters",
				 sizeof(verbs->socket) - 1);
	text_copy(verbs->socket, sizeof(verbs->socket), values[0]);
	return 0;
}

static const struct option_spec verbs_options[] = {
	{
		.key = "VerbsSocket",
		.flag = "verbs-socket",
		.arguments = "PATH",
		.help = "Listens here for applications that have librdmawatch.so preloaded. They take any other path than the default from RDMAWATCH_SOCKET.",
		.preset = WATCH_DEFAULT_SOCKET,
		.arity = 1,
		.set = set_socket,
	},
};

const struct group verbs_group = {
	.name = "verbs",
	.help = "Each job's posted bytes and error completions, from applications that have librdmawatch.so preloaded.",
	.budget_ns = 2 * NS_PER_SECOND,
	.counts_from_zero = true,
	SOURCES(&verbs_source),
	FAMILIES(verbs_families),
	OPTIONS(verbs_options),
	.settings_size = sizeof(struct verbs_settings),
};
