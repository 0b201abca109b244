/* SPDX-License-Identifier: MIT */
#include "lock_worker.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "reader.h"

enum stage {
	IDLE,
	WORKING,
	/* Its caller has given up, so the result goes to nobody. */
	ABANDONED,
	DONE,
	AT_DEFERRED_WORK,
};

struct caller {
	TAILQ_ENTRY(caller) link;
};

/* It has one piece of work at a time. Callers wait for their turn in order, ahead of what is
 * deferred. */
struct lock_worker {
	const char *thread_name;
	pthread_mutex_t lock;
	pthread_cond_t work_ready;
	pthread_cond_t stage_changed;
	bool has_thread;
	bool stopping;
	enum stage stage;
	uint64_t began_ns;
	TAILQ_HEAD(, caller) callers;
	TAILQ_HEAD(, deferred) queue;
	bool is_held;

	/* The thread's, while it works. */
	rtnl_work_fn work;
	struct netlink_socket *nldev;
	struct lock_tools tools;
	int result;
	_Alignas(max_align_t) uint8_t data[RTNL_DATA_SIZE];
};

struct lock_worker *lock_worker_new(enum kernel_lock lock)
{
	static const char *const names[] = {
		[LOCK_RTNL] = "rdma rtnl",
		[LOCK_DEVLINK] = "rdma devlink",
		[LOCK_FAR_ENDS] = "rdma peer",
	};
	struct lock_worker *worker = allocate(sizeof(*worker));

	if (!worker)
		return NULL;
	worker->thread_name = names[lock];
	TAILQ_INIT(&worker->callers);
	TAILQ_INIT(&worker->queue);
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->work_ready, NULL);
	monotonic_condition_init(&worker->stage_changed);
	return worker;
}

static bool is_at_work(const struct lock_worker *worker)
{
	return worker->stage != IDLE && worker->stage != DONE;
}

static void rest_tools(const struct lock_tools *tools)
{
	ethtool_rest(tools->ethtool);
	devlink_rest(tools->devlink);
}

/* This and the next are called and return with the lock held. */
static void work_for_caller(struct lock_worker *worker)
{
	struct lock_tools tools = worker->tools;
	struct netlink_batch nldev;

	pthread_mutex_unlock(&worker->lock);
	netlink_batch_init(&nldev, worker->nldev);
	tools.nldev = &nldev;
	worker->result = worker->work(worker->data, &tools);
	rest_tools(&tools);
	pthread_mutex_lock(&worker->lock);
	worker->stage = worker->stage == ABANDONED ? IDLE : DONE;
	pthread_cond_broadcast(&worker->stage_changed);
}

static void do_deferred_work(struct lock_worker *worker, struct deferred *work)
{
	TAILQ_REMOVE(&worker->queue, work, link);
	work->stage = DEFERRED_RUNNING;
	worker->stage = AT_DEFERRED_WORK;
	work->span.began_ns = worker->began_ns = clock_monotonic_ns();
	pthread_mutex_unlock(&worker->lock);
	work->result = work->run(work, &worker->tools);
	work->span.ended_ns = clock_monotonic_ns();
	rest_tools(&worker->tools);
	pthread_mutex_lock(&worker->lock);
	work->stage = DEFERRED_DONE;
	if (work->is_orphan) {
		pthread_mutex_unlock(&worker->lock);
		work->destroy(work);
		pthread_mutex_lock(&worker->lock);
	}
	worker->stage = IDLE;
	pthread_cond_broadcast(&worker->stage_changed);
}

static bool may_begin_deferred_work(const struct lock_worker *worker)
{
	return !TAILQ_EMPTY(&worker->queue) && !worker->is_held && worker->stage == IDLE &&
	       TAILQ_EMPTY(&worker->callers);
}

static void *serve(void *arg)
{
	struct lock_worker *worker = arg;

	pthread_setname_np(pthread_self(), worker->thread_name);
	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		if (is_at_work(worker))
			work_for_caller(worker);
		else if (may_begin_deferred_work(worker))
			do_deferred_work(worker, TAILQ_FIRST(&worker->queue));
		else
			pthread_cond_wait(&worker->work_ready, &worker->lock);
	}
	worker->has_thread = false;
	pthread_cond_broadcast(&worker->stage_changed);
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

static void offer_deferred_work(struct lock_worker *worker)
{
	if (may_begin_deferred_work(worker))
		pthread_cond_signal(&worker->work_ready);
}

static int start_thread(struct lock_worker *worker)
{
	struct lock_tools *tools = &worker->tools;
	int status;

	if (worker->has_thread)
		return 0;
	if (!tools->ethtool)
		tools->ethtool = ethtool_new();
	if (!tools->devlink)
		tools->devlink = devlink_new();
	status = tools->ethtool && tools->devlink ? thread_start(serve, worker) : -ENOMEM;
	worker->has_thread = status == 0;
	return status;
}

/*
 * Patience runs from the start of the work in hand, so a long stall is waited for only once. A
 * queue that moves is worth a longer wait, but not one that would cost the next reading of the
 * counters.
 */
static int wait_for_turn(struct lock_worker *worker, const struct visit *visit,
			 uint64_t patience_ns)
{
	uint64_t last_ns =
		clock_monotonic_ns() + MAX_OF(patience_ns, visit->context->interval_ns / 2);
	struct caller self;
	int status = 0;

	TAILQ_INSERT_TAIL(&worker->callers, &self, link);
	while (status == 0 && (worker->stage != IDLE || TAILQ_FIRST(&worker->callers) != &self)) {
		uint64_t now_ns = visit_allow_wait(visit, patience_ns);
		uint64_t since_ns = is_at_work(worker) ? worker->began_ns : now_ns;
		uint64_t until_ns = MIN_OF(since_ns + patience_ns, last_ns);

		if (now_ns >= until_ns)
			status = -EBUSY;
		else
			monotonic_condition_wait(&worker->stage_changed, &worker->lock, until_ns);
	}
	TAILQ_REMOVE(&worker->callers, &self, link);
	/* The first in the queue never gives up while the thread is idle, so nobody need be woken.
	 */
	return status;
}

static int wait_for_result(struct lock_worker *worker, uint64_t patience_ns, void *data,
			   size_t size)
{
	while (worker->stage == WORKING &&
	       monotonic_condition_wait(&worker->stage_changed, &worker->lock,
					worker->began_ns + patience_ns))
		continue;
	if (worker->stage == WORKING) {
		worker->stage = ABANDONED;
		return -ETIME;
	}
	memcpy(data, worker->data, size);
	worker->stage = IDLE;
	pthread_cond_broadcast(&worker->stage_changed);
	return worker->result;
}

int visit_with_rtnl(struct visit *visit, rtnl_work_fn work, void *data, size_t size)
{
	struct lock_worker *worker = visit->context->lock_workers[LOCK_RTNL];
	uint64_t patience_ns = visit->context->silence_limit_ns / 2;
	int status;

	assert(size <= sizeof(worker->data));
	pthread_mutex_lock(&worker->lock);
	status = start_thread(worker);
	if (status == 0)
		status = wait_for_turn(worker, visit, patience_ns);
	if (status == 0) {
		worker->work = work;
		worker->nldev = visit->netlink->socket;
		memcpy(worker->data, data, size);
		worker->began_ns = visit_allow_wait(visit, patience_ns);
		worker->stage = WORKING;
		pthread_cond_signal(&worker->work_ready);
		status = wait_for_result(worker, patience_ns, data, size);
	}
	offer_deferred_work(worker);
	pthread_mutex_unlock(&worker->lock);
	visit_heard(visit);
	return status;
}

int visit_defer(struct visit *visit, struct deferred *work)
{
	struct lock_worker *worker = visit->context->lock_workers[work->lock];
	int status;

	pthread_mutex_lock(&worker->lock);
	status = start_thread(worker);
	if (status == 0) {
		work->stage = DEFERRED_QUEUED;
		TAILQ_INSERT_TAIL(&worker->queue, work, link);
		offer_deferred_work(worker);
		visit->reader->deferring |= GROUP_BIT(visit->group);
	}
	pthread_mutex_unlock(&worker->lock);
	return status;
}

static bool is_stalled(const struct lock_worker *worker, uint64_t patience_ns)
{
	return is_at_work(worker) && clock_monotonic_ns() >= worker->began_ns + patience_ns;
}

enum deferred_stage visit_poll(struct visit *visit, struct deferred *work)
{
	struct lock_worker *worker = visit->context->lock_workers[work->lock];
	enum deferred_stage stage;

	pthread_mutex_lock(&worker->lock);
	stage = work->stage;
	if (stage == DEFERRED_DONE) {
		work->stage = DEFERRED_IDLE;
	} else if (stage != DEFERRED_IDLE) {
		visit->reader->deferring |= GROUP_BIT(visit->group);
		if (is_stalled(worker, visit->context->silence_limit_ns))
			stage = DEFERRED_STALLED;
	}
	pthread_mutex_unlock(&worker->lock);
	return stage;
}

void visit_abandon(const struct visit *visit, struct deferred *work)
{
	struct lock_worker *worker = visit->context->lock_workers[work->lock];
	bool is_running;

	pthread_mutex_lock(&worker->lock);
	if (work->stage == DEFERRED_QUEUED)
		TAILQ_REMOVE(&worker->queue, work, link);
	work->is_orphan = true;
	is_running = work->stage == DEFERRED_RUNNING;
	pthread_mutex_unlock(&worker->lock);
	if (!is_running)
		work->destroy(work);
}

void lock_worker_hold(struct lock_worker *worker, bool is_held)
{
	pthread_mutex_lock(&worker->lock);
	worker->is_held = is_held;
	offer_deferred_work(worker);
	pthread_mutex_unlock(&worker->lock);
}

static bool is_drained(const struct lock_worker *worker, uint64_t patience_ns)
{
	return (TAILQ_EMPTY(&worker->queue) && worker->stage != AT_DEFERRED_WORK) ||
	       is_stalled(worker, patience_ns);
}

bool lock_worker_drain(struct lock_worker *worker, uint64_t until_ns, uint64_t patience_ns)
{
	bool drained;

	pthread_mutex_lock(&worker->lock);
	while (!(drained = is_drained(worker, patience_ns)) && clock_monotonic_ns() < until_ns) {
		uint64_t since_ns = is_at_work(worker) ? worker->began_ns : clock_monotonic_ns();

		monotonic_condition_wait(&worker->stage_changed, &worker->lock,
					 MIN_OF(since_ns + patience_ns, until_ns));
	}
	pthread_mutex_unlock(&worker->lock);
	return drained;
}

bool lock_worker_free(struct lock_worker *worker, uint64_t deadline_ns)
{
	bool abandoned;

	if (!worker)
		return true;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->work_ready);
	while (worker->has_thread &&
	       monotonic_condition_wait(&worker->stage_changed, &worker->lock, deadline_ns))
		continue;
	abandoned = worker->has_thread;
	pthread_mutex_unlock(&worker->lock);
	if (abandoned)
		return false;
	pthread_cond_destroy(&worker->stage_changed);
	pthread_cond_destroy(&worker->work_ready);
	pthread_mutex_destroy(&worker->lock);
	ethtool_free(worker->tools.ethtool);
	devlink_free(worker->tools.devlink);
	free(worker);
	return true;
}
