/* SPDX-License-Identifier: MIT */
/* Which job a thread's cgroups stand for, and how far its name can be believed. */
#pragma once

#include "cgroupfs.h"
#include "options.h"

/* Who chose a job's name, from the most trusted to the least. */
enum job_standing {
	/* Root or a scheduler; also a kernel module's. */
	STANDING_SYSTEM,
	/* Root in a container: a pod of a cluster such as kind's. */
	STANDING_NESTED,
	/* A login user's systemd manager, of which there is one for each user. */
	STANDING_USER,
	/* Root names a user's sessions, but the user decides how many there are. */
	STANDING_SESSION,
	/* A site's pattern matched only where a user can make any name. */
	STANDING_CLAIMED,
};

struct job_origin {
	enum job_standing standing;
	/* From STANDING_USER on; otherwise 0. */
	uid_t user;
};

/* What shows how long a job has existed. */
enum job_age {
	/* No user can have moved the thread there, or doing so makes no new name. */
	AGE_OF_THREAD,
	/* A user can move an old thread in, but cannot make the cgroup look older. */
	AGE_OF_CGROUP,
	/* A user can also rename an old cgroup, under cgroup v1. */
	AGE_SINCE_SEEN,
};

struct job_identity {
	/* Lives as long as the options. */
	const char *kind;
	char id[PATH_MAX];
	struct job_origin origin;
	enum job_age age;
	/* The job lasts as long as the cgroup named by this many characters of this one's path. */
	const struct cgroup *cgroup;
	size_t path_length;
};

/* cgroup_stat(), or a stand-in. Where it fails, a cgroup is judged by its name alone. */
typedef bool (*cgroup_stat_fn)(const struct cgroup *cgroup, size_t length, struct stat *status);

/* Tries the site's patterns, then Slurm, pods and units, each on all of @cgroups. */
bool job_identify(const struct options *options, const struct cgroup *cgroups, size_t count,
		  cgroup_stat_fn stat_cgroup, struct job_identity *identity);
