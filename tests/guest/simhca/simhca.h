/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A simulated RDMA adapter for tests. docs/lab.md describes its debugfs interface. */
#ifndef SIMHCA_H
#define SIMHCA_H

#define pr_fmt(fmt) "simhca: " fmt

#include <linux/ethtool.h>
#include <linux/hashtable.h>
#include <linux/seq_file.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

#include "wire_packet.h"

#define SIM_PMA_FIELDS 22
#define SIM_PKEYS 8
/* The value of a knob that is not set, where 0 has a meaning. */
#define SIM_NONE U32_MAX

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
	SIM_VPD,
	SIM_QUERY_KINDS,
};

/* A count that was `value` at `since` and has risen by `rate` a second from then on. */
struct sim_count {
	u64 value;
	u64 rate;
	u64 since;
	/* For an optional counter. */
	bool is_on;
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
	u32 fail_port, fail_stats, fail_qp, fail_counters, fail_extended, fail_class_port_info;
};

/* Port 0 stands for the device: it has the device-level counters and their faults. */
struct sim_port {
	struct sim_knobs knobs;
	struct sim_pma_field pma[SIM_PMA_FIELDS];
	struct sim_count *stats;
	atomic64_t queries[SIM_QP + 1];
	/* QP0 and QP1, while they exist. */
	struct ib_qp *mad_qps[2];
};

/* Guarded by the device's lock. */
struct sim_wire {
	bool is_open;
	struct list_head unread, waiters;
	u32 unread_count, last_ticket;
};

struct sim_names {
	struct rdma_stat_desc *descs;
	unsigned int count;
};

/* What is fixed when a device is created. The strings point into `text`. */
struct sim_config {
	char *text;
	const char *name, *driver, *function, *physfn, *lag_partner;
	u32 ports, roce, has_pma, capability_mask, capability_mask2, sriov, user_verbs, query_qp;
	u32 no_protocol, grh_required, takes_rtnl, planes;
	/* In switchdev mode, the one port that is no representor. Otherwise 0. */
	u32 uplink;
	struct sim_names port_names, device_names;
	/* By port, from the first. A port has its interface whenever one of that name exists. */
	const char **interfaces;
	unsigned int interface_count;
	const u8 *vpd;
	size_t vpd_size;
};

struct sim_device {
	struct ib_device ib;
	struct list_head node;
	struct sim_config config;
	/* A sub-device has only a parent, and any other only a function. */
	struct sim_device *parent;
	struct sim_function *function;
	struct dentry *dir;

	/* Guards ports, counter sets' values and queues. Never held while a query waits. */
	spinlock_t lock;
	struct sim_port *ports;
	struct xarray counter_sets;
	u32 sriov_numvfs;
	u32 mad_pkey_index;
	struct sim_wire wire;

	/* Faults apply only while this is set, so that adding and removing always work. */
	bool live;
	wait_queue_head_t released;
	atomic_t waiting;
	atomic_t last_qp_number;
	atomic64_t queries[SIM_QUERY_KINDS];
};

/* An interface's operations. The knobs that choose among them are masks. */
enum sim_call {
	SIM_GET_LINK_KSETTINGS,
	SIM_GET_DRVINFO,
	SIM_GET_SSET_COUNT,
	SIM_GET_STRINGS,
	SIM_GET_ETHTOOL_STATS,
	SIM_GET_LINK_EXT_STATE,
	SIM_GET_LINK_EXT_STATS,
	SIM_GET_PAUSEPARAM,
	SIM_GET_PAUSE_STATS,
	SIM_GET_FECPARAM,
	SIM_GET_FEC_STATS,
	SIM_GET_ETH_PHY_STATS,
	SIM_GET_ETH_MAC_STATS,
	SIM_GET_MODULE_INFO,
	SIM_GET_MODULE_EEPROM,
	SIM_GET_MODULE_EEPROM_BY_PAGE,
	SIM_IEEE_GETPFC,
	SIM_IEEE_SETPFC,
	SIM_CALL_KINDS,
};

struct sim_interface_config {
	char *text;
	const char *name, *driver, *ethtool_driver, *function, *port_name;
	u32 reports_lanes, lacks, ipoib_port;
};

/* An interface's knobs. The speed is in Mb/s, and 0 if unknown. */
struct sim_link {
	u32 carrier, speed, lanes, down_reason, down_detail;
	u32 delayed, delay_us, hang, fail, stats_growth;
	u32 pause_autoneg, rx_pause, tx_pause, pfc, fec;
	u32 module_read_limit, ignores_page;
};

/* A module is a set of 128-byte halves of pages. With none, the cage is empty. */
struct sim_cage {
	/* One is in the cage, and the other takes its place at the next swap. */
	struct xarray modules[2];
	bool fitted;
	u32 reads_to_swap;
	struct xarray reads;
	/* As get_module_info last found. The RTNL guards it. */
	bool has_two_addresses;
};

struct sim_interface {
	struct net_device *netdev;
	struct list_head node;
	struct sim_interface_config config;
	struct sim_function *function;
	struct dentry *dir;
	struct ethtool_ops ethtool_ops;

	/*
	 * Guards the carrier, counters, coming layouts and cage, and is never held while a call
	 * waits. Not the RTNL, so that a cable can be pulled while a driver hangs under that.
	 */
	struct mutex lock;
	struct sim_link link;
	DECLARE_HASHTABLE(counters, 10);
	struct list_head coming_layouts;
	struct sim_cage cage;
	/* What ETHTOOL_GSTATS shows, or NULL. The RTNL guards it. */
	struct sim_layout *layout;

	wait_queue_head_t released;
	atomic_t waiting;
	atomic64_t calls[SIM_CALL_KINDS];
};

/* A key of a debugfs file, and the member that it sets. A table of them ends in an empty one. */
struct sim_member {
	const char *name;
	size_t offset;
};

#define SIM_KEY(type, member)                                     \
	{                                                         \
		.name = #member, .offset = offsetof(type, member) \
	}

struct sim_card;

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

/* The port that has the cable, and so the rate and the PMA's counts. */
static inline u32 sim_physical_port(const struct sim_config *config, u32 port)
{
	return config->uplink ? config->uplink : port;
}

/* card.c. A NULL name removes any card that is left. */
int sim_card_create(const char *description);
int sim_card_remove(const char *name);
int sim_apply_card_settings(struct sim_card *card, char *text);
void sim_show_card_status(struct sim_card *card, struct seq_file *file);
/* Returns NULL, or a function of an adapter. The caller then puts both it and its owner. */
struct device *sim_card_get_function(const char *address, struct sim_card **owner);
void sim_card_put(struct sim_card *card);

/* dcb.c */
extern const struct dcbnl_rtnl_ops sim_dcb_ops;

/* device.c. A device from sim_device_new() is freed by sim_device_free(), registered or not. */
struct sim_device *sim_device_new(const char *description);
int sim_device_register(struct sim_device *sim);
void sim_device_free(struct sim_device *sim);
/* Counts a query, sleeps as the knobs say, and returns the knobs as they are afterwards. */
struct sim_knobs sim_query(struct sim_device *sim, u32 port, enum sim_query kind);

/* eeprom.c. Its settings, and showing the reads, need the interface's lock. */
void sim_cage_init(struct sim_cage *cage);
void sim_cage_free(struct sim_cage *cage);
int sim_start_module(struct sim_interface *interface, char *key, char *text);
int sim_load_module_half(struct sim_interface *interface, char *key, char *digits);
int sim_swap_module(struct sim_interface *interface, char *key, char *reads);
int sim_forget_module_reads(struct sim_interface *interface, char *key, char *text);
void sim_show_module_reads(struct sim_cage *cage, struct seq_file *file);
int sim_get_module_info(struct net_device *netdev, struct ethtool_modinfo *info);
int sim_get_module_eeprom(struct net_device *netdev, struct ethtool_eeprom *range, u8 *data);
int sim_get_module_eeprom_by_page(struct net_device *netdev,
				  const struct ethtool_module_eeprom *read,
				  struct netlink_ext_ack *extack);

/* ethernet.c */
extern const struct ib_device_ops sim_ethernet_ops;
int sim_query_ethernet_port(struct sim_device *sim, u32 port, struct ib_port_attr *attr);
/* Whether this is a port in switchdev mode that has no function behind it to count for. */
bool sim_is_idle_vport(struct sim_device *sim, u32 port);

/* ethtool.c */
void sim_set_ethtool_ops(struct sim_interface *interface);

/* function.c: the parent device, which stands for a PCI function. It has one driver at a time. */
struct sim_function *sim_function_claim(const char *name, const char *driver);
void sim_function_release(struct sim_function *function);
struct device *sim_function_device(struct sim_function *function);
int sim_function_bind(struct sim_device *sim);
void sim_function_unbind(struct sim_device *sim);

/*
 * interface.c. An interface from sim_interface_new() is freed by sim_interface_free(). A registered
 * one must first be taken, by the name given at creation or, with NULL, as any that is left.
 */
struct sim_interface *sim_interface_new(const char *description);
int sim_interface_register(struct sim_interface *interface);
struct sim_interface *sim_interface_take(const char *name);
void sim_interface_free(struct sim_interface *interface);
/* Puts changed knobs into effect. */
void sim_interface_update(struct sim_interface *interface);
/* Returns NULL, or an interface for the caller to dev_put(). */
struct net_device *sim_interface_hold(const char *name);
/* Counts a call and sleeps as the knobs say. Returns -EIO if it is to fail. */
int sim_interface_call(struct sim_interface *interface, enum sim_call call);

/* interface_stats.c. The first four need the interface's lock. */
int sim_change_interface_counter(struct sim_interface *interface, char *key, char *text);
int sim_add_layout(struct sim_interface *interface, char *key, char *text);
int sim_add_to_layout(struct sim_interface *interface, char *key, char *name);
void sim_count_down_layouts(struct sim_interface *interface, enum sim_call call);
/* Leaves `value` alone if the counter is unset. */
__printf(3, 4) void sim_read_standard(struct sim_interface *interface, u64 *value,
				      const char *format, ...);
int sim_get_sset_count(struct net_device *netdev, int set);
void sim_get_strings(struct net_device *netdev, u32 set, u8 *data);
void sim_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *data);
void sim_free_interface_stats(struct sim_interface *interface);

/* knobs.c. The parsers cut up their text. */
/* Calls `parse` for each key=value line, until one fails. */
int sim_parse_lines(char *text, int (*parse)(void *object, char *key, char *value), void *object);
/* Sets the string or the u32 that a key names. Either table may be NULL. */
int sim_set_member(const struct sim_member *strings, const struct sim_member *numbers, void *object,
		   const char *key, const char *value);
int sim_count_change(struct sim_count *count, const char *verb, u64 value);
int sim_parse_config(struct sim_config *config);
int sim_apply_settings(struct sim_device *sim, char *text);
void sim_show_status(struct sim_device *sim, struct seq_file *file);
int sim_parse_interface_config(struct sim_interface_config *config);
int sim_apply_interface_settings(struct sim_interface *interface, char *text);
void sim_show_interface_status(struct sim_interface *interface, struct seq_file *file);

/* main.c: a device together with its debugfs files. If publishing fails, the caller frees it. */
int sim_publish_device(struct sim_device *sim);
void sim_destroy_device(struct sim_device *sim);
/* Returns the folder of a card's debugfs files. */
struct dentry *sim_publish_card(struct sim_card *card, const char *name);

/* planes.c */
extern const struct ib_device_ops sim_planes_ops;

/* pma.c */
extern const struct ib_device_ops sim_pma_ops;
const char *sim_pma_name(unsigned int field);

/* stats.c */
void sim_set_stats_ops(struct sim_device *sim);

/* verbs.c */
extern const struct ib_device_ops sim_verbs_ops;
extern const struct ib_device_ops sim_query_qp_ops;
extern const struct ib_device_ops sim_user_verbs_ops;
/* Called with the device's lock held. Fails with -EAGAIN if no receive is posted. */
int sim_receive_mad(struct sim_device *sim, const struct wire_packet *packet);

/* wire.c */
extern const struct file_operations sim_wire_fops;
void sim_wire_init(struct sim_wire *wire);
void sim_wire_close(struct sim_device *sim);
/* Called with the device's lock held. Returns whether there is a reader to take the packet. */
bool sim_wire_send(struct sim_device *sim, const struct wire_packet *packet);
/* Has the reader answer a directed SMP with no hop, and returns as process_mad does. */
int sim_wire_ask_own_port(struct sim_device *sim, u32 port, const struct ib_mad *in,
			  struct ib_mad *out);

#endif
