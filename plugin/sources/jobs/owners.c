/* SPDX-License-Identifier: MIT */
#include "owners.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_HIERARCHIES 64
/* The kernel's PROC_PID_INIT_INO. */
#define HOST_PID_NAMESPACE_INODE 0xEFFFFFFCU

struct thread {
	uint32_t pid;
	struct job *job;
};

/* The kernel names no owner outside our namespace, and a container's own /proc looks sound. */
static void explain_namespace(struct owners *owners)
{
	struct stat status;

	if (owners->namespace_checked || stat("/proc/self/ns/pid", &status))
		return;
	owners->namespace_checked = true;
	if (status.st_ino != HOST_PID_NAMESPACE_INODE)
		report_log(
			owners->visit, SEVERITY_WARNING,
			"jobs: cannot see processes outside our PID namespace, so they are summed as job-other; run in the host's, as with --pid=host or hostPID: true");
}

void owners_begin(struct owners *owners, struct job_table *table, struct visit *visit)
{
	owners->table = table;
	owners->visit = visit;
	owners->now_ticks = procfs_ticks();
	owners->procfs_is_ours = procfs_is_ours();
	if (owners->procfs_is_ours) {
		fault_clear(&owners->procfs_fault, visit, "jobs: reading /proc");
		explain_namespace(owners);
	} else {
		fault_raise(
			&owners->procfs_fault, visit,
			"jobs: /proc is not that of our PID namespace, so applications are summed as job-other; run in the host's, with its /proc");
	}
}

void owners_end(struct owners *owners)
{
	tdestroy(owners->threads, free);
	owners->threads = NULL;
}

/* Anew in each reading: a site's pattern may give one job several cgroups, of which some go. */
static void locate(struct job *job, const struct job_identity *identity, uint64_t now_ns)
{
	char directory[PATH_MAX], *copy;

	if (job->located_ns == now_ns)
		return;
	job->located_ns = now_ns;
	if (!cgroup_find_directory(identity->cgroup, identity->path_length, directory,
				   sizeof(directory)))
		return;
	copy = strdup(directory);
	if (!copy)
		return;
	free(job->directory);
	job->directory = copy;
}

static void explain_unreadable(struct owners *owners, uint32_t pid, int error)
{
	/* /proc gives the same error for a thread that it hides as for one that has just ended. */
	if (owners->unreadable_logged || error == -ESRCH || getpgid((pid_t)pid) < 0)
		return;
	owners->unreadable_logged = true;
	report_log(
		owners->visit, SEVERITY_WARNING,
		"jobs: cannot read the cgroup of process %" PRIu32
		" (%s), so it and any like it are summed as job-other; check hidepid on /proc, and the unit's ProtectProc",
		pid, errno_text(error));
}

static struct job *look_up(struct owners *owners, uint32_t pid)
{
	struct job_identity *identity = &owners->identity;
	struct cgroup cgroups[MAX_HIERARCHIES];
	struct thread_status status;
	struct job *job;
	int count = procfs_read_thread(pid, &status, owners->text, sizeof(owners->text));

	if (count == 0)
		count = procfs_parse_cgroups(owners->text, cgroups, ARRAY_SIZE(cgroups));
	if (count < 0) {
		explain_unreadable(owners, pid, count);
		return NULL;
	}
	/* One that began after the reading did may have been given the number of the real owner. */
	if (status.is_exiting || status.start_ticks >= owners->now_ticks)
		return NULL;
	if (!job_identify(owners->visit->context->options, cgroups, (size_t)count, identity))
		return &owners->table->other;
	job = job_table_get(owners->table, identity->kind, identity->id);
	if (job) {
		job->start_ticks = MIN_OF(job->start_ticks, status.start_ticks);
		locate(job, identity, owners->visit->now_ns);
	}
	return job;
}

static int compare_pids(const void *a, const void *b)
{
	const struct thread *left = a, *right = b;

	return (left->pid > right->pid) - (left->pid < right->pid);
}

struct job *owners_find(struct owners *owners, uint32_t pid)
{
	struct thread key = { .pid = pid }, **found, *thread;

	if (!pid || !owners->procfs_is_ours)
		return NULL;
	found = (struct thread **)tfind(&key, &owners->threads, compare_pids);
	if (found)
		return (*found)->job;
	key.job = look_up(owners, pid);
	thread = malloc(sizeof(*thread));
	if (thread) {
		*thread = key;
		if (!tsearch(thread, &owners->threads, compare_pids))
			free(thread);
	}
	return key.job;
}
