/* SPDX-License-Identifier: MIT */
/* A stand-in for libibverbs that needs no device. */
#include "stub.h"

/* A modify that has no attribute fails. */
int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, long last)
{
	(void)qp, (void)attr;
	return mask && last == LAST_WORD ? 0 : EINVAL;
}

int ibv_cmd_modify_qp_ex(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, long fourth,
			 long fifth, long sixth, long seventh, long eighth, long last)
{
	(void)qp, (void)attr;
	return mask && fourth + fifth + sixth + seventh + eighth == 30 && last == LAST_WORD
		       ? 0
		       : EINVAL;
}

int ibv_cmd_create_cq_ex(struct ibv_context *context, void *attr, void *third, void *fourth,
			 long fifth, long sixth, long seventh, long eighth, long last)
{
	(void)attr;
	if (!IS_UNKNOWN)
		((struct ibv_cq *)(ABI >= 59 ? fourth : third))->context = context;
	return fifth + sixth + seventh + eighth == 26 && last == LAST_WORD ? 0 : EINVAL;
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	(void)cq;
	return 0;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	return (struct ibv_qp_ex *)qp;
}
