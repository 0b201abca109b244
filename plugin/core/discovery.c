/* SPDX-License-Identifier: MIT */
#include "discovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "nldev.h"

/* A saved tree has no ids, so there the name decides. */
#define NO_ID UINT64_MAX

bool listed_same_device(const struct listed_device *a, const struct listed_device *b)
{
	return a->id == b->id && a->has_index == b->has_index &&
	       (a->id != NO_ID || strcmp(a->name, b->name) == 0);
}

static int add_device(struct discovery *discovery, struct listed_device device, const char *name)
{
	struct listing *listing = &discovery->scratch;
	struct listed_device *devices;

	if (listing->count == MAX_DEVICES || !text_copy(device.name, sizeof(device.name), name)) {
		discovery->overflowed = true;
		return 0;
	}
	devices = array_reserve(listing->devices, &listing->capacity, listing->count + 1,
				sizeof(*devices));
	if (!devices)
		return -ENOMEM;
	listing->devices = devices;
	devices[listing->count++] = device;
	return 0;
}

static int add_from_netlink(void *arg, struct nlmsghdr *message)
{
	struct nldev_device device;
	int status = nldev_parse_device(message, &device);

	if (status)
		return status;
	return add_device(arg, (struct listed_device){ device.index, true, device.last_port, "" },
			  device.name);
}

static bool listings_differ(const struct listing *a, const struct listing *b)
{
	return a->count != b->count ||
	       (a->count && memcmp(a->devices, b->devices, a->count * sizeof(*a->devices)) != 0);
}

bool listing_has(const struct listing *listing, const struct listed_device *device)
{
	for (size_t i = 0; i < listing->count; i++)
		if (listed_same_device(&listing->devices[i], device))
			return true;
	return false;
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

static int list_by_netlink(struct discovery *discovery, struct visit *visit)
{
	struct nldev *netlink = visit_netlink(visit);
	struct second_look look = { discovery, 0 };

	look.status = nldev_dump(netlink, &(struct nldev_request){ .command = RDMA_NLDEV_CMD_GET },
				 add_from_netlink, discovery);
	if (look.status ||
	    (discovery->succeeded && !listings_differ(&discovery->scratch, &discovery->listing)))
		return look.status;

	/* The kernel resumes a dump by position, so one device's removal can hide its neighbour. */
	for (size_t i = 0; i < discovery->listing.count; i++) {
		const struct listed_device *known = &discovery->listing.devices[i];
		struct nldev_request request = {
			RDMA_NLDEV_CMD_GET, { { RDMA_NLDEV_ATTR_DEV_INDEX, (uint32_t)known->id } }
		};

		if (known->has_index && !listing_has(&discovery->scratch, known))
			nldev_queue(netlink, &request, on_missing_device, &look);
	}
	nldev_queue(netlink, &(struct nldev_request){ .command = RDMA_NLDEV_CMD_SYS_GET },
		    on_netns_mode, discovery);
	nldev_flush(netlink);
	return look.status;
}

static int add_from_sysfs(void *arg, const char *name, uint64_t inode)
{
	return add_device(arg, (struct listed_device){ .id = inode }, name);
}

static int add_from_saved_tree(void *arg, const char *name, uint64_t inode)
{
	(void)inode;
	return add_from_sysfs(arg, name, NO_ID);
}

static int list_by_sysfs(struct discovery *discovery, const struct context *context)
{
	struct sysfs_dir dir = { context->options->sysfs_root, SYSFS_NO_PORT, "class/infiniband" };
	int status = sysfs_list(&dir, context->is_live ? add_from_sysfs : add_from_saved_tree,
				discovery);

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
	const struct listing *known = &discovery->listing;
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
	report_log(visit, SEVERITY_OKAY, "RDMA netlink is not available (%s); reading sysfs only",
		   errno_text(status));
	discovery->netlink_unusable = true;
	discovery->scratch.count = 0;
	return list_by_sysfs(discovery, visit->context);
}

void discovery_run(struct reader *reader, struct visit *visit)
{
	struct discovery *discovery = (struct discovery *)reader;
	bool was_exclusive = discovery->netns_exclusive;
	struct listing previous = discovery->listing;
	int status;

	discovery->overflowed = false;
	status = list_devices(discovery, visit);
	discovery->succeeded = status == 0;
	discovery->changed = status == 0 && listings_differ(&discovery->scratch, &previous);
	if (status) {
		fault_raise(&discovery->fault, visit, "cannot list the RDMA devices: %s",
			    errno_text(status));
		return;
	}
	fault_clear(&discovery->fault, visit, "listing the RDMA devices");
	discovery->listing = discovery->scratch;
	discovery->scratch = previous;
	lane_keep_sockets(visit->lane, discovery->listing.count > 0);

	if (discovery->overflowed && !discovery->overflow_logged)
		report_log(
			visit, SEVERITY_WARNING,
			"some devices are left out: the limits are %d devices and %d characters in a name",
			MAX_DEVICES, DEVICE_NAME_SIZE - 1);
	discovery->overflow_logged = discovery->overflowed;
	if (discovery->netns_exclusive && !was_exclusive)
		report_log(
			visit, SEVERITY_OKAY,
			"RDMA is in exclusive network namespace mode: devices of other namespaces cannot be seen from here");
}

void discovery_release(struct discovery *discovery)
{
	report_release(&discovery->reader.report);
	free(discovery->listing.devices);
	free(discovery->scratch.devices);
}
