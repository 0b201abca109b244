/* SPDX-License-Identifier: MIT */
/* The names that Slurm, Kubernetes, container runtimes and systemd give to cgroups. Pure. */
#pragma once

#include <sys/types.h>

#include "base.h"

/* Part of a path. */
struct span {
	const char *start;
	size_t length;
};

static inline const char *span_end(struct span span)
{
	return span.start + span.length;
}

/* Steps to the next component, from an empty span at the start of the path. */
bool next_component(struct span *name);

/* Each finds the outermost in @path, and gives its id. */
bool find_slurm_job(const char *path, struct span *id);
bool find_pod(const char *path, struct span *id);
bool find_container(const char *path, struct span *name);

/* The innermost .service or .scope in the first @length characters. */
bool find_unit(const char *path, size_t length, struct span *name);

/* user@UID.service, and user-UID.slice. */
bool is_user_manager(struct span name, uid_t *user);
bool is_user_slice(struct span name, uid_t *user);
