/* SPDX-License-Identifier: MIT */
#include "table.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "procfs.h"

static int compare_identity(const void *a, const void *b)
{
	const struct subject *left = a, *right = b;
	int order = strcmp(left->job_kind, right->job_kind);

	return order ? order : strcmp(left->job_id, right->job_id);
}

static int compare_age(const void *a, const void *b)
{
	const struct job *left = *(struct job *const *)a, *right = *(struct job *const *)b;

	if (left->start_ticks != right->start_ticks)
		return left->start_ticks < right->start_ticks ? -1 : 1;
	return compare_identity(left, right);
}

struct job *job_table_get(struct job_table *table, const char *kind, const char *id)
{
	struct subject key = { .kind = SUBJECT_JOB, .job_kind = kind, .job_id = id };
	struct job **found = (struct job **)tfind(&key, &table->index, compare_identity);
	size_t id_size = strlen(id) + 1;
	struct job **jobs, *job;

	if (found)
		return *found;
	jobs = array_reserve(table->jobs, &table->capacity, table->count + 1, sizeof(struct job *));
	if (!jobs)
		return NULL;
	table->jobs = jobs;
	job = calloc(1, sizeof(*job) + id_size);
	if (!job)
		return NULL;
	job->subject = key;
	job->subject.job_id = memcpy(job + 1, id, id_size);
	job->start_ticks = UINT64_MAX;
	if (!tsearch(job, &table->index, compare_identity)) {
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
	free(job->directory);
	free(job);
}

static bool has_ended(const struct job *job, const struct visit *visit)
{
	if (job->is_held)
		return false;
	if (job->directory)
		return access(job->directory, F_OK) && errno == ENOENT;
	return visit_minute_passed(visit, job->held_ns);
}

/* Returns how many of those that are left have series. */
static size_t forget_ended(struct job_table *table, struct visit *visit)
{
	size_t kept = 0, with_series = 0;

	for (size_t i = 0; i < table->count; i++) {
		struct job *job = table->jobs[i];

		if (has_ended(job, visit)) {
			job_free(table, job, visit);
			continue;
		}
		with_series += job->has_series;
		table->jobs[kept++] = job;
	}
	table->count = kept;
	return with_series;
}

static bool instance_is_taken(const struct job_table *table, const char *instance)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->jobs[i]->has_series &&
		    strcmp(table->jobs[i]->subject.instance, instance) == 0)
			return true;
	return false;
}

static bool has_lookalike(const struct job_table *table, const struct job *job)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct subject *other = &table->jobs[i]->subject;

		if (other != &job->subject && strcmp(other->job_kind, job->subject.job_kind) == 0 &&
		    names_collide(other->job_id, job->subject.job_id))
			return true;
	}
	return false;
}

static bool try_instance(const struct job_table *table, struct subject *subject, bool hashed)
{
	size_t used;

	text_format(subject->instance, sizeof(subject->instance), "job-%s-", subject->job_kind);
	used = strlen(subject->instance);
	name_reduce(subject->instance + used, sizeof(subject->instance) - used, subject->job_id,
		    hashed);
	return !instance_is_taken(table, subject->instance);
}

/* A series in use keeps its name; among newcomers, a name that needs no change goes first. */
static bool name_series(const struct job_table *table, struct job *job)
{
	bool yields = !name_is_plain(job->subject.job_id) && has_lookalike(table, job);

	return (!yields && try_instance(table, &job->subject, false)) ||
	       try_instance(table, &job->subject, true);
}

void job_table_review(struct job_table *table, struct visit *visit, uint64_t now_ticks)
{
	const struct options *options = visit->context->options;
	uint64_t min_age = procfs_ticks_in(options->job_min_age_ns);
	size_t with_series = forget_ended(table, visit);
	bool overflows = false;

	if (table->count)
		qsort(table->jobs, table->count, sizeof(struct job *), compare_age);
	for (size_t i = 0; i < table->count; i++) {
		struct job *job = table->jobs[i];
		bool is_old = job->start_ticks == 0 || now_ticks - job->start_ticks >= min_age;

		if (job->is_held && is_old && !job->has_series) {
			overflows |= with_series >= options->max_jobs;
			job->has_series = !overflows && name_series(table, job);
			with_series += job->has_series;
		}
		if (job->is_held)
			job->held_ns = visit->now_ns;
		job->is_held = false;
		memset(job->gauges, 0, sizeof(job->gauges));
	}
	table->other.subject = (struct subject){
		.kind = SUBJECT_JOB, .job_kind = "other", .job_id = "", .instance = "job-other"
	};
	memset(table->other.gauges, 0, sizeof(table->other.gauges));

	if (overflows && options->max_jobs && !table->overflow_logged)
		report_log(
			visit, SEVERITY_OKAY,
			"jobs: there are more than MaxJobs (%u); the rest are summed as job-other",
			options->max_jobs);
	table->overflow_logged |= overflows;
}

void job_table_release(struct job_table *table, struct visit *visit)
{
	for (size_t i = 0; i < table->count; i++)
		job_free(table, table->jobs[i], visit);
	free(table->jobs);
	counter_set_release(&table->other.totals, visit);
}
