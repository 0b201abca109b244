/* SPDX-License-Identifier: MIT */
/* The parts of the group verbs. */
#pragma once

#include "completion_status.h"
#include "listener.h"
#include "socket_file.h"
#include "source.h"

enum verbs_family {
	JOB_POSTED,
	JOB_ERRORS_OF_KIND,
	JOB_FAILED,
	JOB_FLUSHED,
	VERBS_PROCESSES,
	VERBS_REFUSALS,
	VERBS_FAMILY_COUNT,
};

struct verbs_settings {
	char socket[SOCKET_PATH_SIZE];
};

extern const struct family verbs_families[VERBS_FAMILY_COUNT];
/* The values of the label of VERBS_REFUSALS. */
extern const char *const refusal_names[REFUSAL_COUNT];
extern const struct source verbs_source;
