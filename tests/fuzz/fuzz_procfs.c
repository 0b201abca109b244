/* SPDX-License-Identifier: MIT */
/* A thread's stat and cgroup files, and the rules that find a job in the latter. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "job_identity.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A cgroup whose name ends in "u" is a user's, and one that ends in "x" is not in sight. */
static bool stat_cgroup(const struct cgroup *cgroup, size_t length, struct stat *status)
{
	assert(length > 0 && length <= strlen(cgroup->path));
	*status = (struct stat){ .st_uid = cgroup->path[length - 1] == 'u' ? 1000 : 0 };
	return cgroup->path[length - 1] != 'x';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct job_pattern pattern = { .kind = "site" };
	static const struct options options = { .job_patterns = &pattern, .job_pattern_count = 1 };
	char *text = strndup((const char *)data, size);
	struct job_identity identity;
	struct thread_status status;
	struct cgroup cgroups[4];
	int count;

	if (!text || (!pattern.regex.re_nsub && regcomp(&pattern.regex, "@(.*)@", REG_EXTENDED)))
		abort();
	procfs_parse_stat(text, &status);
	count = procfs_parse_cgroups(text, cgroups, ARRAY_SIZE(cgroups));
	if (count > 0 && job_identify(&options, cgroups, (size_t)count, stat_cgroup, &identity)) {
		assert(identity.id[0]);
		assert(identity.path_length <= strlen(identity.cgroup->path));
	}
	free(text);
	return 0;
}
