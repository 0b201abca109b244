// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A network interface, which has a carrier and a speed and drops all that is sent. As with real
 * drivers, it comes and goes apart from any RDMA device.
 */
#include "simhca.h"

#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/if_infiniband.h>

#define IPOIB_DATAGRAM_MTU 2044

static LIST_HEAD(interfaces);
static DEFINE_SPINLOCK(interfaces_lock);

static u64 delay_us(const struct sim_link *link, enum sim_call call)
{
	return READ_ONCE(link->delayed) & BIT(call) ? READ_ONCE(link->delay_us) : 0;
}

/* The kernel holds the RTNL around every ethtool and DCB operation, and so throughout this wait. */
int sim_interface_call(struct sim_interface *interface, enum sim_call call)
{
	const struct sim_link *link = &interface->link;
	u64 delay = delay_us(link, call);

	mutex_lock(&interface->lock);
	atomic64_inc(&interface->calls[call]);
	sim_count_down_layouts(interface, call);
	mutex_unlock(&interface->lock);

	atomic_inc(&interface->waiting);
	if (delay)
		wait_event_hrtimeout(interface->released, !delay_us(link, call),
				     ns_to_ktime(delay * NSEC_PER_USEC));
	wait_event_idle(interface->released, !(READ_ONCE(link->hang) & BIT(call)));
	atomic_dec(&interface->waiting);
	return READ_ONCE(link->fail) & BIT(call) ? -EIO : 0;
}

/* The kernel has already marked the interface as running, or as stopped. */
static int open_or_stop(struct net_device *netdev)
{
	sim_interface_update(netdev_priv(netdev));
	return 0;
}

static netdev_tx_t start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static int get_phys_port_name(struct net_device *netdev, char *name, size_t size)
{
	struct sim_interface *interface = netdev_priv(netdev);

	if (!interface->config.port_name)
		return -EOPNOTSUPP;
	return strscpy(name, interface->config.port_name, size) < 0 ? -EINVAL : 0;
}

static const struct net_device_ops netdev_ops = {
	.ndo_get_phys_port_name = get_phys_port_name,
	.ndo_open = open_or_stop,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_start_xmit = start_xmit,
	.ndo_stop = open_or_stop,
};

void sim_interface_update(struct sim_interface *interface)
{
	struct net_device *netdev = interface->netdev;

	mutex_lock(&interface->lock);
	if (netif_running(netdev) && READ_ONCE(interface->link.carrier))
		netif_carrier_on(netdev);
	else
		netif_carrier_off(netdev);
	mutex_unlock(&interface->lock);
	wake_up_all(&interface->released);
}

/* As IPoIB's, the interface is tied to its port only by its parent and its dev_port. */
static void become_ipoib(struct net_device *netdev, u32 port)
{
	u8 address[INFINIBAND_ALEN];

	netdev->type = ARPHRD_INFINIBAND;
	netdev->header_ops = NULL;
	netdev->features |= NETIF_F_VLAN_CHALLENGED;
	netdev->mtu = IPOIB_DATAGRAM_MTU;
	netdev->dev_port = port - 1;
	netdev->dev_id = port - 1;
	netdev->addr_len = sizeof(address);
	get_random_bytes(address, sizeof(address));
	dev_addr_set(netdev, address);
}

struct sim_interface *sim_interface_new(const char *description)
{
	struct net_device *netdev = alloc_etherdev(sizeof(struct sim_interface));
	struct sim_interface *interface;
	int err;

	if (!netdev)
		return ERR_PTR(-ENOMEM);
	interface = netdev_priv(netdev);
	interface->netdev = netdev;
	interface->link = (struct sim_link){
		.carrier = true,
		.speed = SPEED_100000,
		.lanes = 4,
		.down_reason = SIM_NONE,
		.fec = ETHTOOL_FEC_RS,
		.module_read_limit = SIM_NONE,
	};
	INIT_LIST_HEAD(&interface->node);
	INIT_LIST_HEAD(&interface->coming_layouts);
	sim_cage_init(&interface->cage);
	mutex_init(&interface->lock);
	init_waitqueue_head(&interface->released);

	interface->config.text = kstrdup(description, GFP_KERNEL);
	err = interface->config.text ? sim_parse_interface_config(&interface->config) : -ENOMEM;
	if (err) {
		sim_interface_free(interface);
		return ERR_PTR(err);
	}
	return interface;
}

int sim_interface_register(struct sim_interface *interface)
{
	struct net_device *netdev = interface->netdev;
	struct sim_function *function;
	int err;

	function = sim_function_claim(interface->config.function, interface->config.driver);
	if (IS_ERR(function))
		return PTR_ERR(function);
	interface->function = function;

	strscpy(netdev->name, interface->config.name, sizeof(netdev->name));
	SET_NETDEV_DEV(netdev, sim_function_device(function));
	netdev->netdev_ops = &netdev_ops;
	netdev->priv_flags |= IFF_NO_QUEUE;
	netdev->max_mtu = ETH_MAX_MTU;
	sim_set_ethtool_ops(interface);
	if (!(interface->config.lacks & BIT(SIM_IEEE_GETPFC)))
		netdev->dcbnl_ops = &sim_dcb_ops;
	if (interface->config.ipoib_port)
		become_ipoib(netdev, interface->config.ipoib_port);
	else
		eth_hw_addr_random(netdev);
	netif_carrier_off(netdev);
	err = register_netdev(netdev);
	if (err)
		return err;

	spin_lock(&interfaces_lock);
	list_add(&interface->node, &interfaces);
	spin_unlock(&interfaces_lock);
	return 0;
}

void sim_interface_free(struct sim_interface *interface)
{
	WRITE_ONCE(interface->link.hang, 0);
	WRITE_ONCE(interface->link.delay_us, 0);
	wake_up_all(&interface->released);
	if (interface->netdev->reg_state == NETREG_REGISTERED)
		unregister_netdev(interface->netdev);
	sim_function_release(interface->function);
	sim_free_interface_stats(interface);
	sim_cage_free(&interface->cage);
	kfree(interface->config.text);
	free_netdev(interface->netdev);
}

/* A NULL name matches any interface. */
static struct sim_interface *find_locked(const char *name)
{
	struct sim_interface *interface;

	list_for_each_entry(interface, &interfaces, node)
		if (!name || sysfs_streq(interface->config.name, name))
			return interface;
	return NULL;
}

struct sim_interface *sim_interface_take(const char *name)
{
	struct sim_interface *interface;

	spin_lock(&interfaces_lock);
	interface = find_locked(name);
	if (interface)
		list_del(&interface->node);
	spin_unlock(&interfaces_lock);
	return interface;
}

struct net_device *sim_interface_hold(const char *name)
{
	struct sim_interface *interface;
	struct net_device *netdev;

	spin_lock(&interfaces_lock);
	interface = find_locked(name);
	netdev = interface ? interface->netdev : NULL;
	dev_hold(netdev);
	spin_unlock(&interfaces_lock);
	return netdev;
}
