/* SPDX-License-Identifier: MIT */
#include "places.h"

#include <stdlib.h>
#include <string.h>

#include "names.h"

static int compare_rank(const void *a, const void *b)
{
	const struct job *left = *(struct job *const *)a, *right = *(struct job *const *)b;

	if (left->origin.standing != right->origin.standing)
		return left->origin.standing < right->origin.standing ? -1 : 1;
	if (left->start_ticks != right->start_ticks)
		return left->start_ticks < right->start_ticks ? -1 : 1;
	return job_compare(left, right);
}

static bool is_rival(const struct job *job, const struct job *other)
{
	return other != job && strcmp(other->subject.job_kind, job->subject.job_kind) == 0;
}

/* False if a namesake has series. A job that is trusted less has no say in the name. */
static bool choose_safe_name(const struct job_table *table, struct job *job)
{
	const char *id = job->subject.job_id;
	/* The flat name is job-KIND-ID. */
	size_t size = sizeof(job->safe_id) - strlen("job--") - strlen(job->subject.job_kind);
	bool gives_way = false;

	for (size_t i = 0; i < table->count; i++) {
		const struct job *other = table->jobs[i];

		if (is_rival(job, other) && other->has_series &&
		    strcmp(other->subject.job_id, id) == 0)
			return false;
		gives_way |= is_rival(job, other) &&
			     other->origin.standing <= job->origin.standing &&
			     name_gives_way(id, false, other->subject.job_id,
					    other->has_series ? other->safe_id : NULL);
	}
	name_reduce(job->safe_id, size, id, gives_way);
	return true;
}

static struct job *holder_of_safe_name(const struct job_table *table, const struct job *job)
{
	for (size_t i = 0; i < table->count; i++)
		if (is_rival(job, table->jobs[i]) && table->jobs[i]->has_series &&
		    strcmp(table->jobs[i]->safe_id, job->safe_id) == 0)
			return table->jobs[i];
	return NULL;
}

static bool imitates_real_job(const struct job_table *table, const struct job *job)
{
	return job->origin.standing != STANDING_SYSTEM &&
	       job_table_find(table, job->subject.job_kind, job->subject.job_id,
			      (struct job_origin){ STANDING_SYSTEM, 0 });
}

static void expire_rations(struct job_table *table, uint64_t now_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->ration_count; i++)
		if (now_ns - table->rations[i].since_ns < NS_PER_HOUR)
			table->rations[kept++] = table->rations[i];
	table->ration_count = kept;
}

/* NULL without memory. */
static struct user_ration *ration_of(struct job_table *table, uid_t user, uint64_t now_ns)
{
	struct user_ration *rations;

	for (size_t i = 0; i < table->ration_count; i++)
		if (table->rations[i].user == user)
			return &table->rations[i];
	rations = array_reserve(table->rations, &table->ration_capacity, table->ration_count + 1,
				sizeof(*rations));
	if (!rations)
		return NULL;
	table->rations = rations;
	rations[table->ration_count] = (struct user_ration){ .user = user, .since_ns = now_ns };
	return &rations[table->ration_count++];
}

/* What is left of its user's ration, or NULL if that is nothing. */
static struct user_ration *ration_for(struct job_table *table, struct visit *visit,
				      const struct job *job)
{
	struct user_ration *ration = ration_of(table, job->origin.user, visit->now_ns);

	if (!ration || ration->used < USER_JOBS_AN_HOUR)
		return ration;
	if (!table->ration_logged)
		visit_log(
			visit, SEVERITY_OKAY,
			"jobs: user %u has had series for %d sessions or jobs of their own naming in an hour; any user's further ones are summed as job-other",
			(unsigned int)ration->user, USER_JOBS_AN_HOUR);
	table->ration_logged = true;
	return NULL;
}

/* Whose place @job may take: an idle one's if there is any, else that of the least trusted. */
static struct job *find_displaced(const struct job_table *table, const struct visit *visit,
				  const struct job *job)
{
	struct job *lesser = NULL;

	for (size_t i = table->count; i-- > 0;) {
		struct job *other = table->jobs[i];

		if (!other->has_series || other->origin.standing < job->origin.standing)
			continue;
		if (job_is_idle(other, visit))
			return other;
		if (!lesser && other->origin.standing > job->origin.standing)
			lesser = other;
	}
	return lesser;
}

bool job_is_of_age(const struct job *job, const struct job_settings *settings, uint64_t now_ticks)
{
	return job->start_ticks == 0 ||
	       now_ticks - job->start_ticks >= procfs_ticks_in(settings->min_age_ns);
}

static bool is_due(const struct job *job, const struct job_settings *settings, uint64_t now_ticks)
{
	return job->is_held && !job->has_series && job_is_of_age(job, settings, now_ticks);
}

/* Returns false if a job that is due a place finds none. */
static bool fill_places(struct job_table *table, struct visit *visit, uint64_t now_ticks,
			size_t taken)
{
	const struct job_settings *settings = visit_settings(visit);

	for (size_t i = 0; i < table->count; i++) {
		struct job *job = table->jobs[i], *displaced;
		struct user_ration *ration = NULL;

		if (!is_due(job, settings, now_ticks) || imitates_real_job(table, job))
			continue;
		if (job->origin.standing >= STANDING_SESSION) {
			ration = ration_for(table, visit, job);
			if (!ration)
				continue;
		}
		if (!choose_safe_name(table, job))
			continue;
		displaced = holder_of_safe_name(table, job);
		/* Even its hash is taken, by a name chosen for that. */
		if (displaced && displaced->origin.standing <= job->origin.standing)
			continue;
		if (!displaced && taken >= settings->max_jobs) {
			displaced = find_displaced(table, visit, job);
			/* Those that follow are trusted no more. */
			if (!displaced)
				return false;
		}
		job->has_series = true;
		if (ration)
			ration->used++;
		if (displaced)
			displaced->has_series = false;
		else
			taken++;
	}
	return true;
}

void places_give(struct job_table *table, struct visit *visit, uint64_t now_ticks)
{
	const struct job_settings *settings = visit_settings(visit);
	size_t taken = 0;

	expire_rations(table, visit->now_ns);
	if (table->count)
		qsort(table->jobs, table->count, sizeof(struct job *), compare_rank);
	for (size_t i = 0; i < table->count; i++) {
		struct job *job = table->jobs[i];

		job->has_series = job->has_series && !imitates_real_job(table, job);
		taken += job->has_series;
	}
	if (fill_places(table, visit, now_ticks, taken) || !settings->max_jobs ||
	    table->overflow_logged)
		return;
	table->overflow_logged = true;
	visit_log(visit, SEVERITY_OKAY,
		  "jobs: there are more than MaxJobs (%u); the rest are summed as job-other",
		  settings->max_jobs);
}
