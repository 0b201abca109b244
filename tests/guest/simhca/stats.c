// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Driver counters: of ports, of the device, optional ones, and sets bound to QPs. */
#include "simhca.h"

#include <rdma/rdma_counter.h>

static struct rdma_hw_stats *alloc_port_stats(struct ib_device *ib, u32 port)
{
	const struct sim_names *names = sim_names_of(to_sim(ib), port);
	struct rdma_hw_stats *stats;
	unsigned int i;

	stats = rdma_alloc_hw_stats_struct(names->descs, names->count,
					   RDMA_HW_STATS_DEFAULT_LIFESPAN);
	for (i = 0; stats && i < names->count; i++)
		if (names->descs[i].flags & IB_STAT_FLAG_OPTIONAL)
			set_bit(i, stats->is_disabled);
	return stats;
}

static struct rdma_hw_stats *alloc_device_stats(struct ib_device *ib)
{
	return alloc_port_stats(ib, 0);
}

static void read_counts(struct sim_device *sim, const struct sim_count *counts,
			struct rdma_hw_stats *stats)
{
	u64 now;
	int i;

	spin_lock_irq(&sim->lock);
	now = ktime_get_ns();
	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = sim_count_read(&counts[i], now);
	spin_unlock_irq(&sim->lock);
}

static int get_hw_stats(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	struct sim_device *sim = to_sim(ib);

	if (sim_query(sim, port, SIM_STATS).fail_stats)
		return -EIO;
	/* mlx5 reports success for those, and fills in nothing. */
	if (!sim_is_idle_vport(sim, port))
		read_counts(sim, sim->ports[port].stats, stats);
	return stats->num_counters;
}

static int modify_hw_stat(struct ib_device *ib, u32 port, unsigned int index, bool enable)
{
	struct sim_device *sim = to_sim(ib);
	struct sim_count *count = &sim->ports[port].stats[index];

	atomic64_inc(&sim->queries[SIM_OPTIONAL_SWITCHES]);
	spin_lock_irq(&sim->lock);
	count->is_on = enable;
	count->value = 0;
	count->since = ktime_get_ns();
	spin_unlock_irq(&sim->lock);
	return 0;
}

static struct rdma_hw_stats *counter_alloc_stats(struct rdma_counter *set)
{
	return alloc_port_stats(set->device, set->port);
}

static int number_set(struct rdma_counter *set)
{
	struct sim_count *counts;
	int err;

	counts = kcalloc(set->stats->num_counters, sizeof(*counts), GFP_KERNEL);
	if (!counts)
		return -ENOMEM;
	err = xa_alloc(&to_sim(set->device)->counter_sets, &set->id, counts, xa_limit_31b,
		       GFP_KERNEL);
	if (err)
		kfree(counts);
	return err;
}

/*
 * A set gets its number, never 0, with its first QP. Each QP brings the optional counters that are
 * on, as on mlx5 from Linux 6.15 with `optional-counters on`.
 */
static int counter_bind_qp(struct rdma_counter *set, struct ib_qp *qp)
{
	const struct sim_count *of_port = to_sim(set->device)->ports[set->port].stats;
	int err = set->id ? 0 : number_set(set);
	int i;

	if (err)
		return err;
	for (i = 0; i < set->stats->num_counters; i++)
		if (of_port[i].is_on)
			clear_bit(i, set->stats->is_disabled);
	qp->counter = set;
	return 0;
}

static int counter_unbind_qp(struct ib_qp *qp)
{
	qp->counter = NULL;
	return 0;
}

static int counter_update_stats(struct rdma_counter *set)
{
	struct sim_device *sim = to_sim(set->device);

	atomic64_inc(&sim->queries[SIM_SET_STATS]);
	read_counts(sim, xa_load(&sim->counter_sets, set->id), set->stats);
	return 0;
}

static int counter_dealloc(struct rdma_counter *set)
{
	struct sim_device *sim = to_sim(set->device);

	spin_lock_irq(&sim->lock);
	kfree(xa_erase(&sim->counter_sets, set->id));
	spin_unlock_irq(&sim->lock);
	return 0;
}

static const struct ib_device_ops port_stats_ops = {
	.alloc_hw_port_stats = alloc_port_stats,
	.counter_alloc_stats = counter_alloc_stats,
	.counter_bind_qp = counter_bind_qp,
	.counter_dealloc = counter_dealloc,
	.counter_unbind_qp = counter_unbind_qp,
	.counter_update_stats = counter_update_stats,
	.get_hw_stats = get_hw_stats,
	.modify_hw_stat = modify_hw_stat,
};

static const struct ib_device_ops device_stats_ops = {
	.alloc_hw_device_stats = alloc_device_stats,
	.get_hw_stats = get_hw_stats,
};

void sim_set_stats_ops(struct sim_device *sim)
{
	if (sim->config.port_names.count)
		ib_set_device_ops(&sim->ib, &port_stats_ops);
	if (sim->config.device_names.count)
		ib_set_device_ops(&sim->ib, &device_stats_ops);
}
