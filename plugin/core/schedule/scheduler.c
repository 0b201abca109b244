/* SPDX-License-Identifier: MIT */
#include "scheduler.h"

#include <errno.h>

#define MIN_PATIENCE_NS (5 * NS_PER_MS)
#define MAX_PATIENCE_NS (100 * NS_PER_MS)

int scheduler_init(struct scheduler *scheduler, unsigned int threads, uint64_t deadline_ns)
{
	scheduler->deadline_ns = deadline_ns;
	scheduler->pool = pool_new(
		threads, MIN_OF(MAX_OF(deadline_ns / 6, MIN_PATIENCE_NS), MAX_PATIENCE_NS));
	return scheduler->pool ? 0 : -ENOMEM;
}

bool scheduler_release(struct scheduler *scheduler, uint64_t deadline_ns)
{
	return pool_free(scheduler->pool, deadline_ns);
}

static void run_task(struct task *task)
{
	reader_run(container_of(task, struct reader, task));
}

static void start(struct scheduler *scheduler, struct reader *reader, bool is_follow_up)
{
	if (reader->busy)
		return;
	reader->busy = true;
	reader->task.run = run_task;
	LIST_INSERT_HEAD(&scheduler->busy_readers, reader, busy_link);
	reader_prepare(reader, is_follow_up);
	pool_submit(scheduler->pool, &reader->task, !reader->stuck);
}

void scheduler_start(struct scheduler *scheduler, struct reader *reader)
{
	start(scheduler, reader, false);
}

void scheduler_follow_up(struct scheduler *scheduler, struct reader *reader)
{
	start(scheduler, reader, true);
}

struct busy_count {
	unsigned int answering;
	unsigned int stuck;
};

static struct busy_count count_busy(const struct scheduler *scheduler)
{
	struct busy_count count = { 0 };
	const struct reader *reader;

	LIST_FOREACH(reader, &scheduler->busy_readers, busy_link) {
		if (reader->stuck || reader_fell_silent(reader, clock_monotonic_ns()))
			count.stuck++;
		else
			count.answering++;
	}
	return count;
}

static bool keeps_waiting(struct scheduler *scheduler, const struct sink *sink)
{
	struct busy_count count;

	if (!sink->keeps_waiting(sink->host))
		return false;
	count = count_busy(scheduler);
	return count.answering && !pool_is_starved(scheduler->pool, count.stuck);
}

static void tell_progress(const struct scheduler *scheduler, const struct sink *sink)
{
	const struct reader *reader;

	LIST_FOREACH(reader, &scheduler->busy_readers, busy_link) {
		struct progress progress = { atomic_load(&reader->progress_what),
					     atomic_load(&reader->progress_done),
					     atomic_load(&reader->progress_total) };

		if (progress.what)
			sink->progress(sink->host, &progress);
	}
}

bool scheduler_finish(struct scheduler *scheduler, uint64_t deadline_ns, const struct sink *sink)
{
	bool over;
	int error;

	do {
		struct task_list finished;
		struct task *task, *next;

		if (sink->keeps_waiting)
			deadline_ns = keeps_waiting(scheduler, sink) ? UINT64_MAX : 0;
		over = pool_collect(scheduler->pool, deadline_ns, &finished);
		for (task = TAILQ_FIRST(&finished); task; task = next) {
			struct reader *reader = container_of(task, struct reader, task);

			next = TAILQ_NEXT(task, link);
			LIST_REMOVE(reader, busy_link);
			reader->busy = false;
			reader->finish(reader, sink);
		}
		if (sink->progress)
			tell_progress(scheduler, sink);
	} while (!over);

	error = pool_spawn_error(scheduler->pool);
	if (error && !scheduler->spawn_error_logged)
		sink_log(sink, SEVERITY_WARNING, "cannot start a thread: %s", errno_text(error));
	scheduler->spawn_error_logged = error != 0;
	return count_busy(scheduler).answering == 0;
}

bool scheduler_awaits_cleanup(struct scheduler *scheduler, uint64_t limit_ns)
{
	uint64_t now_ns = clock_monotonic_ns();
	unsigned int lost_threads = 0;
	const struct reader *reader;
	bool awaits = false;

	LIST_FOREACH(reader, &scheduler->busy_readers, busy_link) {
		if (reader_silence_ns(reader, now_ns) >= MAX_OF(limit_ns, reader->silence_limit_ns))
			lost_threads++;
		else
			awaits |= atomic_load(&reader->owes_cleanup);
	}
	return awaits && !pool_is_starved(scheduler->pool, lost_threads);
}
