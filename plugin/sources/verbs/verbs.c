/* SPDX-License-Identifier: MIT */
/* From what processes have counted to their jobs' series and notifications. */
#include "sources.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../jobs/job_table.h"
#include "../traced/codes.h"
#include "offer.h"
#include "groups.h"
#include "rations.h"

#define SUM_COUNT 3
#define KINDS_FOR_A_JOB 16
#define KINDS_FOR_OTHER 1024

static const struct subject host = { .scope = SCOPE_HOST, .safe_name = "verbs" };

/* One process's news, kept until its job's place is known. */
struct report {
	/* NULL if it is in none. */
	struct job *job;
	pid_t pid;
	uid_t user;
	/* Whose rations it draws on. */
	uid_t payer;
	char command[sizeof(((struct client *)0)->command)];
	struct page_news news;
};

struct verbs {
	struct prerequisite prerequisite;
	struct listener *listener;
	struct job_table table;
	struct rations rations;
	struct device_views devices;

	struct visit *visit;
	struct report *reports;
	size_t report_count;
	size_t report_capacity;

	/* Those that are not the listener's. */
	struct refusals refusals;
	bool refusal_logged[REFUSAL_COUNT];
	struct counter_set refusal_totals;
};

static const char *obstacle_for(int error)
{
	switch (error) {
	case 0:
		return NULL;
	case -EADDRINUSE:
		return "another program listens on VerbsSocket; stop it, or choose another path";
	case -ENOTSOCK:
		return "VerbsSocket names a file that is no socket; choose another path";
	case -EPERM:
		return "other users can write to the directory of VerbsSocket; give it one of its own";
	case -EACCES:
	case -EROFS:
	case -ENOENT:
	case -ENOTDIR:
		return "the directory of VerbsSocket cannot be made or written; under systemd, set RuntimeDirectory";
	default:
		return "the system refuses a socket or a thread for VerbsSocket; check the daemon's limits and sandbox";
	}
}

static bool is_listening(struct verbs *self, struct visit *visit)
{
	const struct verbs_settings *settings = visit_settings(visit);
	const char *missing = NULL;

	if (!visit->context->is_live)
		missing = MISSING_LIVE_HOST;
	else if (!self->listener && kernel_lacks_seals())
		missing =
			"the kernel cannot seal applications' memory against holes; that takes Linux 5.1, so EL8's will not do";
	else if (!self->listener)
		missing = obstacle_for(
			listener_start(&self->listener, visit->context->options, settings->socket));
	return prerequisite_update(&self->prerequisite, visit, missing);
}

static struct job *hold_job(struct verbs *self, const struct client_job *named)
{
	struct job *job =
		named->kind ? job_table_get(&self->table, named->kind, named->id, named->origin)
			    : NULL;

	if (!job)
		return NULL;
	job_hold(job);
	job->start_ticks = MIN_OF(job->start_ticks, named->start_ticks);
	if (!job->directory && named->directory)
		job->directory = text_duplicate(named->directory);
	return job;
}

static void read_client(void *arg, struct client *client)
{
	struct verbs *self = arg;
	struct report *report = array_reserve(self->reports, &self->report_capacity,
					      self->report_count + 1, sizeof(*report));

	if (!report)
		return;
	self->reports = report;
	report += self->report_count++;
	report->job = hold_job(self, &client->job);
	report->pid = client->pid;
	report->user = client->user;
	report->payer = client->payer;
	memcpy(report->command, client->command, sizeof(report->command));
	page_read(&client->reader, client->page, self->visit->now_ns, &report->news);
}

static void add_to(struct verbs *self, struct job *job, enum verbs_family family, uint64_t amount)
{
	struct counter *counter =
		counter_set_get_member(&job->totals, self->visit, &verbs_families[family], NULL);

	if (counter)
		counter->value += amount;
}

/* A process that only sets up QPs may work them by another way, so its zeroes would be false. */
static void add_sums(struct verbs *self, struct job *job, const struct page_news *news)
{
	if (!news->posted_bytes && !news->errors && !news->flushes && !news->kind_count)
		return;
	add_to(self, job, JOB_POSTED, news->posted_bytes);
	add_to(self, job, JOB_FAILED, news->errors);
	add_to(self, job, JOB_FLUSHED, news->flushes);
}

static struct counter *find_kind(const struct job *job, const char *const values[])
{
	for (size_t i = 0; i < job->totals.count; i++) {
		const struct label_values *labels = job->totals.counters[i]->metric.labels;

		if (labels && strcmp(labels->values[0], values[0]) == 0 &&
		    strcmp(labels->values[1], values[1]) == 0)
			return job->totals.counters[i];
	}
	return NULL;
}

static bool may_begin_kind(struct verbs *self, const struct job *job, uid_t payer)
{
	if (job != &self->table.other)
		return job->totals.count < SUM_COUNT + KINDS_FOR_A_JOB;
	return job->totals.count < SUM_COUNT + KINDS_FOR_OTHER &&
	       rations_take_kind(&self->rations, payer, self->visit->now_ns);
}

/* NULL past a limit. */
static struct counter *add_kind(struct verbs *self, struct job *job, const struct report *report,
				const struct kind_news *kind)
{
	struct code_name status = completion_status_name(kind->status);
	struct code_name code = vendor_code_name(kind->vendor_code);
	const char *const values[] = { status.text, code.text };
	struct counter *counter = find_kind(job, values);

	if (!counter && may_begin_kind(self, job, report->payer))
		counter = counter_set_get_member(&job->totals, self->visit,
						 &verbs_families[JOB_ERRORS_OF_KIND], values);
	if (counter)
		counter->value += kind->count;
	else
		refusals_add(&self->refusals, REFUSED_SERIES, report->user);
	return counter;
}

static const char *shown_name(struct verbs *self, const char *device)
{
	if (visit_list_devices(self->visit, &self->devices) == 0)
		for (size_t i = 0; i < self->devices.count; i++)
			if (strcmp(self->devices.items[i].name.kernel, device) == 0)
				return self->devices.items[i].name.shown;
	return device;
}

/* collectd cuts a message at 255 bytes, so the names that users choose are kept short. */
static void notify(struct verbs *self, const struct report *report, const struct kind_news *kind,
		   struct metric metric)
{
	const struct job *job = report->job;
	char owner[96] = "no known job", where[192];

	if (job)
		text_format(owner, sizeof(owner), "job %.16s %.48s", job->subject.job_kind,
			    job->subject.job_id);
	example_describe(where, sizeof(where), &kind->example,
			 shown_name(self, kind->example.device));
	visit_notify(self->visit, SEVERITY_WARNING,
		     &job_or_other(&self->table, report->job)->subject, metric,
		     "%s: %s (status %" PRIu32 ", vendor code 0x%" PRIx32
		     ") %s; process %d (%s) of user %u",
		     owner, status_cause(kind->status)->words, kind->status, kind->vendor_code,
		     where, (int)report->pid, report->command[0] ? report->command : "?",
		     (unsigned int)report->user);
}

static void take_kind(struct verbs *self, const struct report *report, const struct kind_news *kind)
{
	struct job *owner = report->job ? report->job : &self->table.other;
	struct job *shown = job_or_other(&self->table, report->job);
	struct counter *counter = add_kind(self, owner, report, kind);

	if (counter && shown != owner)
		add_kind(self, shown, report, kind);
	/* Processes in no job have nothing to do with each other, so each has its own first. */
	if (!counter || !kind->has_example || (report->job && counter->has_been_filled))
		return;
	counter_set_settle(&owner->totals, self->visit);
	if (!counter->selected || !self->visit->context->options->notify)
		return;
	if (!rations_take_notification(&self->rations, report->payer, self->visit->now_ns)) {
		refusals_add(&self->refusals, REFUSED_NOTIFICATION, report->user);
		return;
	}
	counter->has_been_filled = true;
	notify(self, report, kind, counter->metric);
}

/* A job keeps its totals with or without series; until it has those, job-other counts too. */
static void take_report(struct verbs *self, const struct report *report)
{
	if (report->news.is_implausible)
		refusals_add(&self->refusals, REFUSED_COUNT, report->user);
	if (report->job)
		add_sums(self, report->job, &report->news);
	if (!report->job || !report->job->has_series)
		add_sums(self, &self->table.other, &report->news);
	for (size_t i = 0; i < report->news.kind_count; i++)
		take_kind(self, report, &report->news.kinds[i]);
}

static void publish_job(struct visit *visit, struct job *job)
{
	for (size_t i = 0; i < job->totals.count; i++) {
		struct counter *counter = job->totals.counters[i];

		/* Its polls may be in sight while its posts are not. */
		counter->fresh =
			counter->value || counter->metric.family != &verbs_families[JOB_POSTED];
	}
	counter_set_publish(&job->totals, visit, &job->subject);
}

static void publish_refusals(struct verbs *self, struct visit *visit,
			     const struct refusals *of_listener)
{
	static const char *const reasons[] = {
		[REFUSED_CONNECTION] =
			"has more processes than there is room for, so some are not counted; raise the daemon's descriptor limit",
		[REFUSED_OFFER] =
			"has sent what is no offer of this release's librdmawatch.so, or is sending too many",
		[REFUSED_COUNT] = "has reported counts that cannot be true, which are left out",
		[REFUSED_SERIES] =
			"has had too many kinds of error; further ones are only in job_wc_failed",
		[REFUSED_NOTIFICATION] = "has had too many notifications, so some are left out",
	};

	for (size_t i = 0; i < REFUSAL_COUNT; i++) {
		const struct refusals *from =
			of_listener->counts[i] ? of_listener : &self->refusals;
		struct counter *counter =
			counter_set_get_member(&self->refusal_totals, visit,
					       &verbs_families[VERBS_REFUSALS], &refusal_names[i]);

		if (counter)
			counter_record(counter, from->counts[i]);
		if (!from->counts[i] || self->refusal_logged[i])
			continue;
		self->refusal_logged[i] = true;
		/* No warning: a user could then have doctor fail the node. */
		visit_log(visit, SEVERITY_OKAY, "verbs: user %u %s (see refused_%s)",
			  (unsigned int)from->users[i], reasons[i], refusal_names[i]);
	}
	counter_set_publish(&self->refusal_totals, visit, &host);
}

static void read_verbs(void *state, struct visit *visit)
{
	struct verbs *self = state;
	/* That group has the options MaxJobs and JobMinAge. */
	struct visit as_jobs = visit_as(visit, &jobs_group);
	struct refusals refusals;
	size_t processes;

	if (!is_listening(self, visit))
		return;
	self->visit = visit;
	self->report_count = 0;
	processes = listener_visit(self->listener, read_client, self, &refusals);
	job_table_review(&self->table, &as_jobs, procfs_ticks());
	for (size_t i = 0; i < self->report_count; i++)
		take_report(self, &self->reports[i]);
	for (size_t i = 0; i < self->table.count; i++)
		if (self->table.jobs[i]->has_series)
			publish_job(visit, self->table.jobs[i]);
	publish_job(visit, &self->table.other);
	publish_refusals(self, visit, &refusals);
	if (visit_wants(visit, &verbs_families[VERBS_PROCESSES]))
		visit_sample(visit, &host,
			     (struct metric){ &verbs_families[VERBS_PROCESSES], NULL },
			     (union value){ processes });
}

static void close_verbs(void *state, struct visit *visit)
{
	struct verbs *self = state;

	listener_stop(self->listener);
	job_table_release(&self->table, visit);
	counter_set_release(&self->refusal_totals, visit);
	free(self->rations.items);
	free(self->devices.items);
	free(self->reports);
}

const struct source verbs_source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(struct verbs),
	.needs_devices = true,
	.read = read_verbs,
	.close = close_verbs,
};
