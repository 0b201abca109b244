// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Ports that take their state and rate from a network interface: alone, in a LAG or in switchdev
 * mode. The models are mlx5_query_port_roce(), mlx5_lag_get_roce_netdev() and bnxt_re_query_port().
 */
#include "simhca.h"

#include <net/bonding.h>

struct pair {
	u32 from, to;
};

static const struct pair widths[] = {
	{ 1, IB_WIDTH_1X }, { 2, IB_WIDTH_2X }, { 4, IB_WIDTH_4X }, { 8, IB_WIDTH_8X }, {},
};

static const struct pair lane_speeds[] = {
	{ SPEED_10000, IB_SPEED_QDR },
	{ SPEED_25000, IB_SPEED_EDR },
	{ SPEED_50000, IB_SPEED_HDR },
	{ SPEED_100000, IB_SPEED_NDR },
	{},
};

static u32 look_up(const struct pair *pair, u32 from)
{
	while (pair->from && pair->from != from)
		pair++;
	return pair->to;
}

/* In a LAG this is the first member's, whichever is active. */
static struct net_device *hold_own_interface(const struct sim_config *config, u32 port)
{
	return port <= config->interface_count ? sim_interface_hold(config->interfaces[port - 1])
					       : NULL;
}

/* An active-backup LAG shows its active member, or with none its last. Others show the first. */
static bool shows_partner(struct net_device *first)
{
	struct net_device *master;
	bool partner = false;

	rcu_read_lock();
	master = netdev_master_upper_dev_get_rcu(first);
	if (master && netif_is_bond_master(master)) {
		struct bonding *bond = netdev_priv(master);

		partner = BOND_MODE(bond) == BOND_MODE_ACTIVEBACKUP &&
			  bond_option_active_slave_get_rcu(bond) != first;
	}
	rcu_read_unlock();
	return partner;
}

static struct net_device *get_netdev(struct ib_device *ib, u32 port)
{
	const struct sim_config *config = &to_sim(ib)->config;
	struct net_device *netdev = hold_own_interface(config, port);

	if (!netdev || !config->lag_partner || port != sim_physical_port(config, 1) ||
	    !shows_partner(netdev))
		return netdev;
	dev_put(netdev);
	return sim_interface_hold(config->lag_partner);
}

static bool is_up(struct ib_device *ib, u32 port)
{
	struct net_device *netdev = get_netdev(ib, port), *master = NULL, *deciding;
	bool up;

	if (!netdev)
		return false;
	rcu_read_lock();
	if (to_sim(ib)->config.lag_partner)
		master = netdev_master_upper_dev_get_rcu(netdev);
	deciding = master ? master : netdev;
	up = netif_running(deciding) && netif_carrier_ok(deciding);
	rcu_read_unlock();
	dev_put(netdev);
	return up;
}

/* mlx5 asks the function's own physical port, and keeps 4X QDR if that has no mode it knows. */
static void get_hardware_rate(const struct sim_config *config, u32 port, struct ib_port_attr *attr)
{
	struct net_device *netdev = hold_own_interface(config, sim_physical_port(config, port));
	u32 width = 0, speed = 0;

	if (netdev && netif_carrier_ok(netdev)) {
		const struct sim_interface *interface = netdev_priv(netdev);
		u32 lanes = READ_ONCE(interface->link.lanes);

		width = look_up(widths, lanes);
		if (width)
			speed = look_up(lane_speeds, READ_ONCE(interface->link.speed) / lanes);
	}
	dev_put(netdev);
	attr->active_width = speed ? width : IB_WIDTH_4X;
	attr->active_speed = speed ? speed : IB_SPEED_QDR;
}

int sim_query_ethernet_port(struct sim_device *sim, u32 port, struct ib_port_attr *attr)
{
	bool up = is_up(&sim->ib, port);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->ip_gids = !sim->config.uplink;
	if (sim->config.takes_rtnl)
		return ib_get_eth_speed(&sim->ib, port, &attr->active_speed, &attr->active_width);
	get_hardware_rate(&sim->config, port, attr);
	return 0;
}

bool sim_is_idle_vport(struct sim_device *sim, u32 port)
{
	struct net_device *netdev;

	if (!sim->config.uplink || !port)
		return false;
	netdev = hold_own_interface(&sim->config, port);
	dev_put(netdev);
	return !netdev || port == sim->config.uplink;
}

const struct ib_device_ops sim_ethernet_ops = { .get_netdev = get_netdev };
