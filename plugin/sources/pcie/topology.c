/* SPDX-License-Identifier: MIT */
/* Where a device sits on the bus, and which of those that share a part reports its errors. */
#include "sources.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "device_facts.h"
#include "interfaces.h"

/* A function is two steps below the top of its switch. */
#define SWITCH_DEPTH 2

static void read_chain(struct topology *topology, const struct visit *visit)
{
	struct sysfs_dir top = visit_device_dir(visit, "");
	struct pci_function next = { .path = "device" };

	topology->depth = 0;
	while (topology->depth < MAX_PCI_DEPTH && pci_read_address(&top, next.path, next.address)) {
		struct pci_function *function = &topology->chain[topology->depth];
		struct sysfs_dir dir = function_dir(visit, function);

		*function = next;
		/* A saved link may have a name and lead nowhere. */
		if (!sysfs_exists(&dir, ""))
			break;
		topology->depth++;
		text_format(next.path, sizeof(next.path), "%s/..", function->path);
	}
}

static uint64_t vendor_of(const struct visit *visit, const struct pci_function *function)
{
	struct sysfs_dir dir = function_dir(visit, function);

	return pci_read_vendor(&dir);
}

/*
 * BlueField and some ConnectX have a switch on the chip. The link from that to the function is no
 * wire, and what it says of itself tells nothing of the slot. Only its maker gives it away.
 */
static bool has_own_switch(const struct topology *topology, const struct visit *visit)
{
	uint64_t vendor =
		topology->depth > SWITCH_DEPTH + 1 ? vendor_of(visit, &topology->chain[0]) : 0;

	return vendor && vendor == vendor_of(visit, &topology->chain[SWITCH_DEPTH]);
}

static bool find_bond(const struct visit *visit, struct bond *bond)
{
	const char *root = visit->context->options->sysfs_root;
	const struct port *port = &visit->device->ports[visit->device->port_count - 1];
	struct sysfs_dir top = visit_device_dir(visit, "");
	char name[NETDEV_NAME_SIZE];

	if (port->status.link_layer == LINK_INFINIBAND)
		return false;
	text_copy(name, sizeof(name), port->subject.netdev);
	if (!name[0])
		device_find_interface(&top, root, port->number, name);
	return name[0] &&
	       (bond_find_above(root, name, bond) || bond_find_below(root, name, bond)) &&
	       bond_has_one_device(root, bond);
}

static bool has_function(const struct topology *topology, const char *address)
{
	for (size_t i = 0; i < topology->function_count; i++)
		if (strcmp(topology->functions[i].address, address) == 0)
			return true;
	return false;
}

/* An adapter that merges its ports into a bond keeps one device, on its first function. */
static void add_bonded_functions(struct topology *topology, const struct visit *visit)
{
	struct bond bond;

	if (topology->depth < 2 || !find_bond(visit, &bond))
		return;
	for (size_t i = 0; i < bond.member_count && topology->function_count < MAX_PHYSICAL_PORTS;
	     i++) {
		char path[INTERFACE_PATH_SIZE];
		struct sysfs_dir member =
			interface_dir(visit->context->options->sysfs_root, bond.members[i], path);
		struct pci_function *function = &topology->functions[topology->function_count];
		struct sysfs_dir dir = function_dir(visit, function);

		if (!pci_read_address(&member, "device", function->address) ||
		    has_function(topology, function->address))
			continue;
		text_format(function->path, sizeof(function->path), "device/../%s",
			    function->address);
		text_copy(topology->members[topology->function_count], NETDEV_NAME_SIZE,
			  bond.members[i]);
		topology->function_count +=
			sysfs_exists(&dir, "") && !sysfs_exists(&dir, "infiniband");
	}
}

bool topology_read(struct topology *topology, const struct visit *visit)
{
	read_chain(topology, visit);
	if (topology->depth == 0)
		return false;
	topology->edge = has_own_switch(topology, visit) ? SWITCH_DEPTH : 0;
	topology->functions[0] = topology->chain[0];
	topology->function_count = 1;
	add_bonded_functions(topology, visit);
	return true;
}

/* For a selected device that comes before the visited one. */
struct search {
	const struct visit *visit;
	/* Of the directory that is being listed, and how many bridges lie below that. */
	char path[PATH_MAX];
	size_t bridges;
	/* Only what has a lower name, or else a lower address, counts. */
	const char *name;
	const struct pci_function *function;
};

static int consider_device(void *arg, const char *name, uint64_t inode)
{
	const struct search *search = arg;

	(void)inode;
	return (!search->name || strverscmp(name, search->name) < 0) &&
	       visit_selects_device(search->visit, name);
}

static bool is_all_clear(int status)
{
	return status == 0 || status == -ENOENT;
}

bool topology_is_first_on_function(const struct visit *visit)
{
	struct sysfs_dir devices = visit_device_dir(visit, "device/infiniband");
	struct search search = { .visit = visit, .name = visit->device->name.kernel };

	return is_all_clear(sysfs_list(&devices, consider_device, &search));
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends with the adapter's own bridges. */
static int consider_function(void *arg, const char *address, uint64_t inode)
{
	const struct search *above = arg;
	struct search search = *above;
	struct sysfs_dir dir = visit_device_dir(search.visit, search.path);
	int status;

	(void)inode;
	/* Buses are numbered from the top down, and virtual functions come after their own. */
	if (strcmp(address, search.function->address) >= 0 || !pci_is_address(address))
		return 0;
	text_format(search.path, sizeof(search.path), "%s/%s", above->path, address);
	if (search.bridges) {
		search.bridges--;
		return sysfs_list(&dir, consider_function, &search);
	}
	/* Another maker's card below the adapter's switch has a link of its own. */
	if (sysfs_exists(&dir, "physfn") ||
	    pci_read_vendor(&dir) != vendor_of(search.visit, search.function))
		return 0;
	text_format(search.path, sizeof(search.path), "%s/%s/infiniband", above->path, address);
	status = sysfs_list(&dir, consider_device, &search);
	return is_all_clear(status) ? 0 : status;
}

bool topology_is_first_on_link(const struct topology *topology, const struct visit *visit)
{
	struct search search = { visit, .bridges = topology->edge, .function = topology->chain };
	struct sysfs_dir bridge = visit_device_dir(visit, search.path);

	if (topology->edge == 0 && text_ends_with(search.function->address, ":00.0"))
		return true;
	text_copy(search.path, sizeof(search.path), topology->chain[topology->edge + 1].path);
	return sysfs_list(&bridge, consider_function, &search) == 0;
}
