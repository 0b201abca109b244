/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A simulated RDMA adapter for tests. docs/lab.md describes its debugfs interface. */
#ifndef SIMHCA_H
#define SIMHCA_H

#define pr_fmt(fmt) "simhca: " fmt

#include <linux/seq_file.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#define SIM_PMA_FIELDS 22
#define SIM_PKEYS 8

/* The kinds up to SIM_QP can be delayed, and `hang` is a mask of them. */
enum sim_query {
	SIM_PORT,
	SIM_PMA,
	SIM_CLASS_PORT_INFO,
	SIM_STATS,
	SIM_PKEY,
	SIM_QP,
	SIM_SETS,
	SIM_QP1_MADS,
	SIM_SET_STATS,
	SIM_OPTIONAL_SWITCHES,
	SIM_QUERY_KINDS,
};

/* A count that was `value` at `since` and has risen by `rate` a second from then on. */
struct sim_count {
	u64 value;
	u64 rate;
	u64 since;
};

struct sim_pma_field {
	struct sim_count count;
	/* The count when PortCounters, or PortCountersExtended, was last cleared. */
	u64 narrow_base;
	u64 wide_base;
	u64 qp1_offset;
	bool wired_to_zero;
};

struct sim_knobs {
	u32 state, phys_state, lid, width, speed, sm_lid, sm_sl, lmc, cap_mask, full_pkey_index;
	u32 wrap, clear_both, ignore_sets, delay_us, hang, drop_mads, mad_status;
	u32 fail_port, fail_stats, fail_counters, fail_extended, fail_class_port_info;
};

/* Port 0 stands for the device: it has the device-level counters and their faults. */
struct sim_port {
	struct sim_knobs knobs;
	struct sim_pma_field pma[SIM_PMA_FIELDS];
	struct sim_count *stats;
};

struct sim_names {
	struct rdma_stat_desc *descs;
	unsigned int count;
};

/* What is fixed when a device is created. The strings point into `text`. */
struct sim_config {
	char *text;
	const char *name, *driver, *function, *physfn;
	u32 ports, roce, has_pma, capability_mask, capability_mask2, sriov, user_verbs;
	struct sim_names port_names, device_names;
};

struct sim_device {
	struct ib_device ib;
	struct list_head node;
	struct sim_config config;
	struct sim_function *function;
	struct dentry *dir;

	/* Guards ports, counter sets' values and queues. Never held while a query waits. */
	spinlock_t lock;
	struct sim_port *ports;
	struct xarray counter_sets;
	u32 sriov_numvfs;
	u32 mad_pkey_index;

	/* Faults apply only while this is set, so that adding and removing always work. */
	bool live;
	wait_queue_head_t released;
	atomic_t waiting;
	atomic_t last_qp_number;
	atomic64_t queries[SIM_QUERY_KINDS];
};

static inline struct sim_device *to_sim(struct ib_device *ib)
{
	return container_of(ib, struct sim_device, ib);
}

static inline u64 sim_count_read(const struct sim_count *count, u64 now)
{
	return count->value + mul_u64_u64_div_u64(count->rate, now - count->since, NSEC_PER_SEC);
}

static inline struct sim_names *sim_names_of(struct sim_device *sim, u32 port)
{
	return port ? &sim->config.port_names : &sim->config.device_names;
}

/* device.c. A device from sim_device_new() is freed by sim_device_free(), registered or not. */
struct sim_device *sim_device_new(const char *description);
int sim_device_register(struct sim_device *sim);
void sim_device_free(struct sim_device *sim);
/* Counts a query, sleeps as the knobs say, and returns the knobs as they are afterwards. */
struct sim_knobs sim_query(struct sim_device *sim, u32 port, enum sim_query kind);

/* function.c: the parent device, which stands for a PCI function. */
int sim_function_bind(struct sim_device *sim);
void sim_function_unbind(struct sim_device *sim);

/* knobs.c. Both parsers cut up their text. */
int sim_parse_config(struct sim_config *config);
int sim_apply_settings(struct sim_device *sim, char *text);
void sim_show_status(struct sim_device *sim, struct seq_file *file);

/* pma.c */
extern const struct ib_device_ops sim_pma_ops;
const char *sim_pma_name(unsigned int field);

/* stats.c */
void sim_set_stats_ops(struct sim_device *sim);

/* verbs.c */
extern const struct ib_device_ops sim_verbs_ops;
extern const struct ib_device_ops sim_user_verbs_ops;

#endif
