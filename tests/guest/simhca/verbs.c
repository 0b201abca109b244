// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Just enough verbs for the MAD layer, and for processes to own resources. The only data that
 * moves is MADs. One sent on QP1 to the port's own LID arrives on the same QP, and any other goes
 * to the wire.
 */
#include "simhca.h"

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
#define CREATE_CQ_CALLER struct uverbs_attr_bundle
#else
#define CREATE_CQ_CALLER struct ib_udata
#endif

/* A posted receive, which moves to its CQ once filled, or the completion of a send. */
struct sim_work {
	struct list_head node;
	struct ib_wc wc;
	struct ib_sge buffer;
};

struct sim_cq {
	struct ib_cq ib;
	struct list_head completions;
	bool armed;
};

struct sim_qp {
	struct ib_qp ib;
	struct list_head receives;
	enum ib_qp_state state;
};

/* The core allocates these, and wants a driver's type around each. */
struct sim_ah {
	struct ib_ah ib;
	u32 dlid;
	u8 sl;
};

struct sim_pd {
	struct ib_pd ib;
};

struct sim_ucontext {
	struct ib_ucontext ib;
};

#define TO_SIM(type, object) container_of(object, struct type, ib)

static void free_works(struct list_head *list)
{
	struct sim_work *work, *next;

	list_for_each_entry_safe(work, next, list, node)
		kfree(work);
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, CREATE_CQ_CALLER *caller)
{
	cq->cqe = attr->cqe;
	INIT_LIST_HEAD(&TO_SIM(sim_cq, cq)->completions);
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	free_works(&TO_SIM(sim_cq, cq)->completions);
	return 0;
}

static int poll_cq(struct ib_cq *ib, int limit, struct ib_wc *wc)
{
	struct sim_device *sim = to_sim(ib->device);
	struct sim_work *work, *next;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&sim->lock, flags);
	list_for_each_entry_safe(work, next, &TO_SIM(sim_cq, ib)->completions, node) {
		if (count == limit)
			break;
		wc[count++] = work->wc;
		list_del(&work->node);
		kfree(work);
	}
	spin_unlock_irqrestore(&sim->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags notify)
{
	struct sim_device *sim = to_sim(ib->device);
	struct sim_cq *cq = TO_SIM(sim_cq, ib);
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&sim->lock, flags);
	cq->armed = true;
	missed = !list_empty(&cq->completions);
	spin_unlock_irqrestore(&sim->lock, flags);
	return missed && (notify & IB_CQ_REPORT_MISSED_EVENTS);
}

/* The MAD layer's handler only queues work, so it may run under the lock. */
static void complete_work(struct ib_cq *ib, struct sim_work *work)
{
	struct sim_cq *cq = TO_SIM(sim_cq, ib);

	list_add_tail(&work->node, &cq->completions);
	if (cq->armed) {
		cq->armed = false;
		ib->comp_handler(ib, ib->cq_context);
	}
}

static bool is_mad_qp(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static void set_mad_qp(struct ib_qp *qp, struct ib_qp *value)
{
	struct sim_device *sim = to_sim(qp->device);

	spin_lock_irq(&sim->lock);
	sim->ports[qp->port].mad_qps[qp->qp_num] = value;
	spin_unlock_irq(&sim->lock);
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	INIT_LIST_HEAD(&TO_SIM(sim_qp, qp)->receives);
	if (is_mad_qp(attr->qp_type)) {
		qp->qp_num = attr->qp_type == IB_QPT_GSI;
		set_mad_qp(qp, qp);
	} else {
		qp->qp_num = atomic_inc_return(&to_sim(qp->device)->last_qp_number);
	}
	return 0;
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	if (mask & IB_QP_STATE)
		TO_SIM(sim_qp, qp)->state = attr->qp_state;
	return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	/* As of the device, since a QP in RESET has no port yet. */
	if (sim_query(to_sim(qp->device), 0, SIM_QP).fail_qp)
		return -EIO;
	*attr = (struct ib_qp_attr){ .qp_state = TO_SIM(sim_qp, qp)->state, .port_num = qp->port };
	*init = (struct ib_qp_init_attr){ .qp_type = qp->qp_type };
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	if (is_mad_qp(qp->qp_type))
		set_mad_qp(qp, NULL);
	free_works(&TO_SIM(sim_qp, qp)->receives);
	return 0;
}

static struct sim_work *new_work(struct ib_qp *qp, struct ib_cqe *cqe, enum ib_wc_opcode opcode)
{
	struct sim_work *work = kzalloc(sizeof(*work), GFP_ATOMIC);

	if (work)
		work->wc = (struct ib_wc){
			.wr_cqe = cqe, .opcode = opcode, .qp = qp, .port_num = qp->port
		};
	return work;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct sim_device *sim = to_sim(qp->device);
	unsigned long flags;

	for (; wr; wr = wr->next) {
		struct sim_work *work = new_work(qp, wr->wr_cqe, IB_WC_RECV);

		if (!work) {
			*bad = wr;
			return -ENOMEM;
		}
		work->buffer = wr->sg_list[0];
		spin_lock_irqsave(&sim->lock, flags);
		list_add_tail(&work->node, &TO_SIM(sim_qp, qp)->receives);
		spin_unlock_irqrestore(&sim->lock, flags);
	}
	return 0;
}

/* Without a DMA device, the core puts plain pointers into scatter lists. */
static void *address_of(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

int sim_receive_mad(struct sim_device *sim, const struct wire_packet *packet)
{
	struct ib_qp *qp = sim->ports[packet->port].mad_qps[packet->qp];
	struct sim_work *work;

	if (!qp)
		return -EINVAL;
	work = list_first_entry_or_null(&TO_SIM(sim_qp, qp)->receives, struct sim_work, node);
	if (!work)
		return -EAGAIN;
	memcpy(address_of(&work->buffer) + sizeof(struct ib_grh), packet->mad, sizeof(packet->mad));
	work->wc.byte_len = sizeof(struct ib_grh) + sizeof(packet->mad);
	work->wc.src_qp = packet->far_qp;
	work->wc.slid = packet->far_lid;
	work->wc.sl = packet->sl;
	work->wc.pkey_index = packet->pkey_index;
	list_del(&work->node);
	complete_work(qp->recv_cq, work);
	return 0;
}

static bool gather(struct wire_packet *packet, const struct ib_send_wr *wr)
{
	u32 length = 0;
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *part = &wr->sg_list[i];

		if (part->length > sizeof(packet->mad) - length)
			return false;
		memcpy(packet->mad + length, address_of(part), part->length);
		length += part->length;
	}
	return true;
}

static void send_on_qp1(struct sim_device *sim, struct wire_packet *packet)
{
	const struct sim_knobs *knobs = &sim->ports[packet->port].knobs;
	const struct ib_mad_hdr *header = (const struct ib_mad_hdr *)packet->mad;

	if (!(header->method & IB_MGMT_METHOD_RESP)) {
		atomic64_inc(&sim->queries[SIM_QP1_MADS]);
		sim->mad_pkey_index = packet->pkey_index;
	}
	/* Two limited members of a partition cannot talk, so the port needs the full key. */
	if (knobs->state != IB_PORT_ACTIVE || knobs->drop_mads || !knobs->lid ||
	    knobs->full_pkey_index >= SIM_PKEYS)
		return;
	if (packet->far_lid != knobs->lid) {
		sim_wire_send(sim, packet);
	} else if (packet->far_qp == 1) {
		packet->pkey_index = knobs->full_pkey_index;
		sim_receive_mad(sim, packet);
	}
}

static void send_mad(struct sim_device *sim, struct ib_qp *qp, const struct ib_ud_wr *wr)
{
	struct wire_packet packet = {
		.port = qp->port,
		.qp = qp->qp_num,
		.far_qp = wr->remote_qpn,
		.far_lid = TO_SIM(sim_ah, wr->ah)->dlid,
		.pkey_index = wr->pkey_index,
		.sl = TO_SIM(sim_ah, wr->ah)->sl,
	};

	if (!gather(&packet, &wr->wr))
		return;
	if (qp->qp_type == IB_QPT_GSI)
		send_on_qp1(sim, &packet);
	else
		sim_wire_send(sim, &packet);
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct sim_device *sim = to_sim(qp->device);
	unsigned long flags;

	for (; wr; wr = wr->next) {
		struct sim_work *work = new_work(qp, wr->wr_cqe, IB_WC_SEND);

		if (!work) {
			*bad = wr;
			return -ENOMEM;
		}
		spin_lock_irqsave(&sim->lock, flags);
		complete_work(qp->send_cq, work);
		if (is_mad_qp(qp->qp_type))
			send_mad(sim, qp, ud_wr(wr));
		spin_unlock_irqrestore(&sim->lock, flags);
	}
	return 0;
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attr, struct ib_udata *udata)
{
	TO_SIM(sim_ah, ah)->dlid = rdma_ah_get_dlid(attr->ah_attr);
	TO_SIM(sim_ah, ah)->sl = rdma_ah_get_sl(attr->ah_attr);
	return 0;
}

/* The MAD layer matches a reply to its request by this address. */
static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = (struct rdma_ah_attr){ .type = ah->type };
	rdma_ah_set_dlid(attr, TO_SIM(sim_ah, ah)->dlid);
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int accept_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

/* No memory is pinned, so a region may be of any size. */
static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *udata)
{
	struct ib_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->length = length;
	return mr;
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

static int alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void forget_ucontext(struct ib_ucontext *context)
{
}

const struct ib_device_ops sim_verbs_ops = {
	.alloc_pd = accept_pd,
	.create_ah = create_ah,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.create_user_ah = create_ah,
	.dealloc_pd = accept_pd,
	.dereg_mr = dereg_mr,
	.destroy_ah = destroy_ah,
	.destroy_cq = destroy_cq,
	.destroy_qp = destroy_qp,
	.get_dma_mr = get_dma_mr,
	.modify_qp = modify_qp,
	.poll_cq = poll_cq,
	.post_recv = post_recv,
	.post_send = post_send,
	.query_ah = query_ah,
	.reg_user_mr = reg_user_mr,
	.req_notify_cq = req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_ah, sim_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, sim_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, sim_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, sim_qp, ib),
};

const struct ib_device_ops sim_query_qp_ops = { .query_qp = query_qp };

const struct ib_device_ops sim_user_verbs_ops = {
	.alloc_ucontext = alloc_ucontext,
	.dealloc_ucontext = forget_ucontext,
	/* With this, a device can be removed while processes still hold it. */
	.disassociate_ucontext = forget_ucontext,
	INIT_RDMA_OBJ_SIZE(ib_ucontext, sim_ucontext, ib),
};
