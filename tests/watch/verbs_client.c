/* SPDX-License-Identifier: MIT */
/*
 * An application for Soft-RoCE: verbs_client classic|extended STEP...
 *
 *   on DEVICE      what the later steps use; it stays open
 *   write N        writes N times 4,096 bytes, in every way that there is to give a buffer
 *   threads N      has N threads do `write 10` at once
 *   fork           has a child do `write 10` on the device, opened anew, and then `wait`
 *   access, retry, rnr
 *                  posts twice 4,096 bytes, of which the first fails and the second is flushed,
 *                  and prints the status, the QP's number and its peer's
 *   wait           prints "waiting", and reads a line
 *   die            is killed
 *
 * With LOADS_AS_NCCL it is not linked to libibverbs.
 */
#include <dlfcn.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE 4096
#define INLINE_SIZE 32
/* The first IPv4 address. */
#define GID_INDEX 1
#define MAX_THREADS 16
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

#define NEED(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

#ifdef LOADS_AS_NCCL
static void *find(const char *name)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW), *function;

	NEED(library);
	function = dlvsym(library, name, strstr(name, "qp_ex") ? "IBVERBS_1.6" : "IBVERBS_1.1");
	NEED(function);
	return function;
}
#define VERB(name) ((__typeof__(name) *)find(#name))
#else
#define VERB(name) (name)
#endif

static bool is_extended;
static const char *device_name;
static struct ibv_context *context;

/* Two QPs, connected to each other. */
struct pair {
	struct ibv_cq *cq;
	struct ibv_qp *qp, *peer;
	struct ibv_qp_ex *extended;
	struct ibv_mr *region;
	char buffer[SIZE];
};

static void open_device(const char *name)
{
	struct ibv_device **device = VERB(ibv_get_device_list)(NULL);

	NEED(device);
	while (*device && strcmp((*device)->name, name) != 0)
		device++;
	NEED(*device);
	device_name = name;
	context = VERB(ibv_open_device)(*device);
	NEED(context);
}

static struct ibv_qp *create_qp(struct ibv_pd *domain, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 4, 4, 2, 1, 2 * INLINE_SIZE },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = domain,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp = is_extended
				    ? verbs_get_ctx(context)->create_qp_ex(context, &attr)
				    : VERB(ibv_create_qp)(domain, (struct ibv_qp_init_attr *)&attr);

	NEED(qp);
	return qp;
}

/* With @gives_up, a peer that does not answer is an error within a moment. */
static void connect_qp(struct ibv_qp *qp, uint32_t peer, bool gives_up)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer,
		.min_rnr_timer = 1,
		.timeout = gives_up ? 10 : 0,
		.retry_cnt = 1,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .sgid_index = GID_INDEX, .hop_limit = 1 } },
	};

	NEED(!VERB(ibv_query_gid)(context, 1, GID_INDEX, &attr.ah_attr.grh.dgid));
	NEED(!VERB(ibv_modify_qp)(
		qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	NEED(!VERB(ibv_modify_qp)(qp, &attr,
				  IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					  IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					  IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	NEED(!VERB(ibv_modify_qp)(qp, &attr,
				  IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
					  IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
					  IBV_QP_MAX_QP_RD_ATOMIC));
}

static void make_pair(struct pair *pair, bool peer_answers)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 16, .wc_flags = IBV_WC_EX_WITH_QP_NUM };
	struct ibv_pd *domain = VERB(ibv_alloc_pd)(context);

	NEED(domain);
	pair->cq = is_extended ? ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attr))
			       : VERB(ibv_create_cq)(context, 16, NULL, NULL, 0);
	pair->region = VERB(ibv_reg_mr)(domain, pair->buffer, SIZE, ACCESS);
	NEED(pair->cq && pair->region);
	pair->qp = create_qp(domain, pair->cq);
	pair->peer = create_qp(domain, pair->cq);
	pair->extended = is_extended ? VERB(ibv_qp_to_qp_ex)(pair->qp) : NULL;
	connect_qp(pair->qp, pair->peer->qp_num, !peer_answers);
	if (peer_answers)
		connect_qp(pair->peer, pair->qp->qp_num, false);
}

static void set_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *request, char *buffer)
{
	const struct ibv_sge *first = request->sg_list;
	struct ibv_data_buf halves[] = { { buffer, first->length }, { buffer, first->length } };

	if (!(request->send_flags & IBV_SEND_INLINE) && request->num_sge == 1)
		ibv_wr_set_sge(qp, first->lkey, first->addr, first->length);
	else if (!(request->send_flags & IBV_SEND_INLINE))
		ibv_wr_set_sge_list(qp, 2, first);
	else if (request->num_sge == 1)
		ibv_wr_set_inline_data(qp, buffer, first->length);
	else
		ibv_wr_set_inline_data_list(qp, 2, halves);
}

/* Posts @copies requests together. The key 0 makes them sends. */
static void post(struct pair *pair, uint32_t key, uint32_t bytes, int parts, int copies)
{
	struct ibv_sge part = { (uintptr_t)pair->buffer, bytes / (uint32_t)parts,
				pair->region->lkey };
	struct ibv_send_wr *refused, second = {
		.sg_list = (struct ibv_sge[]){ part, part },
		.num_sge = parts,
		.opcode = key ? IBV_WR_RDMA_WRITE : IBV_WR_SEND,
		.send_flags = bytes <= INLINE_SIZE ? IBV_SEND_INLINE : 0,
		.wr.rdma = { part.addr, key },
	}, first = second;

	first.next = copies == 2 ? &second : NULL;
	if (!pair->extended) {
		NEED(!is_extended && !ibv_post_send(pair->qp, &first, &refused));
		return;
	}
	ibv_wr_start(pair->extended);
	for (int i = 0; i < copies; i++) {
		pair->extended->wr_flags = first.send_flags;
		if (key)
			ibv_wr_rdma_write(pair->extended, key, part.addr);
		else
			ibv_wr_send(pair->extended);
		set_data(pair->extended, &first, pair->buffer);
	}
	NEED(!ibv_wr_complete(pair->extended));
}

static enum ibv_wc_status complete(struct pair *pair)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair->cq;
	struct ibv_wc completion;

	if (!is_extended) {
		while (ibv_poll_cq(pair->cq, 1, &completion) != 1)
			sched_yield();
		return completion.status;
	}
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
		sched_yield();
	completion.status = cq->status;
	ibv_end_poll(cq);
	return completion.status;
}

static void write_blocks(long count)
{
	struct pair *pair = malloc(sizeof(*pair));

	NEED(pair);
	make_pair(pair, true);
	for (long i = 0; i < 2 * count; i++) {
		post(pair, pair->region->rkey, i % 2 ? INLINE_SIZE : SIZE - INLINE_SIZE,
		     i % 4 < 2 ? 1 : 2, 1);
		NEED(complete(pair) == IBV_WC_SUCCESS);
	}
	free(pair);
}

static void *write_ten(void *arg)
{
	write_blocks(10);
	return arg;
}

static void write_in_threads(long count)
{
	pthread_t threads[MAX_THREADS];

	NEED(count <= MAX_THREADS);
	for (long i = 0; i < count; i++)
		NEED(!pthread_create(&threads[i], NULL, write_ten, NULL));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void wait_for_line(void)
{
	char line[8];

	puts("waiting");
	NEED(fgets(line, sizeof(line), stdin));
}

static void write_in_child(void)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		open_device(device_name);
		write_blocks(10);
		wait_for_line();
		_exit(0);
	}
	NEED(waitpid(child, &status, 0) == child && status == 0);
}

static void fail(const char *how)
{
	static struct pair pair;
	enum ibv_wc_status status;

	make_pair(&pair, strcmp(how, "retry") != 0);
	post(&pair, strcmp(how, "access") == 0 ? pair.region->rkey ^ 1 : 0, SIZE, 1, 2);
	status = complete(&pair);
	NEED(complete(&pair) == IBV_WC_WR_FLUSH_ERR);
	printf("%d %u %u\n", status, pair.qp->qp_num, pair.peer->qp_num);
}

int main(int count, char **words)
{
	NEED(count > 2);
	setlinebuf(stdout);
	is_extended = strcmp(words[1], "extended") == 0;
	for (char **word = words + 2; *word; word++) {
		if (strcmp(*word, "on") == 0)
			open_device(*++word);
		else if (strcmp(*word, "write") == 0)
			write_blocks(strtol(*++word, NULL, 10));
		else if (strcmp(*word, "threads") == 0)
			write_in_threads(strtol(*++word, NULL, 10));
		else if (strcmp(*word, "fork") == 0)
			write_in_child();
		else if (strcmp(*word, "wait") == 0)
			wait_for_line();
		else if (strcmp(*word, "die") == 0)
			raise(SIGKILL);
		else
			fail(*word);
	}
	return 0;
}
