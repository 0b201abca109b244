// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An interface's ethtool operations, modelled on those of mlx5's en_ethtool.c. */
#include "simhca.h"

#include <linux/version.h>

#define READ_STANDARD(netdev, stats, member) \
	sim_read_standard(netdev_priv(netdev), &(stats)->member, #member)

static int get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *settings)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_GET_LINK_KSETTINGS);
	u32 speed = netif_carrier_ok(netdev) ? READ_ONCE(interface->link.speed) : 0;

	settings->base.speed = speed ? speed : SPEED_UNKNOWN;
	settings->base.duplex = speed ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	if (speed && interface->config.reports_lanes)
		settings->lanes = READ_ONCE(interface->link.lanes);
	return err;
}

static void get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	struct sim_interface *interface = netdev_priv(netdev);

	if (sim_interface_call(interface, SIM_GET_DRVINFO))
		return;
	strscpy(info->driver, interface->config.ethtool_driver, sizeof(info->driver));
	strscpy(info->bus_info, interface->config.function, sizeof(info->bus_info));
}

static int get_link_ext_state(struct net_device *netdev, struct ethtool_link_ext_state_info *info)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_GET_LINK_EXT_STATE);
	u32 reason = READ_ONCE(interface->link.down_reason);

	if (err || netif_carrier_ok(netdev) || reason == SIM_NONE)
		return -ENODATA;
	info->link_ext_state = reason;
	info->__link_ext_substate = READ_ONCE(interface->link.down_detail);
	return 0;
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
static void get_link_ext_stats(struct net_device *netdev, struct ethtool_link_ext_stats *stats)
{
	if (!sim_interface_call(netdev_priv(netdev), SIM_GET_LINK_EXT_STATS))
		READ_STANDARD(netdev, stats, link_down_events);
}
#endif

static void get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	struct sim_interface *interface = netdev_priv(netdev);

	if (sim_interface_call(interface, SIM_GET_PAUSEPARAM))
		return;
	pause->autoneg = READ_ONCE(interface->link.pause_autoneg);
	pause->rx_pause = READ_ONCE(interface->link.rx_pause);
	pause->tx_pause = READ_ONCE(interface->link.tx_pause);
}

static void get_pause_stats(struct net_device *netdev, struct ethtool_pause_stats *stats)
{
	if (sim_interface_call(netdev_priv(netdev), SIM_GET_PAUSE_STATS))
		return;
	READ_STANDARD(netdev, stats, rx_pause_frames);
	READ_STANDARD(netdev, stats, tx_pause_frames);
}

static int get_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_GET_FECPARAM);

	if (err)
		return err;
	fec->fec = ETHTOOL_FEC_AUTO;
	fec->active_fec = READ_ONCE(interface->link.fec);
	return fec->active_fec ? 0 : -EOPNOTSUPP;
}

/* Where the first lane is set, the kernel gives the lanes' sum as the total. */
static void read_fec_stat(struct sim_interface *interface, struct ethtool_fec_stat *stat,
			  const char *name)
{
	unsigned int lane;

	sim_read_standard(interface, &stat->total, "%s", name);
	for (lane = 0; lane < ETHTOOL_MAX_LANES; lane++)
		sim_read_standard(interface, &stat->lanes[lane], "%s/%u", name, lane);
}

static void get_fec_stats(struct net_device *netdev, struct ethtool_fec_stats *stats)
{
	struct sim_interface *interface = netdev_priv(netdev);

	if (sim_interface_call(interface, SIM_GET_FEC_STATS) ||
	    READ_ONCE(interface->link.fec) == ETHTOOL_FEC_OFF)
		return;
	read_fec_stat(interface, &stats->corrected_blocks, "corrected_blocks");
	read_fec_stat(interface, &stats->uncorrectable_blocks, "uncorrectable_blocks");
	read_fec_stat(interface, &stats->corrected_bits, "corrected_bits");
}

static void get_eth_phy_stats(struct net_device *netdev, struct ethtool_eth_phy_stats *stats)
{
	if (!sim_interface_call(netdev_priv(netdev), SIM_GET_ETH_PHY_STATS))
		READ_STANDARD(netdev, stats, SymbolErrorDuringCarrier);
}

static void get_eth_mac_stats(struct net_device *netdev, struct ethtool_eth_mac_stats *stats)
{
	if (sim_interface_call(netdev_priv(netdev), SIM_GET_ETH_MAC_STATS))
		return;
	READ_STANDARD(netdev, stats, FramesTransmittedOK);
	READ_STANDARD(netdev, stats, FramesReceivedOK);
	READ_STANDARD(netdev, stats, FrameCheckSequenceErrors);
	READ_STANDARD(netdev, stats, AlignmentErrors);
	READ_STANDARD(netdev, stats, OctetsTransmittedOK);
	READ_STANDARD(netdev, stats, OctetsReceivedOK);
	READ_STANDARD(netdev, stats, MulticastFramesXmittedOK);
	READ_STANDARD(netdev, stats, BroadcastFramesXmittedOK);
	READ_STANDARD(netdev, stats, MulticastFramesReceivedOK);
	READ_STANDARD(netdev, stats, BroadcastFramesReceivedOK);
	READ_STANDARD(netdev, stats, InRangeLengthErrors);
	READ_STANDARD(netdev, stats, OutOfRangeLengthField);
	READ_STANDARD(netdev, stats, FrameTooLongErrors);
}

void sim_set_ethtool_ops(struct sim_interface *interface)
{
	struct ethtool_ops *ops = &interface->ethtool_ops;

#define OFFER(call, member, function) \
	(ops->member = interface->config.lacks & BIT(call) ? NULL : function)

	ops->cap_link_lanes_supported = interface->config.reports_lanes;
	ops->get_link = ethtool_op_get_link;
	OFFER(SIM_GET_LINK_KSETTINGS, get_link_ksettings, get_link_ksettings);
	OFFER(SIM_GET_DRVINFO, get_drvinfo, get_drvinfo);
	OFFER(SIM_GET_SSET_COUNT, get_sset_count, sim_get_sset_count);
	OFFER(SIM_GET_STRINGS, get_strings, sim_get_strings);
	OFFER(SIM_GET_ETHTOOL_STATS, get_ethtool_stats, sim_get_ethtool_stats);
	OFFER(SIM_GET_LINK_EXT_STATE, get_link_ext_state, get_link_ext_state);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
	OFFER(SIM_GET_LINK_EXT_STATS, get_link_ext_stats, get_link_ext_stats);
#endif
	OFFER(SIM_GET_PAUSEPARAM, get_pauseparam, get_pauseparam);
	OFFER(SIM_GET_PAUSE_STATS, get_pause_stats, get_pause_stats);
	OFFER(SIM_GET_FECPARAM, get_fecparam, get_fecparam);
	OFFER(SIM_GET_FEC_STATS, get_fec_stats, get_fec_stats);
	OFFER(SIM_GET_ETH_PHY_STATS, get_eth_phy_stats, get_eth_phy_stats);
	OFFER(SIM_GET_ETH_MAC_STATS, get_eth_mac_stats, get_eth_mac_stats);
	OFFER(SIM_GET_MODULE_INFO, get_module_info, sim_get_module_info);
	OFFER(SIM_GET_MODULE_EEPROM, get_module_eeprom, sim_get_module_eeprom);
	OFFER(SIM_GET_MODULE_EEPROM_BY_PAGE, get_module_eeprom_by_page,
	      sim_get_module_eeprom_by_page);
	/* The kernel calls get_strings after a count without looking whether there is one. */
	if (!ops->get_strings)
		ops->get_sset_count = NULL;
	interface->netdev->ethtool_ops = ops;
}
