/* SPDX-License-Identifier: MIT */
/*
 * A provider with one QP and one CQ that does no work, and the calls of an application on it, for
 * Python's ctypes. Each of those returns 0 if the provider's answers and errno came through.
 */
#include <stdbool.h>
#include <stdlib.h>

#include "stub.h"

#define OUR_ERRNO EDOM
/* The provider refuses a request with this id, and one with too many segments. */
#define REFUSED_ID 13
#define MAX_SEGMENTS 2

static struct ibv_device device = { .name = "stub0" };
static struct verbs_context verbs;
static struct ibv_qp_ex qp;
static struct ibv_cq_ex cq;
static _Thread_local struct ibv_wc pending __attribute__((tls_model("initial-exec")));

static int post_send(struct ibv_qp *on, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
	(void)on;
	for (; request; request = request->next) {
		if (request->wr_id == REFUSED_ID || request->num_sge > MAX_SEGMENTS) {
			*refused = request;
			return ENOMEM;
		}
	}
	return 0;
}

/* A pending failure comes after a success. */
static int poll_cq(struct ibv_cq *on, int room, struct ibv_wc *completions)
{
	(void)on, (void)room;
	if (!pending.status)
		return 0;
	completions[0] = (struct ibv_wc){ 0 };
	completions[1] = pending;
	pending.status = 0;
	return 2;
}

static int next_poll(struct ibv_cq_ex *on)
{
	if (!pending.status)
		return ENOENT;
	on->status = pending.status;
	pending.status = 0;
	return 0;
}

static int start_poll(struct ibv_cq_ex *on, struct ibv_poll_cq_attr *attr)
{
	(void)attr;
	return next_poll(on);
}

static uint32_t read_vendor_err(struct ibv_cq_ex *on)
{
	(void)on;
	return pending.vendor_err;
}

static uint32_t left_over(struct ibv_cq_ex *on)
{
	(void)on;
	abort();
}

static void set_sge(struct ibv_qp_ex *on, uint32_t key, uint64_t address, uint32_t length)
{
	(void)on, (void)key, (void)address, (void)length;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	(void)context, (void)attr;
	return &qp.qp_base;
}

static int checked(bool is_right)
{
	return is_right && errno == OUR_ERRNO ? 0 : -1;
}

/* In the unknown release, following any argument would crash. */
static void *argument(void *pointer)
{
	return IS_UNKNOWN ? (char *)NULL + 8 : pointer; /* NOLINT */
}

int stub_open(void)
{
	struct ibv_cq_init_attr_ex attr = { .wc_flags = IBV_WC_EX_WITH_BYTE_LEN };
	void *queue = argument(&cq);

	verbs = (struct verbs_context){
		.create_qp_ex = create_qp_ex,
		.sz = sizeof(verbs),
		.context = { .device = &device,
			     .ops = { .post_send = post_send, .poll_cq = poll_cq },
			     .abi_compat = __VERBS_ABI_IS_EXTENDED }
	}; /* NOLINT */
	/* As in mlx4, a call that was not asked for is whatever the memory held. */
	cq = (struct ibv_cq_ex){ .context = &verbs.context,
				 .start_poll = start_poll,
				 .next_poll = next_poll,
				 .read_vendor_err = read_vendor_err,
				 .read_qp_num = left_over };
	qp = (struct ibv_qp_ex){ .qp_base = { .context = &verbs.context,
					      .send_cq = ibv_cq_ex_to_cq(&cq) },
				 .wr_set_sge = set_sge };
	errno = OUR_ERRNO;
	return checked(ibv_cmd_create_cq_ex(argument(&verbs.context), argument(&attr),
					    ABI >= 59 ? NULL : queue, ABI >= 59 ? queue : NULL, 5,
					    6, 7, 8, LAST_WORD) == 0);
}

/* Fails if a post or poll has been wrapped. */
int stub_is_untouched(void)
{
	errno = OUR_ERRNO;
	return checked(verbs.context.ops.post_send == post_send &&
		       verbs.context.ops.poll_cq == poll_cq && qp.wr_set_sge == set_sge &&
		       cq.next_poll == next_poll);
}

/* A CQ of the classic kind takes the old one's memory, so nothing beyond its start may change. */
int stub_reuse_cq(void)
{
	struct ibv_qp_attr attr = { 0 };

	errno = OUR_ERRNO;
	cq.start_poll = start_poll;
	return checked(ibv_cmd_destroy_cq(argument(&cq)) == 0 &&
		       ibv_cmd_modify_qp(argument(&qp), argument(&attr), IBV_QP_STATE, LAST_WORD) ==
			       0 &&
		       cq.start_poll == start_poll);
}

/* Its peer has LID 7, and the QP number after its own. */
int stub_connect(uint32_t qp_number)
{
	struct ibv_qp_attr attr = { .dest_qp_num = qp_number + 1, .ah_attr.dlid = 7 };

	qp.qp_base.qp_num = qp_number;
	errno = OUR_ERRNO;
	return checked(ibv_cmd_modify_qp(argument(&qp), argument(&attr), 0, LAST_WORD) == EINVAL &&
		       ibv_cmd_modify_qp_ex(argument(&qp), argument(&attr),
					    IBV_QP_AV | IBV_QP_DEST_QPN, 4, 5, 6, 7, 8,
					    LAST_WORD) == 0);
}

int stub_post(long count, uint32_t bytes)
{
	struct ibv_send_wr *refused,
		request = { .sg_list = &(struct ibv_sge){ .length = bytes }, .num_sge = 1 };
	int status = 0;

	errno = OUR_ERRNO;
	while (count--)
		status |= ibv_post_send(&qp.qp_base, &request, &refused);
	return checked(status == 0);
}

int stub_post_extended(long count, uint32_t bytes)
{
	errno = OUR_ERRNO;
	while (count--)
		ibv_wr_set_sge(&qp, 0, 0, bytes);
	return checked(true);
}

/* Of all these, 3 bytes are posted. */
int stub_post_oddly(void)
{
	struct ibv_sge segments[] = { { .length = 1 }, { .length = 2 } };
	struct ibv_send_wr last = { .wr_id = REFUSED_ID, .sg_list = segments, .num_sge = 1 };
	struct ibv_send_wr no_data = {
		.next = &last, .opcode = IBV_WR_LOCAL_INV, .sg_list = segments, .num_sge = 1
	};
	struct ibv_send_wr first = { .next = &no_data, .sg_list = segments, .num_sge = 2 };
	struct ibv_send_wr endless = { .sg_list = segments, .num_sge = INT32_MAX }, *refused;

	errno = OUR_ERRNO;
	return checked(ibv_post_send(&qp.qp_base, &first, &refused) == ENOMEM && refused == &last &&
		       ibv_post_send(&qp.qp_base, &endless, &refused) == ENOMEM);
}

int stub_poll(long count)
{
	struct ibv_wc completions[2];
	int found = 0;

	errno = OUR_ERRNO;
	while (count--)
		found |= ibv_poll_cq(ibv_cq_ex_to_cq(&cq), 2, completions);
	return checked(found == 0);
}

int stub_poll_extended(long count)
{
	struct ibv_poll_cq_attr attr = { 0 };
	int status = ENOENT;

	errno = OUR_ERRNO;
	while (count--)
		status |= ibv_start_poll(&cq, &attr);
	return checked(status == ENOENT);
}

int stub_fail(uint32_t status, uint32_t vendor_code, uint32_t qp_number)
{
	struct ibv_wc completions[2];

	pending =
		(struct ibv_wc){ .status = status, .vendor_err = vendor_code, .qp_num = qp_number };
	errno = OUR_ERRNO;
	return checked(ibv_poll_cq(ibv_cq_ex_to_cq(&cq), 2, completions) == 2 &&
		       completions[1].status == status && completions[1].vendor_err == vendor_code);
}

/* The program has not asked for QPs' numbers. */
int stub_fail_extended(uint32_t status, uint32_t vendor_code)
{
	pending = (struct ibv_wc){ .status = status, .vendor_err = vendor_code };
	errno = OUR_ERRNO;
	return checked(ibv_next_poll(&cq) == 0 && cq.status == status);
}

static void *fail_while_cancelled(void *survived)
{
	pthread_cancel(pthread_self());
	*(bool *)survived = stub_connect(17) == 0 && stub_fail(12, 0, 17) == 0;
	return NULL;
}

/* No verbs call on the data path is a point of cancellation. */
int stub_survive_cancellation(void)
{
	bool survived = false;
	pthread_t thread;

	if (pthread_create(&thread, NULL, fail_while_cancelled, &survived))
		return -1;
	pthread_join(thread, NULL);
	return survived ? 0 : -1;
}
