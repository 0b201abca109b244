/* SPDX-License-Identifier: MIT */
/* Where in a cgroup's path the names stop being root's or a scheduler's, and become a user's. */
#pragma once

#include "job_identity.h"

struct delegation {
	/*
	 * The characters of the path whose names no user chose. They include the first cgroup that
	 * a user can write, since its parent is not the user's.
	 */
	size_t trusted_length;
	/* There is such a cgroup, and it is this user's; 0 if it is open to others, or has gone. */
	bool is_delegated;
	uid_t writer;
	/* Whose login the trusted part belongs to; STANDING_SYSTEM if nobody's. */
	struct job_origin login;
};

struct delegation delegation_find(const struct cgroup *cgroup, cgroup_stat_fn stat_cgroup);
