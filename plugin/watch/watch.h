/* SPDX-License-Identifier: MIT */
/*
 * The parts of librdmawatch.so. It runs in other people's programs, so it takes no lock, and
 * whatever it lacks room or knowledge for goes uncounted.
 */
#pragma once

#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "watch_page.h"

typedef void (*any_function)(void);

/* Around all that calls the system: the program's errno stays, and the thread is not cancelled. */
struct thread_state {
	int error;
	int cancel_state;
};

static inline struct thread_state thread_state_save(void)
{
	struct thread_state state = { .error = errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
	return state;
}

static inline void thread_state_restore(struct thread_state state)
{
	pthread_setcancelstate(state.cancel_state, &state.cancel_state);
	errno = state.error;
}

/* Of 32 well-mixed bits. */
static inline uint32_t address_hash(const void *address)
{
	return (uint32_t)((uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* providers.c: who calls us, and where the call would have gone. */

enum hook {
	HOOK_MODIFY_QP,
	HOOK_MODIFY_QP_EX,
	HOOK_CREATE_CQ_EX,
	HOOK_CREATE_CQ_EX2,
	HOOK_DESTROY_CQ,
	HOOK_COUNT,
};

struct provider {
	/* Its code. */
	uintptr_t start, end;
	/* The number of its libibverbs's private interface; 0 if nothing is to be counted. */
	unsigned int abi;
	/* Any may be NULL. */
	any_function real[HOOK_COUNT];
	struct ibv_qp_ex *(*qp_to_qp_ex)(struct ibv_qp *qp);
};

/* The library that has the code at @address. */
struct provider provider_at(const void *address);

static inline bool provider_owns(const struct provider *provider, any_function function)
{
	return (uintptr_t)function >= provider->start && (uintptr_t)function < provider->end;
}

/* wrappers.c: the data path. Each leaves alone what is not the provider's own function. */

void wrap_context(const struct provider *provider, struct ibv_context *context);
void wrap_extended_qp(const struct provider *provider, struct ibv_qp_ex *qp);
void wrap_extended_cq(const struct provider *provider, struct ibv_cq_ex *cq);

/* objects.c: what is remembered of QPs and CQs. */

void peer_remember(const struct ibv_qp *qp, struct watch_peer peer);
/* Zeroed if it is not known. */
struct watch_peer peer_recall(const struct ibv_context *context, uint32_t qp_number);

enum cq_kind {
	CQ_UNKNOWN,
	CQ_EXTENDED,
	/* In any other, read_qp_num may be whatever the memory held, as in mlx4. */
	CQ_EXTENDED_WITH_QP_NUMBERS,
};

void cq_remember(const void *cq, enum cq_kind kind);
void cq_forget(const void *cq);
enum cq_kind cq_recall(const void *cq);

/* report.c: the page, and the connection to the daemon. */

/* Makes the page, and sees that the daemon has it. NULL if there is none to be had. */
struct watch_page *report_begin(void);
/* @qp_number is NULL if the program has not asked for it. */
void report_failure(const struct ibv_context *context, uint32_t status, uint32_t vendor_code,
		    const uint32_t *qp_number);

struct thread_counter {
	_Atomic uint64_t *bytes;
	/* What may be posted before the next call of report_posted_slowly(). */
	uint64_t credit;
};
/* In this model, reaching it calls nothing and allocates nothing. */
extern _Thread_local struct thread_counter thread_counter
	__attribute__((tls_model("initial-exec"), visibility("hidden")));

/* The slow way is taken once in 16 MiB or 256 posts. */
#define CREDIT (UINT64_C(16) << 20)
#define CREDIT_FOR_A_POST (CREDIT / 256)

void report_posted_slowly(uint64_t bytes);

/* The thread is the counter's only writer, so it needs no locked instruction. */
static inline void thread_counter_add(uint64_t bytes)
{
	_Atomic uint64_t *total = thread_counter.bytes;

	atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + bytes,
			      memory_order_relaxed);
}

static inline void report_posted(uint64_t bytes)
{
	if (__builtin_expect(bytes + CREDIT_FOR_A_POST > thread_counter.credit, 0)) {
		report_posted_slowly(bytes);
		return;
	}
	thread_counter.credit -= bytes + CREDIT_FOR_A_POST;
	thread_counter_add(bytes);
}
