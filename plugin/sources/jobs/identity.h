/* SPDX-License-Identifier: MIT */
/* Which job a thread's cgroups stand for. Pure. */
#pragma once

#include "options.h"
#include "procfs.h"

struct job_identity {
	/* Lives as long as the options. */
	const char *kind;
	char id[PATH_MAX];
	/* The job lasts as long as the cgroup named by this many characters of this one's path. */
	const struct cgroup *cgroup;
	size_t path_length;
};

/* Tries the site's patterns, then Slurm, pods and units, each on all of @cgroups. */
bool job_identify(const struct options *options, const struct cgroup *cgroups, size_t count,
		  struct job_identity *identity);
