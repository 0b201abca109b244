/* SPDX-License-Identifier: MIT */
#include "thread_jobs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct thread {
	uint32_t pid;
	struct job *job;
};

void thread_jobs_begin(struct thread_jobs *threads, struct job_table *table, struct visit *visit)
{
	threads->table = table;
	threads->visit = visit;
	owner_lookup_begin(&threads->lookup, visit);
}

void thread_jobs_end(struct thread_jobs *threads)
{
	tdestroy(threads->found, free);
	threads->found = NULL;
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

static struct job *look_up(struct thread_jobs *threads, uint32_t pid)
{
	const struct job_identity *identity = &threads->lookup.identity;
	enum owner owner = owner_lookup_find(&threads->lookup, pid);
	struct job *job;

	if (owner != OWNER_IN_JOB)
		return owner == OWNER_IN_NO_JOB ? &threads->table->other : NULL;
	job = job_table_get(threads->table, identity->kind, identity->id, identity->origin);
	if (job) {
		job->start_ticks = MIN_OF(job->start_ticks, threads->lookup.start_ticks);
		locate(job, identity, threads->visit->now_ns);
	}
	return job;
}

static int compare_pids(const void *a, const void *b)
{
	const struct thread *left = a, *right = b;

	return (left->pid > right->pid) - (left->pid < right->pid);
}

struct job *thread_jobs_find(struct thread_jobs *threads, uint32_t pid)
{
	struct thread key = { .pid = pid }, **found, *thread;

	if (!pid)
		return NULL;
	found = (struct thread **)tfind(&key, &threads->found, compare_pids);
	if (found)
		return (*found)->job;
	key.job = look_up(threads, pid);
	thread = malloc(sizeof(*thread));
	if (thread) {
		*thread = key;
		if (!tsearch(thread, &threads->found, compare_pids))
			free(thread);
	}
	return key.job;
}
