/* SPDX-License-Identifier: MIT */
#include "device_facts.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "interfaces.h"
#include "pci.h"

#define HEX "[0-9a-f]"
#define HEX4 HEX HEX HEX HEX
/* The first type of adapter that is used to manage NVSwitches, and the mark in its VPD. */
#define CONNECTX_7 4129
#define SWITCH_MANAGEMENT_MARK "SMDL=SW_MNG"
#define MAX_VPD_SIZE 4096

static void read_link(const struct sysfs_dir *device, const char *link, char name[DEVICE_NAME_SIZE])
{
	if (sysfs_read_link(device, link, name, DEVICE_NAME_SIZE))
		name[0] = '\0';
}

void device_read_parent(const struct sysfs_dir *device, char name[DEVICE_NAME_SIZE])
{
	read_link(device, "device", name);
}

void device_read_driver(const struct sysfs_dir *device, char driver[DEVICE_NAME_SIZE])
{
	read_link(device, "device/driver", driver);
}

void device_read_pci_address(const struct sysfs_dir *device, char address[DEVICE_NAME_SIZE])
{
	device_read_parent(device, address);
	if (!pci_is_address(address))
		address[0] = '\0';
}

void device_read_guid(const struct sysfs_dir *device, char guid[DEVICE_NAME_SIZE])
{
	char text[32];

	guid[0] = '\0';
	/* A virtual function has zeros until it is given one. */
	if (sysfs_read_text(device, "node_guid", text, sizeof(text)) == 0 &&
	    fnmatch(HEX4 ":" HEX4 ":" HEX4 ":" HEX4, text, 0) == 0 && text[strspn(text, "0:")])
		text_format(guid, DEVICE_NAME_SIZE, "0x%.4s%.4s%.4s%.4s", text, text + 5, text + 10,
			    text + 15);
}

int device_manages_nvswitch(const struct sysfs_dir *device)
{
	char type[32], vpd[MAX_VPD_SIZE];
	uint64_t number;
	int length;

	if (sysfs_read_text(device, "hca_type", type, sizeof(type)) == 0 &&
	    strncmp(type, "MT", 2) == 0 && sysfs_parse_number(type + 2, &number) == 0 &&
	    number < CONNECTX_7)
		return 0;
	length = sysfs_read_bytes(device, "device/vpd", vpd, sizeof(vpd));
	if (length < 0)
		return length;
	return memmem(vpd, (size_t)length, SWITCH_MANAGEMENT_MARK,
		      strlen(SWITCH_MANAGEMENT_MARK)) != NULL;
}

struct verbs_search {
	struct sysfs_dir nodes;
	const char *name;
	bool names_this;
	bool names_another;
};

static int consider_verbs_node(void *arg, const char *node, uint64_t inode)
{
	struct verbs_search *search = arg;
	char file[DEVICE_NAME_SIZE], owner[DEVICE_NAME_SIZE + 1];

	(void)inode;
	if (!text_format(file, sizeof(file), "%s/ibdev", node) ||
	    sysfs_read_text(&search->nodes, file, owner, sizeof(owner)) || !owner[0])
		return 0;
	if (strcmp(owner, search->name) == 0)
		search->names_this = true;
	else
		search->names_another = true;
	return 0;
}

/*
 * In sysfs a sub-device shares its parent's function and has no verbs node; and in a tree that was
 * saved without those, all that is left is its usual name.
 */
bool device_looks_like_sub_device(const struct sysfs_dir *device, const char *name)
{
	struct verbs_search search = { .nodes = *device, .name = name };

	search.nodes.name = "device/infiniband_verbs";
	sysfs_list(&search.nodes, consider_verbs_node, &search);
	return !search.names_this &&
	       (search.names_another || fnmatch("smi+([0-9])", name, FNM_EXTMATCH) == 0);
}

static struct sysfs_dir under_function(const struct sysfs_dir *device, const char *name,
				       char path[INTERFACE_PATH_SIZE])
{
	struct sysfs_dir dir = *device;

	text_format(path, INTERFACE_PATH_SIZE, "device/net/%s", name);
	dir.name = path;
	return dir;
}

struct search {
	const struct sysfs_dir *device;
	unsigned int port;
	char *name;
};

static int consider_interface(void *arg, const char *name, uint64_t inode)
{
	const struct search *search = arg;
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = under_function(search->device, name, path);
	uint64_t dev_port = 0, index, link;

	(void)inode;
	sysfs_read_number(&dir, "dev_port", &dev_port);
	if (dev_port + 1 != search->port || strlen(name) >= NETDEV_NAME_SIZE)
		return 0;
	/* An IPoIB partition's interface is linked to that of the port itself. */
	if (sysfs_read_number(&dir, "ifindex", &index) == 0 &&
	    sysfs_read_number(&dir, "iflink", &link) == 0 && link != index)
		return 0;
	if (search->name[0])
		return -EEXIST;
	text_copy(search->name, NETDEV_NAME_SIZE, name);
	return 0;
}

static bool read_name(const struct sysfs_dir *dir, const char *file, char name[NETDEV_NAME_SIZE])
{
	char text[2 * NETDEV_NAME_SIZE];

	return sysfs_read_text(dir, file, text, sizeof(text)) == 0 && text[0] &&
	       text_copy(name, NETDEV_NAME_SIZE, text);
}

/*
 * The function's own interfaces go first: IPoIB's are found in no other way, and a GID's interface
 * moves between devices when a bond fails over. Where there are none or several, a software device
 * names its parent, and any other has its first GID.
 */
static struct sysfs_dir find_interface(const struct sysfs_dir *device, const char *root,
				       unsigned int port, char name[NETDEV_NAME_SIZE],
				       char path[INTERFACE_PATH_SIZE])
{
	struct sysfs_dir gids = { device->base, (int)port, "gid_attrs/ndevs", device->anchor };
	struct sysfs_dir own = under_function(device, "", path);
	struct search search = { device, port, name };

	name[0] = '\0';
	if (port <= MAX_PHYSICAL_PORTS && sysfs_list(&own, consider_interface, &search) == 0 &&
	    name[0])
		return under_function(device, name, path);
	if (!read_name(device, "parent", name) && !read_name(&gids, "0", name))
		name[0] = '\0';
	return interface_dir(root, name, path);
}

static int refuse_any(void *arg, const char *name, uint64_t inode)
{
	(void)arg, (void)name, (void)inode;
	return -EEXIST;
}

void device_find_interface(const struct sysfs_dir *device, const char *root, unsigned int port,
			   char name[NETDEV_NAME_SIZE])
{
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir own = under_function(device, "", path);

	/* Its interfaces are in another namespace, where a GID's name means another than here. */
	if (sysfs_list(&own, refuse_any, NULL) == 0)
		name[0] = '\0';
	else
		find_interface(device, root, port, name, path);
}

struct interface device_read_interface(const struct sysfs_dir *device, const char *root,
				       unsigned int port)
{
	char path[INTERFACE_PATH_SIZE], bond[NETDEV_NAME_SIZE];
	struct interface interface = { "", 0 };
	struct sysfs_dir dir = find_interface(device, root, port, interface.name, path);

	if (!interface.name[0])
		return interface;
	if (sysfs_exists(&dir, "master/bonding") &&
	    sysfs_read_link(&dir, "master", bond, NETDEV_NAME_SIZE) == 0) {
		text_copy(interface.name, sizeof(interface.name), bond);
		sysfs_read_number(&dir, "master/mtu", &interface.mtu);
	} else {
		sysfs_read_number(&dir, "mtu", &interface.mtu);
	}
	return interface;
}
