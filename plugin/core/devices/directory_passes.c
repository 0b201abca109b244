/* SPDX-License-Identifier: MIT */
#include "directory_passes.h"

#include "../schedule/reader.h"

void directory_passes_init(struct directory_passes *passes, unsigned int count)
{
	pthread_mutex_init(&passes->lock, NULL);
	monotonic_condition_init(&passes->returned);
	passes->left = count;
}

void directory_passes_release(struct directory_passes *passes)
{
	pthread_cond_destroy(&passes->returned);
	pthread_mutex_destroy(&passes->lock);
}

bool directory_pass_take(struct directory_passes *passes, const struct visit *visit)
{
	uint64_t limit_ns = visit->context->silence_limit_ns;
	bool taken;

	pthread_mutex_lock(&passes->lock);
	while (passes->left == 0 &&
	       clock_monotonic_ns() < atomic_load(&passes->heard_ns) + limit_ns) {
		visit_allow_wait(visit, limit_ns);
		monotonic_condition_wait(&passes->returned, &passes->lock,
					 atomic_load(&passes->heard_ns) + limit_ns);
	}
	taken = passes->left > 0;
	passes->left -= taken;
	visit->reader->shared_heard_ns = taken ? &passes->heard_ns : NULL;
	visit->reader->reading.is_cut_short |= !taken;
	visit_heard(visit);
	pthread_mutex_unlock(&passes->lock);
	return taken;
}

void directory_pass_return(struct directory_passes *passes, const struct visit *visit)
{
	visit->reader->shared_heard_ns = NULL;
	pthread_mutex_lock(&passes->lock);
	passes->left++;
	pthread_cond_signal(&passes->returned);
	pthread_mutex_unlock(&passes->lock);
}
