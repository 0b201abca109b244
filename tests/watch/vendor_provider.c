/* SPDX-License-Identifier: MIT */
/*
 * A provider on top of Soft-RoCE, whose vendor codes are all 0: it gives each error mlx5's code for
 * a timeout. Preload it before librdmawatch.so.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>

#define VENDOR_CODE 0x81

static struct ibv_context_ops below;

static int poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *completions)
{
	int count = below.poll_cq(cq, room, completions);

	for (int i = 0; i < count; i++)
		if (completions[i].status)
			completions[i].vendor_err = VENDOR_CODE;
	return count;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
	return below.post_send(qp, request, refused);
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, void *command,
		      size_t size)
{
	__typeof__(ibv_cmd_modify_qp) *next = dlsym(RTLD_NEXT, "ibv_cmd_modify_qp");
	/* A tail call would make Soft-RoCE the caller. */
	volatile int status;

	if (!below.poll_cq) {
		below = qp->context->ops;
		qp->context->ops.poll_cq = poll_cq;
		qp->context->ops.post_send = post_send;
	}
	status = next(qp, attr, mask, command, size);
	return status;
}
