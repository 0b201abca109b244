/* SPDX-License-Identifier: MIT */
#include "ethtool_statistics.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>

#include "ethtool_request.h"

_Static_assert(sizeof(struct statistic_name) == ETH_GSTRING_LEN, "the kernel's names are so long");

/* This takes no RTNL, and asks for no module. */
static bool has_its_name(int fd, const struct interface_id *interface)
{
	struct ifreq request = { .ifr_ifindex = (int)interface->index };

	return ioctl(fd, SIOCGIFNAME, &request) == 0 &&
	       strcmp(request.ifr_name, interface->name) == 0;
}

/*
 * The ioctl goes by name alone. That may have passed to another interface, and for one that nobody
 * has, the kernel would run modprobe.
 */
static int call(struct ethtool *ethtool, const struct interface_id *interface, void *command)
{
	struct ifreq request = { .ifr_data = command };
	int status;

	/* Any socket serves, and this is a kind that our sandbox allows. */
	if (ethtool->ioctl_fd < 0)
		ethtool->ioctl_fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	if (ethtool->ioctl_fd < 0)
		return -errno;
	if (!has_its_name(ethtool->ioctl_fd, interface))
		return -ENODEV;
	text_copy(request.ifr_name, sizeof(request.ifr_name), interface->name);
	status = ioctl(ethtool->ioctl_fd, SIOCETHTOOL, &request) ? -errno : 0;
	if (!has_its_name(ethtool->ioctl_fd, interface))
		return -ENODEV;
	/* An older kernel writes as many as the driver now has, and has met the guard page. */
	return status == -EFAULT ? -EAGAIN : status;
}

int ethtool_count_statistics(struct ethtool *ethtool, const struct interface_id *interface)
{
	struct ethtool_sset_info *sets =
		guarded_buffer_reserve(&ethtool->values, sizeof(*sets) + sizeof(sets->data[0]));
	int status;

	if (!sets)
		return -ENOMEM;
	*sets = (struct ethtool_sset_info){ .cmd = ETHTOOL_GSSET_INFO,
					    .sset_mask = UINT64_C(1) << ETH_SS_STATS };
	status = call(ethtool, interface, sets);
	if (status)
		return status;
	if (!sets->sset_mask || !sets->data[0])
		return -EOPNOTSUPP;
	return sets->data[0] > MAX_DRIVER_STATISTICS ? -E2BIG : (int)sets->data[0];
}

/* A newer kernel checks the count that it is given, unless that is 0, and then answers with 0. */
int ethtool_get_names(struct ethtool *ethtool, const struct interface_id *interface, size_t count,
		      const struct statistic_name **names)
{
	struct ethtool_gstrings *reply =
		guarded_buffer_reserve(&ethtool->names, sizeof(*reply) + count * sizeof(**names));
	int status;

	if (!reply)
		return -ENOMEM;
	*reply = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS,
					    .string_set = ETH_SS_STATS,
					    .len = (uint32_t)count };
	status = call(ethtool, interface, reply);
	*names = (const struct statistic_name *)reply->data;
	return status == 0 && reply->len != count ? -EAGAIN : status;
}

int ethtool_get_values(struct ethtool *ethtool, const struct interface_id *interface, size_t count,
		       const uint64_t **values)
{
	struct ethtool_stats *reply =
		guarded_buffer_reserve(&ethtool->values, sizeof(*reply) + count * sizeof(**values));
	int status;

	if (!reply)
		return -ENOMEM;
	*reply = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS, .n_stats = (uint32_t)count };
	status = call(ethtool, interface, reply);
	*values = (const uint64_t *)reply->data;
	return status == 0 && reply->n_stats != count ? -EAGAIN : status;
}
