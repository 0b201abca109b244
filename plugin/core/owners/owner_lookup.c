/* SPDX-License-Identifier: MIT */
#include "owner_lookup.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The kernel's PROC_PID_INIT_INO. */
#define HOST_PID_NAMESPACE_INODE 0xEFFFFFFCU

/* The kernel names no owner outside our namespace, and a container's own /proc looks sound. */
static void explain_namespace(struct owner_lookup *lookup)
{
	struct stat status;

	if (lookup->namespace_checked || stat("/proc/self/ns/pid", &status))
		return;
	lookup->namespace_checked = true;
	if (status.st_ino != HOST_PID_NAMESPACE_INODE)
		visit_log(
			lookup->visit, SEVERITY_WARNING,
			"%s: cannot see processes outside our PID namespace, so they are summed as job-other; run in the host's, as with --pid=host or hostPID: true",
			visit_group(lookup->visit)->name);
}

void owner_lookup_begin(struct owner_lookup *lookup, struct visit *visit)
{
	const char *group = visit_group(visit)->name;

	lookup->visit = visit;
	lookup->now_ticks = procfs_ticks();
	lookup->procfs_is_ours = procfs_is_ours();
	if (lookup->procfs_is_ours) {
		fault_clear(&lookup->procfs_fault, visit, "%s: reading /proc", group);
		explain_namespace(lookup);
	} else {
		fault_raise(
			&lookup->procfs_fault, visit,
			"%s: /proc is not that of our PID namespace, so applications are summed as job-other; run in the host's, with its /proc",
			group);
	}
}

static void explain_unreadable(struct owner_lookup *lookup, uint32_t pid, int error)
{
	/* /proc gives the same error for a thread that it hides as for one that has just ended. */
	if (lookup->unreadable_logged || error == -ESRCH || getpgid((pid_t)pid) < 0)
		return;
	lookup->unreadable_logged = true;
	visit_log(
		lookup->visit, SEVERITY_WARNING,
		"%s: cannot read the cgroup of process %" PRIu32
		" (%s), so it and any like it are summed as job-other; check hidepid on /proc, and the unit's ProtectProc",
		visit_group(lookup->visit)->name, pid, errno_text(error));
}

static void explain_trust(struct owner_lookup *lookup)
{
	const struct job_identity *identity = &lookup->identity;
	const char *group = visit_group(lookup->visit)->name;
	const char *path = identity->cgroup->path;
	struct stat status;

	/* The topmost, since the job's own may have just gone. */
	if (!lookup->cgroups_checked &&
	    !cgroup_stat(identity->cgroup, strcspn(path + 1, "/") + 1, &status))
		visit_log(
			lookup->visit, SEVERITY_WARNING,
			"%s: cannot see who owns cgroups, so only their names tell a user's from a scheduler's; run in the host's cgroup namespace, with its /sys/fs/cgroup",
			group);
	lookup->cgroups_checked = true;
	if (identity->origin.standing != STANDING_CLAIMED || lookup->claim_logged)
		return;
	lookup->claim_logged = true;
	visit_log(
		lookup->visit, SEVERITY_WARNING,
		"%s: JobPattern \"%s\" matches in cgroups that user %u can name, so such jobs are rationed; begin the expression with ^ and the place of the scheduler's cgroups",
		group, identity->kind, (unsigned int)identity->origin.user);
}

static uint64_t job_start_ticks(const struct owner_lookup *lookup, uint64_t thread_start_ticks)
{
	const struct job_identity *identity = &lookup->identity;
	uint64_t now_ns = clock_wall_ns(), changed_ns, age_ticks;
	struct stat status;

	if (identity->age == AGE_OF_THREAD)
		return thread_start_ticks;
	if (identity->age == AGE_SINCE_SEEN ||
	    !cgroup_stat(identity->cgroup, identity->path_length, &status))
		return lookup->now_ticks;
	/* It is never before the cgroup was made, and unlike the other times cannot be set. */
	changed_ns =
		(uint64_t)status.st_ctim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_ctim.tv_nsec;
	age_ticks = procfs_ticks_in(now_ns - MIN_OF(changed_ns, now_ns));
	return lookup->now_ticks - MIN_OF(age_ticks, lookup->now_ticks - thread_start_ticks);
}

static int read_thread(struct owner_lookup *lookup, uint32_t pid, struct thread_status *status)
{
	int error = procfs_read_thread(pid, status, lookup->text, sizeof(lookup->text));

	return error ? error
		     : procfs_parse_cgroups(lookup->text, lookup->cgroups,
					    ARRAY_SIZE(lookup->cgroups));
}

static enum owner identify(struct owner_lookup *lookup, const struct options *options,
			   size_t cgroup_count, uint64_t thread_start_ticks)
{
	if (!job_identify(options, lookup->cgroups, cgroup_count, cgroup_stat, &lookup->identity))
		return OWNER_IN_NO_JOB;
	lookup->start_ticks = job_start_ticks(lookup, thread_start_ticks);
	return OWNER_IN_JOB;
}

enum owner owner_lookup_find(struct owner_lookup *lookup, uint32_t pid)
{
	struct thread_status status;
	enum owner owner;
	int count;

	if (!pid || !lookup->procfs_is_ours)
		return OWNER_UNKNOWN;
	count = read_thread(lookup, pid, &status);
	visit_heard(lookup->visit);
	if (count < 0) {
		explain_unreadable(lookup, pid, count);
		return OWNER_UNKNOWN;
	}
	/* One that began after the reading did may have been given the number of the real owner. */
	if (status.is_exiting || status.start_ticks >= lookup->now_ticks)
		return OWNER_UNKNOWN;
	owner = identify(lookup, lookup->visit->context->options, (size_t)count,
			 status.start_ticks);
	if (owner == OWNER_IN_JOB)
		explain_trust(lookup);
	return owner;
}

enum owner owner_lookup_find_now(struct owner_lookup *lookup, const struct options *options,
				 uint32_t pid)
{
	struct thread_status status;
	int count;

	if (!pid || !procfs_is_ours())
		return OWNER_UNKNOWN;
	count = read_thread(lookup, pid, &status);
	if (count < 0 || status.is_exiting)
		return OWNER_UNKNOWN;
	lookup->now_ticks = procfs_ticks();
	return identify(lookup, options, (size_t)count, status.start_ticks);
}
