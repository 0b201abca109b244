/* SPDX-License-Identifier: MIT */
#include "identity.h"

#include <limits.h>
#include <string.h>

#include "device_directory.h"
#include "device_facts.h"
#include "nldev.h"

#define MAX_TRIES 4

bool listed_same_device(const struct listed_device *a, const struct listed_device *b)
{
	return a->id == b->id && a->has_index == b->has_index &&
	       (a->id != NO_DEVICE_ID || strcmp(a->name, b->name) == 0);
}

const struct listed_device *device_list_find(const struct device_list *list,
					     const struct listed_device *device,
					     size_t likely_position)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct listed_device *other =
			&list->devices[(likely_position + i) % list->count];

		if (listed_same_device(other, device))
			return other;
	}
	return NULL;
}

bool device_lists_differ(const struct device_list *a, const struct device_list *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++) {
		const struct listed_device *left = &a->devices[i], *right = &b->devices[i];

		if (!listed_same_device(left, right) || strcmp(left->name, right->name) != 0 ||
		    strcmp(left->identity.chosen_name, right->identity.chosen_name) != 0)
			return true;
	}
	return a->count != b->count;
}

/* A name that goes missing is kept: it does for a moment when a bond fails over. */
static void read_chosen_name(struct identity *identity, const struct sysfs_dir *top,
			     const struct options *options)
{
	char name[DEVICE_NAME_SIZE] = "";

	if (options->device_naming == NAME_BY_PCI) {
		device_read_pci_address(top, name);
	} else if (options->device_naming == NAME_BY_GUID) {
		device_read_guid(top, name);
	} else if (options->device_naming == NAME_BY_NETDEV) {
		struct interface interface = device_read_interface(top, options->sysfs_root, 1);

		text_copy(name, sizeof(name), interface.name);
	}
	if (name[0])
		text_copy(identity->chosen_name, sizeof(identity->chosen_name), name);
}

/* Interfaces come, go and are renamed; a GUID can be given late; a saved tree's files are replaced.
 */
static bool may_change_name(const struct listed_device *device, const struct context *context)
{
	enum device_naming naming = context->options->device_naming;

	return naming == NAME_BY_NETDEV ||
	       (naming == NAME_BY_GUID && !device->identity.chosen_name[0]) ||
	       (naming != NAME_BY_KERNEL && !context->is_live);
}

static void refresh_chosen_name(struct listed_device *device, const struct visit *visit)
{
	const struct options *options = visit->context->options;
	struct device_directory directory;
	struct sysfs_dir top = device_directory_top(&directory);

	if (!may_change_name(device, visit->context))
		return;
	device_directory_init(&directory, visit, device->name, device->identity.inode, NULL);
	read_chosen_name(&device->identity, &top, options);
	device_directory_close(&directory);
	visit_heard(visit);
}

/* Unless DeviceName needs it, this opens nothing: the options may well leave the device out. */
static void read_identity(struct listed_device *device, const struct context *context)
{
	struct identity *identity = &device->identity;
	char path[PATH_MAX];
	struct sysfs_dir top = sysfs_dir_under(path, "");

	text_format(path, sizeof(path), "%s/" DEVICE_CLASS "/%s", context->options->sysfs_root,
		    device->name);
	*identity = (struct identity){ .inode = context->is_live ? sysfs_inode(&top, "") : 0 };
	device_read_parent(&top, identity->parent);
	read_chosen_name(identity, &top, context->options);
}

struct port_search {
	const struct options *options;
	struct device_name device;
};

static int stop_at_selected_port(void *arg, const char *name, uint64_t inode)
{
	const struct port_search *search = arg;
	uint64_t port;

	(void)inode;
	return sysfs_parse_number(name, &port) == 0 &&
	       options_select_port(search->options, &search->device, (unsigned int)port);
}

bool visit_selects_device(const struct visit *visit, const char *name)
{
	struct port_search search = { .options = visit->context->options };
	char path[PATH_MAX];
	struct sysfs_dir top = sysfs_dir_under(path, ""), ports = sysfs_dir_under(path, "ports");
	struct identity identity = { 0 };

	text_format(path, sizeof(path), "%s/" DEVICE_CLASS "/%s", search.options->sysfs_root, name);
	read_chosen_name(&identity, &top, search.options);
	text_copy(search.device.kernel, DEVICE_NAME_SIZE, name);
	text_copy(search.device.shown, DEVICE_NAME_SIZE,
		  identity.chosen_name[0] ? identity.chosen_name : name);
	return sysfs_list(&ports, stop_at_selected_port, &search) > 0 &&
	       !device_looks_like_sub_device(&top, name);
}

static void take_present_name(void *arg, int error, struct nlmsghdr *reply)
{
	struct nldev_device device;

	if (error == 0 && nldev_parse_device(reply, &device) == 0)
		text_copy(arg, DEVICE_NAME_SIZE, device.name);
}

struct name_search {
	uint64_t link_inode;
	char *name;
};

static int match_link(void *arg, const char *name, uint64_t inode)
{
	struct name_search *search = arg;

	return inode == search->link_inode && text_copy(search->name, DEVICE_NAME_SIZE, name);
}

/* "" if it has gone. */
static void find_present_name(const struct listed_device *device, struct visit *visit,
			      char name[DEVICE_NAME_SIZE])
{
	struct nldev_request request = { RDMA_NLDEV_CMD_GET,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, (uint32_t)device->id } } };
	struct sysfs_dir all = visit_root_dir(visit, DEVICE_CLASS);

	name[0] = '\0';
	if (device->has_index) {
		nldev_queue(visit->netlink, &request, take_present_name, name);
		netlink_flush(visit->netlink);
	} else if (device->id == NO_DEVICE_ID) {
		text_copy(name, DEVICE_NAME_SIZE, device->name);
	} else {
		sysfs_list(&all, match_link, &(struct name_search){ device->id, name });
	}
}

/* udev renames a device just as it appears. What was read under a name that it still has is its
 * own. */
static void identify(struct listed_device *device, struct visit *visit)
{
	char name[DEVICE_NAME_SIZE];

	for (int tries = 0; !device->is_identified && tries < MAX_TRIES; tries++) {
		read_identity(device, visit->context);
		find_present_name(device, visit, name);
		visit_heard(visit);
		if (!name[0])
			break;
		device->is_identified = strcmp(name, device->name) == 0;
		text_copy(device->name, sizeof(device->name), name);
	}
}

void device_list_identify(struct device_list *list, const struct device_list *before,
			  struct visit *visit)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct listed_device *device = &list->devices[i];
		const struct listed_device *known = device_list_find(before, device, i);

		if (known) {
			device->identity = known->identity;
			device->is_identified = true;
			refresh_chosen_name(device, visit);
		} else {
			identify(device, visit);
		}
		if (device->is_identified)
			list->devices[kept++] = *device;
	}
	list->count = kept;
}
