/* SPDX-License-Identifier: MIT */
/* Two hash tables of fixed size. Only the pages that are used take memory. */
#include "watch.h"

#define PEER_PLACES 32768
#define CQ_PLACES 16384
#define PROBES 16
#define KIND_BITS ((uintptr_t)3)

/* QPs' numbers come round again, so an entry is replaced but never removed. */
static struct peer_entry {
	/* Odd while the entry is being written. */
	atomic_uint version;
	uint32_t qp_number;
	const struct ibv_context *context;
	struct watch_peer peer;
} peers[PEER_PLACES];

/* Each is a CQ's address, with its kind in the bits that alignment leaves; or 0. */
static atomic_uintptr_t cqs[CQ_PLACES];

/* A device's QPs are neighbours, and the stride leads out of another device's run. */
static struct peer_entry *peer_place(const struct ibv_context *context, uint32_t qp_number,
				     uint32_t probe)
{
	return &peers[(address_hash(context) + qp_number + probe * (PEER_PLACES / PROBES + 1)) %
		      PEER_PLACES];
}

/* False if another thread is writing there, or the entry is another QP's and may stay. */
static bool peer_write(struct peer_entry *entry, const struct ibv_qp *qp, struct watch_peer peer,
		       bool replaces)
{
	unsigned int version = entry->version;
	bool is_own = entry->context == qp->context && entry->qp_number == qp->qp_num;

	if (version % 2 || (entry->context && !is_own && !replaces) ||
	    !atomic_compare_exchange_strong(&entry->version, &version, version + 1))
		return false;
	atomic_thread_fence(memory_order_release);
	entry->context = qp->context;
	entry->qp_number = qp->qp_num;
	entry->peer = peer;
	entry->version = version + 2;
	return true;
}

void peer_remember(const struct ibv_qp *qp, struct watch_peer peer)
{
	for (uint32_t probe = 0; probe < PROBES; probe++)
		if (peer_write(peer_place(qp->context, qp->qp_num, probe), qp, peer, false))
			return;
	peer_write(peer_place(qp->context, qp->qp_num, 0), qp, peer, true);
}

struct watch_peer peer_recall(const struct ibv_context *context, uint32_t qp_number)
{
	for (uint32_t probe = 0; probe < PROBES; probe++) {
		struct peer_entry *entry = peer_place(context, qp_number, probe);
		unsigned int version = entry->version;
		bool is_own = entry->context == context && entry->qp_number == qp_number;
		struct watch_peer peer = entry->peer;

		atomic_thread_fence(memory_order_acquire);
		if (is_own && version % 2 == 0 && entry->version == version)
			return peer;
	}
	return (struct watch_peer){ 0 };
}

static atomic_uintptr_t *cq_place(const void *cq, uint32_t probe)
{
	return &cqs[(address_hash(cq) + probe) % CQ_PLACES];
}

void cq_remember(const void *cq, enum cq_kind kind)
{
	for (uint32_t probe = 0; probe < PROBES; probe++) {
		uintptr_t none = 0;

		if (atomic_compare_exchange_strong(cq_place(cq, probe), &none,
						   (uintptr_t)cq | kind))
			return;
	}
}

void cq_forget(const void *cq)
{
	for (uint32_t probe = 0; probe < PROBES; probe++)
		if ((*cq_place(cq, probe) & ~KIND_BITS) == (uintptr_t)cq)
			*cq_place(cq, probe) = 0;
}

enum cq_kind cq_recall(const void *cq)
{
	for (uint32_t probe = 0; probe < PROBES; probe++) {
		uintptr_t entry = *cq_place(cq, probe);

		if ((entry & ~KIND_BITS) == (uintptr_t)cq)
			return (enum cq_kind)(entry & KIND_BITS);
	}
	return CQ_UNKNOWN;
}
