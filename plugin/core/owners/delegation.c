/* SPDX-License-Identifier: MIT */
#include "delegation.h"

#include <string.h>

#include "cgroup_names.h"

/* systemd's own line between the accounts of services and those of people. */
#define LAST_SYSTEM_UID 999
/* Its unit has Delegate=yes, so systemd gives this cgroup to the account that Flux runs as. */
#define FLUX_BROKER "/system.slice/flux.service"

static bool is_login_user(uid_t user, const struct cgroup *cgroup, cgroup_stat_fn stat_cgroup)
{
	const struct cgroup broker = { cgroup->controllers, FLUX_BROKER };
	struct stat status;

	return user > LAST_SYSTEM_UID &&
	       !(stat_cgroup(&broker, strlen(FLUX_BROKER), &status) && status.st_uid == user);
}

static bool only_root_and(uid_t service, const struct stat *status)
{
	return (status->st_uid == 0 || status->st_uid == service) && !(status->st_mode & S_IWOTH) &&
	       (!(status->st_mode & S_IWGRP) || status->st_gid == 0);
}

/* From the top down, so that nothing that a user can remove or rename is ever looked at. */
struct delegation delegation_find(const struct cgroup *cgroup, cgroup_stat_fn stat_cgroup)
{
	struct delegation found = { 0 };
	struct span name = { cgroup->path, 0 };
	uid_t service = 0, user;
	bool parent_is_open = false;
	struct stat status;

	while (!found.is_delegated && next_component(&name)) {
		found.trusted_length = (size_t)(span_end(name) - cgroup->path);
		if (is_user_slice(name, &user) && is_login_user(user, cgroup, stat_cgroup))
			found.login = (struct job_origin){ STANDING_SESSION, user };
		if (is_user_manager(name, &user)) {
			/* By its name, so that this holds where its directory is not in sight. */
			if (is_login_user(user, cgroup, stat_cgroup)) {
				found.login = (struct job_origin){ STANDING_USER, user };
				found.is_delegated = true;
				found.writer = user;
				break;
			}
			service = user;
		}
		if (!stat_cgroup(cgroup, found.trusted_length, &status)) {
			/* Then it has just been removed, and may have been a user's. */
			found.is_delegated = parent_is_open;
			continue;
		}
		parent_is_open = status.st_mode & S_IXOTH;
		if (!only_root_and(service, &status)) {
			found.is_delegated = true;
			found.writer = status.st_uid;
		}
	}
	return found;
}
