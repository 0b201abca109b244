/* SPDX-License-Identifier: MIT */
#include "discovery.h"

#include <errno.h>
#include <stdlib.h>

#include "device_directory.h"
#include "nldev.h"
#include "saved_tree.h"

static int add_device(struct discovery *discovery, struct listed_device device, const char *name)
{
	struct device_list *list = &discovery->scratch;
	struct listed_device *devices;

	if (list->count == MAX_DEVICES || !text_copy(device.name, sizeof(device.name), name)) {
		discovery->overflowed = true;
		return 0;
	}
	devices = array_reserve(list->devices, &list->capacity, list->count + 1, sizeof(*devices));
	if (!devices)
		return -ENOMEM;
	list->devices = devices;
	devices[list->count++] = device;
	return 0;
}

static int add_from_netlink(void *arg, struct nlmsghdr *message)
{
	struct nldev_device device;
	int status = nldev_parse_device(message, &device);

	if (status)
		return status;
	return add_device(arg,
			  (struct listed_device){ .id = device.index,
						  .has_index = true,
						  .last_port = device.last_port,
						  .is_sub_device = device.is_sub_device },
			  device.name);
}

struct second_look {
	struct discovery *discovery;
	int status;
};

static void on_missing_device(void *arg, int error, struct nlmsghdr *reply)
{
	struct second_look *look = arg;

	if (error == 0)
		error = add_from_netlink(look->discovery, reply);
	if (error && error != -EINVAL)
		look->status = error;
}

static void on_netns_mode(void *arg, int error, struct nlmsghdr *reply)
{
	struct discovery *discovery = arg;

	if (error == 0)
		nldev_parse_netns_mode(reply, &discovery->netns_exclusive);
}

static bool has_same_devices(const struct discovery *discovery)
{
	for (size_t i = 0; i < discovery->list.count; i++)
		if (!device_list_find(&discovery->scratch, &discovery->list.devices[i], i))
			return false;
	return discovery->scratch.count == discovery->list.count;
}

static int list_by_netlink(struct discovery *discovery, struct visit *visit)
{
	struct netlink_batch *netlink = visit->netlink;
	struct second_look look = { discovery, 0 };

	look.status = nldev_dump(netlink, &(struct nldev_request){ .command = RDMA_NLDEV_CMD_GET },
				 add_from_netlink, discovery);
	if (look.status || (discovery->succeeded && has_same_devices(discovery)))
		return look.status;

	/* The kernel resumes a dump by position, so one device's removal can hide its neighbour. */
	for (size_t i = 0; i < discovery->list.count; i++) {
		const struct listed_device *known = &discovery->list.devices[i];
		struct nldev_request request = {
			RDMA_NLDEV_CMD_GET, { { RDMA_NLDEV_ATTR_DEV_INDEX, (uint32_t)known->id } }
		};

		if (known->has_index && !device_list_find(&discovery->scratch, known, i))
			nldev_queue(netlink, &request, on_missing_device, &look);
	}
	nldev_queue(netlink, &(struct nldev_request){ .command = RDMA_NLDEV_CMD_SYS_GET },
		    on_netns_mode, discovery);
	netlink_flush(netlink);
	return look.status;
}

static int add_from_sysfs(void *arg, const char *name, uint64_t inode)
{
	return add_device(arg, (struct listed_device){ .id = inode }, name);
}

struct saved_devices {
	struct discovery *discovery;
	const struct sysfs_dir *dir;
};

static int add_from_saved_tree(void *arg, const char *name, uint64_t inode)
{
	const struct saved_devices *saved = arg;

	(void)inode;
	return sysfs_is_plain_file(saved->dir, name)
		       ? 0
		       : add_from_sysfs(saved->discovery, name, NO_DEVICE_ID);
}

static int list_by_sysfs(struct discovery *discovery, const struct context *context)
{
	struct sysfs_dir dir = sysfs_dir_under(context->options->sysfs_root, DEVICE_CLASS);
	int status = context->is_live ? sysfs_list(&dir, add_from_sysfs, discovery)
				      : sysfs_list(&dir, add_from_saved_tree,
						   &(struct saved_devices){ discovery, &dir });

	return status == -ENOENT ? 0 : status;
}

/* A kernel that is too old, or a sandbox that forbids the socket. */
static bool means_no_netlink(int error)
{
	return error == -EPROTONOSUPPORT || error == -EAFNOSUPPORT || error == -EOPNOTSUPP ||
	       error == -EINVAL || error == -EPERM || error == -EACCES;
}

static int list_devices(struct discovery *discovery, struct visit *visit)
{
	const struct device_list *known = &discovery->list;
	int status;

	discovery->scratch.count = 0;
	if (known->count && known->devices[0].has_index)
		return list_by_netlink(discovery, visit);

	/* Until sysfs shows a device, netlink stays closed and ib_core is free to go. */
	status = list_by_sysfs(discovery, visit->context);
	if (status || !discovery->scratch.count || !visit->context->is_live ||
	    discovery->netlink_unusable)
		return status;
	discovery->scratch.count = 0;
	status = list_by_netlink(discovery, visit);
	if (!means_no_netlink(status))
		return status;
	visit_log(visit, SEVERITY_OKAY, "RDMA netlink is not available (%s); reading sysfs only",
		  errno_text(status));
	discovery->netlink_unusable = true;
	discovery->scratch.count = 0;
	return list_by_sysfs(discovery, visit->context);
}

static void log_gap(void *arg, const char *text)
{
	visit_log(arg, SEVERITY_OKAY, "%s", text);
}

void discovery_run(struct reader *reader, struct visit *visit)
{
	struct discovery *discovery = container_of(reader, struct discovery, reader);
	bool was_exclusive = discovery->netns_exclusive;
	struct device_list previous = discovery->list;
	int status;

	discovery->overflowed = false;
	status = list_devices(discovery, visit);
	if (status == 0)
		device_list_identify(&discovery->scratch, &previous, visit);
	discovery->succeeded = status == 0;
	discovery->changed = status == 0 && device_lists_differ(&discovery->scratch, &previous);
	if (status) {
		fault_raise(&discovery->fault, visit, "cannot list the RDMA devices: %s",
			    errno_text(status));
		return;
	}
	fault_clear(&discovery->fault, visit, "listing the RDMA devices");
	discovery->list = discovery->scratch;
	discovery->scratch = previous;
	if (discovery->list.count == 0) {
		netlink_socket_rest(reader->netlink);
		netlink_socket_rest(discovery->device_netlink);
	}

	if (discovery->changed && !visit->context->is_live)
		saved_tree_review(visit->context->options->sysfs_root, log_gap, visit);
	if (discovery->overflowed && !discovery->overflow_logged)
		visit_log(
			visit, SEVERITY_WARNING,
			"some devices are left out: the limits are %d devices and %d characters in a name",
			MAX_DEVICES, DEVICE_NAME_SIZE - 1);
	discovery->overflow_logged = discovery->overflowed;
	if (discovery->netns_exclusive && !was_exclusive)
		visit_log(
			visit, SEVERITY_OKAY,
			"RDMA is in exclusive network namespace mode: devices of other namespaces cannot be seen from here");
}

void discovery_release(struct discovery *discovery)
{
	reading_release(&discovery->reader.reading);
	netlink_socket_free(discovery->device_netlink);
	netlink_socket_free(discovery->reader.netlink);
	free(discovery->list.devices);
	free(discovery->scratch.devices);
}
