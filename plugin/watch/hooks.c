/* SPDX-License-Identifier: MIT */
/*
 * The way in: the private functions of libibverbs that providers call. A program that finds the
 * public ones by dlvsym() passes any preload by, but its provider does not.
 */
#include "watch.h"

/* The first release in which the CQ is the fourth argument of its creation, and not the third. */
#define ABI_WITH_PROVIDER_ATTRIBUTES 59

/* Their lists change between releases, so more words are passed on than any has had. */
#define WORDS                                                                                     \
	void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j, \
		void *k, void *l
typedef int (*hooked_function)(WORDS);

static void note_peer(const struct ibv_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	const struct ibv_ah_attr *path = &attr->ah_attr;
	struct watch_peer peer = { 0 };

	if (mask & IBV_QP_AV) {
		if (mask & IBV_QP_DEST_QPN) {
			peer.qp_number = attr->dest_qp_num;
			peer.known |= WATCH_HAS_QP;
		}
		peer.lid = path->dlid;
		if (path->dlid)
			peer.known |= WATCH_HAS_LID;
		if (path->is_global) {
			memcpy(peer.gid, path->grh.dgid.raw, sizeof(peer.gid));
			peer.known |= WATCH_HAS_GID;
		}
		peer_remember(qp, peer);
	} else if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_INIT) {
		/* An earlier QP may have had its number. */
		peer_remember(qp, peer);
	}
}

static void wrap_queues(const struct provider *provider, struct ibv_qp *qp)
{
	struct verbs_context *context = verbs_get_ctx_op(qp->context, create_qp_ex);
	struct ibv_cq *const cqs[] = { qp->send_cq, qp->recv_cq };

	/* With any other provider, ibv_qp_to_qp_ex() would go by bytes that mean something else. */
	if (context && provider_owns(provider, (any_function)context->create_qp_ex) &&
	    provider->qp_to_qp_ex) {
		struct ibv_qp_ex *extended = provider->qp_to_qp_ex(qp);

		if (extended)
			wrap_extended_qp(provider, extended);
	}
	for (size_t i = 0; i < 2; i++)
		if (cqs[i] && cq_recall(cqs[i]) != CQ_UNKNOWN)
			wrap_extended_cq(provider, (struct ibv_cq_ex *)cqs[i]);
}

/* No QP works before it has been modified, and by then its provider has filled in its calls. */
static void after_modify(const struct provider *provider, void *const arguments[])
{
	struct ibv_qp *qp = arguments[0];

	note_peer(qp, arguments[1], (int)(intptr_t)arguments[2]);
	if (!report_begin())
		return;
	wrap_context(provider, qp->context);
	wrap_queues(provider, qp);
}

/* Nothing in a CQ says whether it has the extended members. */
static void after_create_cq(const struct provider *provider, void *const arguments[])
{
	const struct ibv_cq_init_attr_ex *attr = arguments[1];
	const struct ibv_cq *cq = arguments[provider->abi >= ABI_WITH_PROVIDER_ATTRIBUTES ? 3 : 2];

	if (cq && cq->context == arguments[0])
		cq_remember(cq, attr->wc_flags & IBV_WC_EX_WITH_QP_NUM ? CQ_EXTENDED_WITH_QP_NUMBERS
								       : CQ_EXTENDED);
}

static void after_destroy_cq(const struct provider *provider, void *const arguments[])
{
	(void)provider;
	cq_forget(arguments[0]);
}

/* A provider frees a CQ that it failed to destroy if the device has gone, so @always. */
#define HOOK(name, hook, after, always)                                                \
	__attribute__((visibility("default"))) int name(WORDS);                        \
	int name(WORDS)                                                                \
	{                                                                              \
		struct provider provider = provider_at(__builtin_return_address(0));   \
		hooked_function real = (hooked_function)provider.real[hook];           \
		int status = real ? real(a, b, c, d, e, f, g, h, i, j, k, l) : ENOSYS; \
                                                                                       \
		if ((always) || (status == 0 && provider.abi))                         \
			after(&provider, (void *const[]){ a, b, c, d });               \
		return status;                                                         \
	}

HOOK(ibv_cmd_modify_qp, HOOK_MODIFY_QP, after_modify, false)
HOOK(ibv_cmd_modify_qp_ex, HOOK_MODIFY_QP_EX, after_modify, false)
HOOK(ibv_cmd_create_cq_ex, HOOK_CREATE_CQ_EX, after_create_cq, false)
HOOK(ibv_cmd_create_cq_ex2, HOOK_CREATE_CQ_EX2, after_create_cq, false)
HOOK(ibv_cmd_destroy_cq, HOOK_DESTROY_CQ, after_destroy_cq, true)
