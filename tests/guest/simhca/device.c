// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A device's life, and its answers about itself and its ports.
 *
 * No change of state raises an event. The core would answer one with port queries of its own,
 * which would blur the query counts and, on a hung device, block a queue that all devices share.
 */
#include "simhca.h"

#include <linux/module.h>

#define GUID_BASE 0x0200000000000000ULL
/* Room for the GIDs of a few addresses, on an interface and on those above it. */
#define IP_GIDS 8

static bool is_hung(struct sim_device *sim, u32 port, enum sim_query kind)
{
	return READ_ONCE(sim->live) && (READ_ONCE(sim->ports[port].knobs.hang) & BIT(kind));
}

static u32 delay_us(struct sim_device *sim, u32 port)
{
	return READ_ONCE(sim->live) ? READ_ONCE(sim->ports[port].knobs.delay_us) : 0;
}

struct sim_knobs sim_query(struct sim_device *sim, u32 port, enum sim_query kind)
{
	u64 delay = delay_us(sim, port);
	struct sim_knobs knobs;
	unsigned long flags;

	atomic64_inc(&sim->queries[kind]);
	atomic64_inc(&sim->ports[port].queries[kind]);
	atomic_inc(&sim->waiting);
	if (delay)
		wait_event_hrtimeout(sim->released, !delay_us(sim, port),
				     ns_to_ktime(delay * NSEC_PER_USEC));
	wait_event_idle(sim->released, !is_hung(sim, port, kind));
	atomic_dec(&sim->waiting);

	spin_lock_irqsave(&sim->lock, flags);
	knobs = sim->ports[port].knobs;
	spin_unlock_irqrestore(&sim->lock, flags);
	if (!READ_ONCE(sim->live)) {
		knobs.fail_port = 0;
		knobs.fail_stats = 0;
		knobs.fail_class_port_info = 0;
		knobs.mad_status = 0;
	}
	return knobs;
}

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	attr->sys_image_guid = ib->node_guid;
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	attr->max_pkeys = SIM_PKEYS;
	attr->max_send_sge = 2;
	attr->max_recv_sge = 1;
	return 0;
}

static int gid_table_length(const struct sim_config *config)
{
	if (config->uplink)
		return 0;
	return config->interface_count ? IP_GIDS : 1;
}

static int pkey_table_length(const struct sim_config *config)
{
	return config->interface_count || config->no_protocol ? 1 : SIM_PKEYS;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct sim_device *sim = to_sim(ib);
	struct sim_knobs knobs = sim_query(sim, port, SIM_PORT);

	if (knobs.fail_port)
		return -EIO;
	attr->state = knobs.state;
	attr->phys_state = knobs.phys_state;
	attr->lid = knobs.lid;
	attr->active_width = knobs.width;
	attr->active_speed = knobs.speed;
	attr->sm_lid = knobs.sm_lid;
	attr->sm_sl = knobs.sm_sl;
	attr->lmc = knobs.lmc;
	attr->port_cap_flags = knobs.cap_mask;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->gid_tbl_len = gid_table_length(&sim->config);
	attr->pkey_tbl_len = pkey_table_length(&sim->config);
	if (sim->config.planes)
		attr->port_cap_flags |= IB_PORT_SM_DISABLED;
	return sim->config.interface_count ? sim_query_ethernet_port(sim, port, attr) : 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	struct sim_knobs knobs = sim_query(to_sim(ib), port, SIM_PKEY);

	if (index == knobs.full_pkey_index)
		*pkey = IB_DEFAULT_PKEY_FULL;
	else
		*pkey = index ? 0 : IB_DEFAULT_PKEY_PARTIAL;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = cpu_to_be64(be64_to_cpu(ib->node_guid) + port);
	return 0;
}

/* The connection manager refuses a port on which it cannot announce itself. */
static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *change)
{
	return 0;
}

static u32 core_capabilities(const struct sim_device *sim)
{
	const struct sim_config *config = &sim->config;

	if (config->no_protocol)
		return 0;
	if (config->uplink)
		return RDMA_CORE_PORT_RAW_PACKET;
	if (config->roce)
		return RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	/* A port with planes leaves subnet management to its sub-device, which has nothing else. */
	if (sim->parent)
		return RDMA_CORE_CAP_IB_MAD | RDMA_CORE_CAP_IB_SMI;
	return config->planes ? RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI
			      : RDMA_CORE_PORT_IBA_IB;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *immutable)
{
	const struct sim_device *sim = to_sim(ib);

	immutable->core_cap_flags = core_capabilities(sim);
	if (sim->config.grh_required)
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	if (immutable->core_cap_flags & RDMA_CORE_CAP_IB_MAD)
		immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = gid_table_length(&sim->config);
	immutable->pkey_tbl_len = pkey_table_length(&sim->config);
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *ib, u32 port)
{
	const struct sim_config *config = &to_sim(ib)->config;

	if (config->no_protocol)
		return IB_LINK_LAYER_UNSPECIFIED;
	return config->roce ? IB_LINK_LAYER_ETHERNET : IB_LINK_LAYER_INFINIBAND;
}

static void get_dev_fw_str(struct ib_device *ib, char *version)
{
	strscpy(version, "1.0.0", IB_FW_VERSION_NAME_MAX);
}

/* Some monitors skip a device that lacks these two files. */
static ssize_t model_show(struct device *device, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "simhca\n");
}
static DEVICE_ATTR(board_id, 0444, model_show, NULL);
static DEVICE_ATTR(hca_type, 0444, model_show, NULL);

static struct attribute *model_attrs[] = { &dev_attr_board_id.attr, &dev_attr_hca_type.attr, NULL };
static const struct attribute_group model_group = { .attrs = model_attrs };

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.uverbs_abi_ver = 1,
	.device_group = &model_group,
	.get_dev_fw_str = get_dev_fw_str,
	.get_link_layer = get_link_layer,
	.get_port_immutable = get_port_immutable,
	.modify_port = modify_port,
	.query_device = query_device,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};

static int alloc_ports(struct sim_device *sim)
{
	u32 port;

	sim->ports = kvcalloc(sim->config.ports + 1, sizeof(*sim->ports), GFP_KERNEL);
	if (!sim->ports)
		return -ENOMEM;
	for (port = 0; port <= sim->config.ports; port++) {
		sim->ports[port].knobs = (struct sim_knobs){
			.state = IB_PORT_ACTIVE,
			.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
			.lid = sim->config.roce ? 0 : port,
			.width = IB_WIDTH_4X,
			.speed = IB_SPEED_EDR,
			.sm_lid = !sim->config.roce,
		};
		sim->ports[port].stats = kcalloc(sim_names_of(sim, port)->count,
						 sizeof(struct sim_count), GFP_KERNEL);
		if (!sim->ports[port].stats)
			return -ENOMEM;
	}
	return 0;
}

struct sim_device *sim_device_new(const char *description)
{
	struct sim_device *sim = ib_alloc_device(sim_device, ib);
	int err;

	if (!sim)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&sim->lock);
	init_waitqueue_head(&sim->released);
	sim_wire_init(&sim->wire);
	xa_init_flags(&sim->counter_sets, XA_FLAGS_ALLOC1);
	atomic_set(&sim->last_qp_number, 1);

	sim->config.text = kstrdup(description, GFP_KERNEL);
	err = sim->config.text ? sim_parse_config(&sim->config) : -ENOMEM;
	if (!err)
		err = alloc_ports(sim);
	if (err) {
		sim_device_free(sim);
		return ERR_PTR(err);
	}
	return sim;
}

static void set_ops(struct sim_device *sim)
{
	struct ib_device *ib = &sim->ib;

	ib_set_device_ops(ib, &device_ops);
	ib_set_device_ops(ib, &sim_verbs_ops);
	if (sim->config.has_pma)
		ib_set_device_ops(ib, &sim_pma_ops);
	if (sim->config.query_qp)
		ib_set_device_ops(ib, &sim_query_qp_ops);
	if (sim->config.user_verbs)
		ib_set_device_ops(ib, &sim_user_verbs_ops);
	if (sim->config.interface_count)
		ib_set_device_ops(ib, &sim_ethernet_ops);
	if (sim->config.planes)
		ib_set_device_ops(ib, &sim_planes_ops);
	sim_set_stats_ops(sim);
}

/* A sub-device has its parent's GUID and function. */
static int take_identity(struct sim_device *sim)
{
	static atomic64_t serial;

	if (sim->parent) {
		sim->ib.node_guid = sim->parent->ib.node_guid;
		sim->ib.dev.parent = sim->parent->ib.dev.parent;
		return 0;
	}
	sim->ib.node_guid = cpu_to_be64(GUID_BASE + (atomic64_inc_return(&serial) << 8));
	return sim_function_bind(sim);
}

static void forget_queries(struct sim_device *sim)
{
	u32 kind, port;

	for (kind = 0; kind < SIM_QUERY_KINDS; kind++)
		atomic64_set(&sim->queries[kind], 0);
	for (port = 0; port <= sim->config.ports; port++)
		for (kind = 0; kind <= SIM_QP; kind++)
			atomic64_set(&sim->ports[port].queries[kind], 0);
}

int sim_device_register(struct sim_device *sim)
{
	struct ib_device *ib = &sim->ib;
	int err;

	ib->node_type = sim->config.no_protocol ? RDMA_NODE_UNSPECIFIED : RDMA_NODE_IB_CA;
	ib->phys_port_cnt = sim->config.ports;
	ib->num_comp_vectors = 1;
	set_ops(sim);

	err = take_identity(sim);
	if (!err)
		err = ib_register_device(ib, sim->config.name, NULL);
	if (err)
		return err;

	/* The core's own queries while registering are of no interest. */
	forget_queries(sim);
	WRITE_ONCE(sim->live, true);
	return 0;
}

void sim_device_free(struct sim_device *sim)
{
	u32 port;

	sim_wire_close(sim);
	if (sim->live) {
		WRITE_ONCE(sim->live, false);
		wake_up_all(&sim->released);
		ib_unregister_device(&sim->ib);
	}
	sim_function_unbind(sim);
	for (port = 0; sim->ports && port <= sim->config.ports; port++)
		kfree(sim->ports[port].stats);
	kvfree(sim->ports);
	kfree(sim->config.interfaces);
	kfree(sim->config.port_names.descs);
	kfree(sim->config.device_names.descs);
	kfree(sim->config.text);
	xa_destroy(&sim->counter_sets);
	ib_dealloc_device(&sim->ib);
}
