/* SPDX-License-Identifier: MIT */
/*
 * What stands in for a provider's posts and polls. Those differ by device and kind of queue, so
 * each call has a row of thunks, and each thunk its own original: the data path looks nothing up.
 */
#include "watch.h"

#define THUNKS 8
/* No adapter takes as many. A provider refuses a longer list unread, so it need not exist. */
#define MAX_SEGMENTS 256
#define OPCODES_WITH_DATA                                                                        \
	(1U << IBV_WR_RDMA_WRITE | 1U << IBV_WR_RDMA_WRITE_WITH_IMM | 1U << IBV_WR_SEND |        \
	 1U << IBV_WR_SEND_WITH_IMM | 1U << IBV_WR_RDMA_READ | 1U << IBV_WR_ATOMIC_CMP_AND_SWP | \
	 1U << IBV_WR_ATOMIC_FETCH_AND_ADD | 1U << IBV_WR_SEND_WITH_INV | 1U << IBV_WR_TSO)

#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline, cold))
#define RARELY(condition) __builtin_expect(condition, 0)

HOT uint64_t bytes_in_segments(const struct ibv_sge *segments, size_t count)
{
	uint64_t bytes = 0;

	if (RARELY(!segments || count > MAX_SEGMENTS))
		return 0;
	for (size_t i = 0; i < count; i++)
		bytes += segments[i].length;
	return bytes;
}

HOT uint64_t bytes_in_request(const struct ibv_send_wr *request)
{
	if (RARELY((unsigned int)request->opcode >= 32 ||
		   !(OPCODES_WITH_DATA >> request->opcode & 1)))
		return 0;
	return bytes_in_segments(request->sg_list, (size_t)request->num_sge);
}

/* Not every failure sets @refused. */
COLD void count_until(const struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
	uint64_t bytes = 0;

	for (; refused && request; request = request->next) {
		if (request == *refused) {
			report_posted(bytes);
			return;
		}
		bytes += bytes_in_request(request);
	}
}

HOT int post_send(any_function real, struct ibv_qp *qp, struct ibv_send_wr *first,
		  struct ibv_send_wr **refused)
{
	uint64_t bytes = 0;
	int status;

	/* Beforehand, since another thread may see the completion and free the request. */
	for (const struct ibv_send_wr *request = first; request; request = request->next)
		bytes += bytes_in_request(request);
	status = ((__typeof__(qp->context->ops.post_send))real)(qp, first, refused);
	if (RARELY(status))
		count_until(first, refused);
	else
		report_posted(bytes);
	return status;
}

HOT int poll_cq(any_function real, struct ibv_cq *cq, int room, struct ibv_wc *completions)
{
	int count = ((__typeof__(cq->context->ops.poll_cq))real)(cq, room, completions);

	for (const struct ibv_wc *each = completions; each - completions < count; each++)
		if (RARELY(each->status != IBV_WC_SUCCESS))
			report_failure(cq->context, each->status, each->vendor_err, &each->qp_num);
	return count;
}

COLD void report_current(struct ibv_cq_ex *cq)
{
	bool has_qp = cq_recall(cq) == CQ_EXTENDED_WITH_QP_NUMBERS && cq->read_qp_num;
	uint32_t qp_number = has_qp ? cq->read_qp_num(cq) : 0;

	report_failure(cq->context, cq->status, cq->read_vendor_err ? cq->read_vendor_err(cq) : 0,
		       has_qp ? &qp_number : NULL);
}

HOT int check_current(struct ibv_cq_ex *cq, int status)
{
	if (status == 0 && RARELY(cq->status != IBV_WC_SUCCESS))
		report_current(cq);
	return status;
}

HOT int start_poll(any_function real, struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	return check_current(cq, ((__typeof__(cq->start_poll))real)(cq, attr));
}

HOT int next_poll(any_function real, struct ibv_cq_ex *cq)
{
	return check_current(cq, ((__typeof__(cq->next_poll))real)(cq));
}

/* Bytes count when they are set. mlx5 replaces wr_complete after each modify, and would drop ours.
 */

HOT void wr_set_sge(any_function real, struct ibv_qp_ex *qp, uint32_t key, uint64_t address,
		    uint32_t length)
{
	report_posted(length);
	((__typeof__(qp->wr_set_sge))real)(qp, key, address, length);
}

HOT void wr_set_sge_list(any_function real, struct ibv_qp_ex *qp, size_t count,
			 const struct ibv_sge *segments)
{
	report_posted(bytes_in_segments(segments, count));
	((__typeof__(qp->wr_set_sge_list))real)(qp, count, segments);
}

HOT void wr_set_inline_data(any_function real, struct ibv_qp_ex *qp, void *data, size_t length)
{
	report_posted(length);
	((__typeof__(qp->wr_set_inline_data))real)(qp, data, length);
}

HOT void wr_set_inline_data_list(any_function real, struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *buffers)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += buffers[i].length;
	report_posted(bytes);
	((__typeof__(qp->wr_set_inline_data_list))real)(qp, count, buffers);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these take types, keywords and lists. */
#define THUNK(n, type, give, call, parameters, ...)                                         \
	static type call##_##n parameters                                                   \
	{                                                                                   \
		give call(atomic_load_explicit(&call##_originals[n], memory_order_acquire), \
			  __VA_ARGS__);                                                     \
	}
#define THUNK_ADDRESS(n, type, give, call, ...) (any_function) call##_##n,
#define EACH_THUNK(X, ...) \
	X(0, __VA_ARGS__)  \
	X(1, __VA_ARGS__)  \
	X(2, __VA_ARGS__)  \
	X(3, __VA_ARGS__) X(4, __VA_ARGS__) X(5, __VA_ARGS__) X(6, __VA_ARGS__) X(7, __VA_ARGS__)
#define THUNK_ROW(type, give, call, ...)                                                          \
	static _Atomic any_function call##_originals[THUNKS];                                     \
	EACH_THUNK(THUNK, type, give, call, __VA_ARGS__)                                          \
	static const any_function call##_thunks[THUNKS] = { EACH_THUNK(THUNK_ADDRESS, type, give, \
								       call, __VA_ARGS__) }

/* clang-format off */
THUNK_ROW(int, return, post_send,
	  (struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **refused),
	  qp, first, refused);
THUNK_ROW(int, return, poll_cq, (struct ibv_cq *cq, int room, struct ibv_wc *completions),
	  cq, room, completions);
THUNK_ROW(int, return, start_poll, (struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr), cq, attr);
THUNK_ROW(int, return, next_poll, (struct ibv_cq_ex *cq), cq);
THUNK_ROW(void, , wr_set_sge,
	  (struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length),
	  qp, key, address, length);
THUNK_ROW(void, , wr_set_sge_list,
	  (struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *segments), qp, count, segments);
THUNK_ROW(void, , wr_set_inline_data, (struct ibv_qp_ex *qp, void *data, size_t length),
	  qp, data, length);
THUNK_ROW(void, , wr_set_inline_data_list,
	  (struct ibv_qp_ex *qp, size_t count, const struct ibv_data_buf *buffers),
	  qp, count, buffers);
/* clang-format on */

/* Other threads may be calling through the pointer. */
#define WRAP(provider, calls, call)                                                        \
	do {                                                                               \
		any_function thunk = thunk_for(provider, (any_function)(calls)->call,      \
					       call##_originals, call##_thunks);           \
		if (thunk)                                                                 \
			__atomic_store_n(&(calls)->call, (__typeof__((calls)->call))thunk, \
					 __ATOMIC_RELEASE);                                \
	} while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Another tool's wrapper may be around ours already, and wrapping that would count twice. */
static any_function thunk_for(const struct provider *provider, any_function function,
			      _Atomic any_function originals[], const any_function thunks[])
{
	for (size_t i = 0; provider_owns(provider, function) && i < THUNKS; i++) {
		any_function found = NULL;

		if (atomic_compare_exchange_strong(&originals[i], &found, function) ||
		    found == function)
			return thunks[i];
	}
	return NULL;
}

void wrap_context(const struct provider *provider, struct ibv_context *context)
{
	WRAP(provider, &context->ops, post_send);
	WRAP(provider, &context->ops, poll_cq);
}

void wrap_extended_qp(const struct provider *provider, struct ibv_qp_ex *qp)
{
	WRAP(provider, qp, wr_set_sge);
	WRAP(provider, qp, wr_set_sge_list);
	WRAP(provider, qp, wr_set_inline_data);
	WRAP(provider, qp, wr_set_inline_data_list);
}

void wrap_extended_cq(const struct provider *provider, struct ibv_cq_ex *cq)
{
	WRAP(provider, cq, start_poll);
	WRAP(provider, cq, next_poll);
}
