/* SPDX-License-Identifier: MIT */
/*
 * All that librdmawatch.so and the group verbs share. A process counts into a page, which is a
 * sealed memfd, and sends that with one offer on a SOCK_SEQPACKET connection. Nothing is sent back.
 * The connection ends with either side.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define WATCH_DEFAULT_SOCKET "/run/collectd-rdma/verbs"
/* "RDMAW", and a number that changes with anything below. */
#define WATCH_LAYOUT UINT64_C(0x52444d4157000001)
#define WATCH_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | WATCH_SEAL_FUTURE_WRITE | F_SEAL_SEAL)
/* F_SEAL_FUTURE_WRITE, of Linux 5.1. */
#define WATCH_SEAL_FUTURE_WRITE 0x10

#define WATCH_THREADS 128
#define WATCH_KINDS 16
#define WATCH_DEVICE_SIZE 64
/* Processors fetch cache lines in pairs. */
#define WATCH_LINE_SIZE 128

#define WATCH_HAS_QP 1U
#define WATCH_HAS_LID 2U
#define WATCH_HAS_GID 4U

struct watch_peer {
	uint8_t gid[16];
	uint32_t qp_number;
	uint16_t lid;
	/* WATCH_HAS_ bits. */
	uint16_t known;
};

/* One failed work request. */
struct watch_example {
	char device[WATCH_DEVICE_SIZE];
	uint32_t qp_number;
	/* WATCH_HAS_QP, or 0. */
	uint32_t known;
	struct watch_peer peer;
};

/* The error completions that have one status and vendor code. */
struct watch_kind {
	/* The status times 2^32, plus the vendor code. It is set once. */
	_Atomic uint64_t key;
	_Atomic uint64_t count;
	/* Which of them the example is, from 1. It is stored after the example. */
	_Atomic uint64_t example_number;
	struct watch_example example;
};

struct watch_page {
	/* Each thread has its own, but for those that share the first. */
	struct {
		_Alignas(WATCH_LINE_SIZE) _Atomic uint64_t bytes;
	} posted[WATCH_THREADS];
	/* Neither flushes, nor of a kind that has found room. */
	_Atomic uint64_t other_errors;
	_Atomic uint64_t flushes;
	struct watch_kind kinds[WATCH_KINDS];
};

struct watch_totals {
	uint64_t posted_bytes;
	uint64_t other_errors;
	uint64_t flushes;
	uint64_t of_kind[WATCH_KINDS];
};

struct watch_offer {
	uint64_t layout;
	/* Where the receiver starts to count: the rest was for an earlier one. */
	struct watch_totals before;
};

static inline struct watch_totals watch_page_totals(const struct watch_page *page)
{
	struct watch_totals totals = { .other_errors = page->other_errors,
				       .flushes = page->flushes };

	for (unsigned int i = 0; i < WATCH_THREADS; i++)
		totals.posted_bytes +=
			atomic_load_explicit(&page->posted[i].bytes, memory_order_relaxed);
	for (unsigned int i = 0; i < WATCH_KINDS; i++)
		totals.of_kind[i] = page->kinds[i].count;
	return totals;
}
