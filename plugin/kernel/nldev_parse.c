/* SPDX-License-Identifier: MIT */
/* Netlink replies as bytes in, values out. */
#include "nldev.h"

#include <errno.h>
#include <string.h>

/* The highest attribute that is read from the top level of a device's or a port's reply. */
#define LAST_ATTRIBUTE RDMA_NLDEV_ATTR_NDEV_NAME
/* RDMA_NLDEV_ATTR_DEV_TYPE, of Linux 6.11. Unlike the parent's name, it is set from the start. */
#define ATTRIBUTE_SUB_DEVICE_TYPE 99

int nldev_parse_device(struct nlmsghdr *message, struct nldev_device *device)
{
	struct nlattr *table[LAST_ATTRIBUTE + 1];
	const char *name;

	if (nlmsg_parse(message, 0, table, LAST_ATTRIBUTE, NULL))
		return -EBADMSG;
	name = netlink_get_string(table[RDMA_NLDEV_ATTR_DEV_NAME]);
	if (!name || !text_copy(device->name, sizeof(device->name), name) ||
	    !netlink_get_u32(table[RDMA_NLDEV_ATTR_DEV_INDEX], &device->index) ||
	    !netlink_get_u32(table[RDMA_NLDEV_ATTR_PORT_INDEX], &device->last_port))
		return -EBADMSG;
	device->is_sub_device = nlmsg_find_attr(message, 0, ATTRIBUTE_SUB_DEVICE_TYPE);
	return 0;
}

int nldev_parse_port(struct nlmsghdr *message, struct nldev_port *port)
{
	struct nlattr *table[LAST_ATTRIBUTE + 1];
	uint64_t capabilities = 0;
	const char *netdev;

	*port = (struct nldev_port){ 0 };
	if (nlmsg_parse(message, 0, table, LAST_ATTRIBUTE, NULL) ||
	    !netlink_get_u8(table[RDMA_NLDEV_ATTR_PORT_STATE], &port->state) ||
	    !netlink_get_u8(table[RDMA_NLDEV_ATTR_PORT_PHYS_STATE], &port->phys_state))
		return -EBADMSG;
	port->has_lid = netlink_get_u32(table[RDMA_NLDEV_ATTR_LID], &port->lid) &&
			netlink_get_u32(table[RDMA_NLDEV_ATTR_SM_LID], &port->sm_lid) &&
			netlink_get_u8(table[RDMA_NLDEV_ATTR_LMC], &port->lmc) &&
			netlink_get_u64(table[RDMA_NLDEV_ATTR_CAP_FLAGS], &capabilities);
	/* The upper half is CapabilityMask2. */
	port->cap_mask = (uint32_t)capabilities;
	netlink_get_u32(table[RDMA_NLDEV_ATTR_NDEV_INDEX], &port->netdev_index);
	netdev = netlink_get_string(table[RDMA_NLDEV_ATTR_NDEV_NAME]);
	if (netdev && !text_copy(port->netdev, sizeof(port->netdev), netdev))
		return -EBADMSG;
	return 0;
}

/* One pass, where nla_parse() would clear a table of every attribute for each entry. */
static int parse_values(const struct nlattr *table, int name_type, int value_type,
			nldev_value_fn on_value, void *arg)
{
	struct nlattr *entry, *field;
	int entries_left, fields_left;

	if (!table)
		return -EBADMSG;
	nla_for_each_nested(entry, table, entries_left) {
		const char *name = NULL;
		bool has_value = false;
		uint64_t value = 0;

		nla_for_each_nested(field, entry, fields_left) {
			int type = field->nla_type & NLA_TYPE_MASK;

			if (type == name_type)
				name = netlink_get_string(field);
			else if (type == value_type)
				has_value = netlink_get_u64(field, &value);
		}
		if (name && has_value)
			on_value(arg, name, value);
	}
	return 0;
}

int nldev_parse_counter_table(const struct nlattr *table, nldev_value_fn on_value, void *arg)
{
	return parse_values(table, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
			    RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, on_value, arg);
}

int nldev_parse_counters(struct nlmsghdr *message, nldev_value_fn on_value, void *arg)
{
	return nldev_parse_counter_table(
		nlmsg_find_attr(message, 0, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS), on_value, arg);
}

int nldev_parse_resources(struct nlmsghdr *message, nldev_value_fn on_value, void *arg)
{
	return parse_values(nlmsg_find_attr(message, 0, RDMA_NLDEV_ATTR_RES_SUMMARY),
			    RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME,
			    RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, on_value, arg);
}

static struct nlattr *find_nested(const struct nlattr *nest, int type)
{
	return nla_find(nla_data(nest), nla_len(nest), type);
}

int nldev_parse_optional_counters(struct nlmsghdr *message,
				  void (*on_counter)(void *arg, const char *name, uint32_t index,
						     bool enabled),
				  void *arg)
{
	struct nlattr *table = nlmsg_find_attr(message, 0, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	struct nlattr *entry;
	int left;

	if (!table)
		return -EBADMSG;
	nla_for_each_nested(entry, table, left) {
		const char *name = netlink_get_string(
			find_nested(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME));
		uint8_t enabled;
		uint32_t index;

		if (!netlink_get_u8(find_nested(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC),
				    &enabled))
			continue;
		if (!name ||
		    !netlink_get_u32(find_nested(entry, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX),
				     &index))
			return -EBADMSG;
		on_counter(arg, name, index, enabled);
	}
	return 0;
}

int nldev_parse_netns_mode(struct nlmsghdr *message, bool *exclusive)
{
	uint8_t shared;

	if (!netlink_get_u8(nlmsg_find_attr(message, 0, RDMA_NLDEV_SYS_ATTR_NETNS_MODE), &shared))
		return -EBADMSG;
	*exclusive = !shared;
	return 0;
}
