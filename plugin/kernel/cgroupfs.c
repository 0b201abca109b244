/* SPDX-License-Identifier: MIT */
#include "cgroupfs.h"

#include <string.h>

static bool find(const struct cgroup *cgroup, size_t length, char *directory, size_t size,
		 struct stat *status)
{
	const char *name = strchr(cgroup->controllers, '=');
	/* The second is where cgroup v2 is on a host that has both versions. */
	const char *mounts[] = { name ? name + 1 : cgroup->controllers, "unified" };
	size_t count = cgroup->controllers[0] ? 1 : 2;

	/* It is outside our cgroup namespace, and so outside the mount. */
	if (strncmp(cgroup->path, "/../", strlen("/../")) == 0)
		return false;
	for (size_t i = 0; i < count; i++)
		if (text_format(directory, size, "/sys/fs/cgroup/%s%.*s", mounts[i], (int)length,
				cgroup->path) &&
		    stat(directory, status) == 0)
			return true;
	return false;
}

bool cgroup_find_directory(const struct cgroup *cgroup, size_t length, char *directory, size_t size)
{
	struct stat status;

	return find(cgroup, length, directory, size, &status);
}

bool cgroup_stat(const struct cgroup *cgroup, size_t length, struct stat *status)
{
	char directory[PATH_MAX];

	return find(cgroup, length, directory, sizeof(directory), status);
}
