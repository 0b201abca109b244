/* SPDX-License-Identifier: MIT */
#include "job_table.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "places.h"

int job_compare(const struct job *left, const struct job *right)
{
	int order = strcmp(left->subject.job_kind, right->subject.job_kind);

	if (!order)
		order = strcmp(left->subject.job_id, right->subject.job_id);
	if (!order)
		order = (int)left->origin.standing - (int)right->origin.standing;
	return order ? order
		     : (left->origin.user > right->origin.user) -
			       (left->origin.user < right->origin.user);
}

static int compare_identity(const void *left, const void *right)
{
	return job_compare(left, right);
}

struct job *job_table_find(const struct job_table *table, const char *kind, const char *id,
			   struct job_origin origin)
{
	struct job key = { .subject = { .job_kind = kind, .job_id = id }, .origin = origin };
	struct job **found = (struct job **)tfind(&key, &table->index, compare_identity);

	return found ? *found : NULL;
}

struct job *job_table_get(struct job_table *table, const char *kind, const char *id,
			  struct job_origin origin)
{
	struct job **jobs, *job = job_table_find(table, kind, id, origin);
	size_t id_size = strlen(id) + 1;

	if (job)
		return job;
	jobs = array_reserve(table->jobs, &table->capacity, table->count + 1, sizeof(struct job *));
	if (!jobs)
		return NULL;
	table->jobs = jobs;
	job = allocate(sizeof(*job) + id_size);
	if (!job)
		return NULL;
	job->subject = (struct subject){ .scope = SCOPE_JOB, .job_kind = kind };
	job->origin = origin;
	job->subject.job_id = memcpy(job + 1, id, id_size);
	job->subject.safe_name = job->safe_id;
	job->start_ticks = UINT64_MAX;
	if (!allocation_note(tsearch(job, &table->index, compare_identity))) {
		free(job);
		return NULL;
	}
	jobs[table->count++] = job;
	return job;
}

static void job_free(struct job_table *table, struct job *job, struct visit *visit)
{
	tdelete(job, &table->index, compare_identity);
	counter_set_release(&job->totals, visit);
	free(job->ports.totals);
	free(job->directory);
	free(job);
}

static bool has_ended(const struct job *job, const struct visit *visit)
{
	if (job->is_held || job->pins || job->has_news)
		return false;
	if (job->directory && access(job->directory, F_OK) && errno == ENOENT)
		return true;
	/* Without a place to bound them, cgroups that are kept would fill the table. */
	return !(job->directory && job->has_series) && job_is_idle(job, visit);
}

static void forget_ended(struct job_table *table, struct visit *visit)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct job *job = table->jobs[i];

		if (has_ended(job, visit))
			job_free(table, job, visit);
		else
			table->jobs[kept++] = job;
	}
	table->count = kept;
}

void job_table_review(struct job_table *table, struct visit *visit, uint64_t now_ticks)
{
	forget_ended(table, visit);
	places_give(table, visit, now_ticks);
	for (size_t i = 0; i < table->count; i++) {
		struct job *job = table->jobs[i];

		if (job->is_held)
			job->held_ns = visit->now_ns;
		job->is_held = false;
		job->sums = (struct job_sums){ 0 };
	}
	table->other.subject = (struct subject){
		.scope = SCOPE_JOB, .job_kind = "other", .job_id = "", .safe_name = ""
	};
	table->other.sums = (struct job_sums){ 0 };
}

void job_table_release(struct job_table *table, struct visit *visit)
{
	for (size_t i = 0; i < table->count; i++)
		job_free(table, table->jobs[i], visit);
	free(table->jobs);
	free(table->rations);
	free(table->other.ports.totals);
	counter_set_release(&table->other.totals, visit);
}
