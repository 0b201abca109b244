/* SPDX-License-Identifier: MIT */
/*
 * A reading needs a pass to open files. A driver can hang while they are open, so the number of
 * passes bounds the descriptors that hung devices take from the host.
 */
#pragma once

#include <pthread.h>

#include "source.h"

struct directory_passes {
	pthread_mutex_t lock;
	pthread_cond_t returned;
	unsigned int left;
	/* When any holder last heard from the kernel. Holders set it without the lock. */
	atomic_uint_fast64_t heard_ns;
};

void directory_passes_init(struct directory_passes *passes, unsigned int count);
void directory_passes_release(struct directory_passes *passes);

/* Waits for as long as any holder gets answers. False if all are held by readings that hang. */
bool directory_pass_take(struct directory_passes *passes, const struct visit *visit);
void directory_pass_return(struct directory_passes *passes, const struct visit *visit);
