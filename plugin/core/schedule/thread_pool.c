/* SPDX-License-Identifier: MIT */
#include "thread_pool.h"

#include <pthread.h>
#include <stdlib.h>

/* New threads for each blocked one: five rounds get past 500 devices that all block. */
#define GROWTH 3

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t work_ready;
	pthread_cond_t owner_needed;

	struct task_list waiting;
	struct task_list waiting_unawaited;
	struct task_list running;
	struct task_list finished;
	unsigned int waiting_count;
	unsigned int awaited_count;
	/* Tasks that bear this number are awaited. */
	uint64_t round;

	unsigned int base_threads;
	unsigned int threads;
	unsigned int idle_threads;
	uint64_t patience_ns;
	int spawn_error;
	bool stopping;
};

struct pool *pool_new(unsigned int threads, uint64_t patience_ns)
{
	struct pool *pool = allocate(sizeof(*pool));

	if (!pool)
		return NULL;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work_ready, NULL);
	monotonic_condition_init(&pool->owner_needed);
	TAILQ_INIT(&pool->waiting);
	TAILQ_INIT(&pool->waiting_unawaited);
	TAILQ_INIT(&pool->running);
	TAILQ_INIT(&pool->finished);
	pool->round = 1;
	pool->base_threads = threads;
	pool->patience_ns = patience_ns;
	return pool;
}

/*
 * Called and returns with the lock held, but lets go of it meanwhile: a thread that woke to find it
 * taken would have to be woken a second time.
 */
static void wake(struct pool *pool, pthread_cond_t *condition, unsigned int threads)
{
	if (threads == 0)
		return;
	pthread_mutex_unlock(&pool->lock);
	while (threads--)
		pthread_cond_signal(condition);
	pthread_mutex_lock(&pool->lock);
}

/* Called and returns with the lock held. */
static void run_next(struct pool *pool)
{
	struct task_list *queue =
		TAILQ_EMPTY(&pool->waiting) ? &pool->waiting_unawaited : &pool->waiting;
	struct task *task = TAILQ_FIRST(queue);

	TAILQ_REMOVE(queue, task, link);
	pool->waiting_count--;
	task->started_ns = clock_monotonic_ns();
	TAILQ_INSERT_TAIL(&pool->running, task, link);

	pthread_mutex_unlock(&pool->lock);
	task->run(task);
	pthread_mutex_lock(&pool->lock);

	TAILQ_REMOVE(&pool->running, task, link);
	TAILQ_INSERT_TAIL(&pool->finished, task, link);
	if (task->round == pool->round && --pool->awaited_count == 0)
		wake(pool, &pool->owner_needed, 1);
}

static void *work(void *arg)
{
	struct pool *pool = arg;

	pthread_setname_np(pthread_self(), "rdma");
	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping) {
		if (pool->waiting_count) {
			run_next(pool);
		} else if (pool->idle_threads < pool->base_threads) {
			pool->idle_threads++;
			pthread_cond_wait(&pool->work_ready, &pool->lock);
			pool->idle_threads--;
		} else {
			break;
		}
	}
	if (--pool->threads == 0)
		pthread_cond_signal(&pool->owner_needed);
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void staff(struct pool *pool, uint64_t now_ns)
{
	unsigned int blocked = 0, busy = 0, wanted;
	const struct task *task;

	if (pool->waiting_count == 0)
		return;
	TAILQ_FOREACH(task, &pool->running, link) {
		if (now_ns - task->started_ns >= pool->patience_ns)
			blocked++;
		else
			busy++;
	}
	wanted = MIN_OF(busy + pool->waiting_count, MAX_OF(pool->base_threads, GROWTH * blocked));
	while (pool->threads - blocked < wanted) {
		pool->spawn_error = thread_start(work, pool);
		if (pool->spawn_error)
			break;
		pool->threads++;
	}
	wake(pool, &pool->work_ready, MIN_OF(wanted - MIN_OF(busy, wanted), pool->idle_threads));
}

void pool_submit(struct pool *pool, struct task *task, bool awaited)
{
	pthread_mutex_lock(&pool->lock);
	task->round = awaited ? pool->round : 0;
	if (awaited)
		TAILQ_INSERT_TAIL(&pool->waiting, task, link);
	else
		TAILQ_INSERT_TAIL(&pool->waiting_unawaited, task, link);
	pool->waiting_count++;
	pool->awaited_count += awaited;
	pthread_mutex_unlock(&pool->lock);
}

bool pool_collect(struct pool *pool, uint64_t deadline_ns, struct task_list *finished)
{
	uint64_t now_ns, check_ns;
	bool over;

	pthread_mutex_lock(&pool->lock);
	now_ns = clock_monotonic_ns();
	staff(pool, now_ns);
	check_ns = MIN_OF(deadline_ns, now_ns + pool->patience_ns);
	while (pool->awaited_count &&
	       monotonic_condition_wait(&pool->owner_needed, &pool->lock, check_ns))
		continue;
	over = pool->awaited_count == 0 || check_ns == deadline_ns;
	if (over) {
		pool->round++;
		pool->awaited_count = 0;
	}
	TAILQ_INIT(finished);
	TAILQ_CONCAT(finished, &pool->finished, link);
	pthread_mutex_unlock(&pool->lock);
	return over;
}

bool pool_is_starved(struct pool *pool, unsigned int lost_threads)
{
	bool starved;

	pthread_mutex_lock(&pool->lock);
	starved = pool->spawn_error && pool->threads <= lost_threads;
	pthread_mutex_unlock(&pool->lock);
	return starved;
}

int pool_spawn_error(const struct pool *pool)
{
	return pool->spawn_error;
}

bool pool_free(struct pool *pool, uint64_t deadline_ns)
{
	bool abandoned;

	if (!pool)
		return true;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work_ready);
	while (pool->threads &&
	       monotonic_condition_wait(&pool->owner_needed, &pool->lock, deadline_ns))
		continue;
	abandoned = pool->threads > 0;
	pthread_mutex_unlock(&pool->lock);
	if (abandoned)
		return false;
	pthread_cond_destroy(&pool->owner_needed);
	pthread_cond_destroy(&pool->work_ready);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
	return true;
}
