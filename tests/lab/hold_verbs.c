// SPDX-License-Identifier: MIT
/*
 * Owns resources on a simulated adapter until it is killed, and prints "ready" once it has them.
 * It writes the kernel's commands itself, because libibverbs would need a provider library.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>

/* The kernel does not export these. */
#define QP_STATE_INIT 1
#define QP_ATTR_STATE (1U << 0)
#define QP_ATTR_PORT (1U << 5)

#define COMMAND(name, request, reply_size) \
	command(#name, IB_USER_VERBS_CMD_##name, &(request), sizeof(request), reply_size)

static int device;

static void command(const char *name, uint32_t number, const void *request, size_t size,
		    size_t reply_size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		char request[sizeof(struct ib_uverbs_modify_qp)];
	} message = { .header = {
			      .command = number,
			      .in_words = (uint16_t)((sizeof(message.header) + size) / 4),
			      .out_words = (uint16_t)(reply_size / 4),
		      } };

	memcpy(message.request, request, size);
	if (write(device, &message, sizeof(message.header) + size) < 0)
		err(1, "%s", name);
}

static uint32_t open_domain(void)
{
	struct ib_uverbs_get_context_resp context;
	struct ib_uverbs_alloc_pd_resp pd = { 0 };
	struct ib_uverbs_get_context get = { .response = (uintptr_t)&context };
	struct ib_uverbs_alloc_pd alloc = { .response = (uintptr_t)&pd };

	COMMAND(GET_CONTEXT, get, sizeof(context));
	COMMAND(ALLOC_PD, alloc, sizeof(pd));
	return pd.pd_handle;
}

static uint32_t create_cq(void)
{
	struct ib_uverbs_create_cq_resp cq = { 0 };
	struct ib_uverbs_create_cq create = { .response = (uintptr_t)&cq,
					      .cqe = 1,
					      .comp_channel = -1 };

	COMMAND(CREATE_CQ, create, sizeof(cq));
	return cq.cq_handle;
}

static void create_qp(uint32_t pd, uint32_t cq, uint8_t port)
{
	struct ib_uverbs_create_qp_resp qp = { 0 };
	struct ib_uverbs_create_qp create = {
		.response = (uintptr_t)&qp,
		.pd_handle = pd,
		.send_cq_handle = cq,
		.recv_cq_handle = cq,
		.qp_type = IB_UVERBS_QPT_RC,
	};
	struct ib_uverbs_modify_qp modify = {
		.attr_mask = QP_ATTR_STATE | QP_ATTR_PORT,
		.qp_state = QP_STATE_INIT,
		.port_num = port,
	};

	COMMAND(CREATE_QP, create, sizeof(qp));
	modify.qp_handle = qp.qp_handle;
	COMMAND(MODIFY_QP, modify, 0);
}

static void register_mr(uint32_t pd, uint64_t length)
{
	struct ib_uverbs_reg_mr_resp mr;
	struct ib_uverbs_reg_mr reg = { .response = (uintptr_t)&mr,
					.length = length,
					.pd_handle = pd };

	COMMAND(REG_MR, reg, sizeof(mr));
}

static uint64_t number(const char *text, uint64_t least, uint64_t most)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (end == text || *end || value < least || value > most)
		errx(2, "'%s' is not a number from %ju to %ju", text, (uintmax_t)least,
		     (uintmax_t)most);
	return value;
}

int main(int argc, char **argv)
{
	uint32_t pd, cq = 0;

	if (argc != 7)
		errx(2, "usage: hold_verbs /dev/infiniband/uverbsN PORT QPS CQS MRS MR_BYTES");

	uint8_t port = (uint8_t)number(argv[2], 1, UINT8_MAX);
	uint64_t qps = number(argv[3], 0, INT32_MAX);
	uint64_t cqs = number(argv[4], qps > 0, INT32_MAX);
	uint64_t mrs = number(argv[5], 0, INT32_MAX);
	uint64_t mr_bytes = number(argv[6], 0, INT64_MAX);

	device = open(argv[1], O_RDWR | O_CLOEXEC);
	if (device < 0)
		err(1, "%s", argv[1]);
	pd = open_domain();
	while (cqs--)
		cq = create_cq();
	while (qps--)
		create_qp(pd, cq, port);
	while (mrs--)
		register_mr(pd, mr_bytes);
	if (puts("ready") < 0 || fflush(stdout))
		err(1, "standard output");
	pause();
	return 0;
}
