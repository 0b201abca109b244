/* SPDX-License-Identifier: MIT */
/* The private functions of a stand-in for libibverbs, in the release that ABI names. */
#pragma once

#include <infiniband/verbs.h>

#ifndef ABI
#define ABI 34
#endif
/* A release to come, in which nothing is where it was. */
#define IS_UNKNOWN (ABI == 999)

/* Each checks its last argument, which is on the stack. */
#define LAST_WORD 0x5eed

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, long last);
int ibv_cmd_modify_qp_ex(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask, long fourth,
			 long fifth, long sixth, long seventh, long eighth, long last);
int ibv_cmd_create_cq_ex(struct ibv_context *context, void *attr, void *third, void *fourth,
			 long fifth, long sixth, long seventh, long eighth, long last);
int ibv_cmd_destroy_cq(struct ibv_cq *cq);
