/* SPDX-License-Identifier: MIT */
#include "interfaces.h"

#include <string.h>

#define LOWER_PREFIX "lower_"
/* The kernel's own limit on stacking interfaces. */
#define MAX_DEPTH 8
#define WORD_SIZE 32

struct sysfs_dir interface_dir(const char *root, const char *name, char path[INTERFACE_PATH_SIZE])
{
	text_format(path, INTERFACE_PATH_SIZE, "class/net/%s", name);
	return sysfs_dir_under(root, path);
}

bool interface_state_is_up(const char *operstate)
{
	return strcmp(operstate, "up") == 0 || strcmp(operstate, "unknown") == 0;
}

bool interface_is_up(const struct sysfs_dir *dir)
{
	char operstate[WORD_SIZE];

	return sysfs_read_text(dir, "operstate", operstate, sizeof(operstate)) ||
	       interface_state_is_up(operstate);
}

static int add_lower(void *arg, const char *entry, uint64_t inode)
{
	struct bond *bond = arg;

	(void)inode;
	if (strncmp(entry, LOWER_PREFIX, strlen(LOWER_PREFIX)) == 0 &&
	    bond->member_count < MAX_BOND_MEMBERS &&
	    text_copy(bond->members[bond->member_count], NETDEV_NAME_SIZE,
		      entry + strlen(LOWER_PREFIX)))
		bond->member_count++;
	return 0;
}

/* Lists the interfaces below @name whether or not that is a bond, which it returns. */
static bool read_bond(const char *root, const char *name, struct bond *bond)
{
	char path[INTERFACE_PATH_SIZE], mode[WORD_SIZE] = "";
	struct sysfs_dir dir = interface_dir(root, name, path);

	*bond = (struct bond){ 0 };
	sysfs_list(&dir, add_lower, bond);
	if (!sysfs_exists(&dir, "bonding"))
		return false;
	text_copy(bond->name, sizeof(bond->name), name);
	sysfs_read_text(&dir, "bonding/mode", mode, sizeof(mode));
	bond->has_spares = strcmp(mode, "active-backup 1") == 0;
	return true;
}

bool bond_find_above(const char *root, const char *name, struct bond *bond)
{
	char path[INTERFACE_PATH_SIZE], master[NETDEV_NAME_SIZE];
	struct sysfs_dir dir = interface_dir(root, name, path);

	if (sysfs_read_link(&dir, "master", master, sizeof(master)) == 0 &&
	    read_bond(root, master, bond))
		return true;
	*bond = (struct bond){ 0 };
	return false;
}

/* Stops at a bond, and returns whether it did. */
static bool descend(const char *root, char name[NETDEV_NAME_SIZE], struct bond *bond)
{
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		if (read_bond(root, name, bond))
			return true;
		if (bond->member_count != 1)
			break;
		text_copy(name, NETDEV_NAME_SIZE, bond->members[0]);
	}
	*bond = (struct bond){ 0 };
	return false;
}

bool bond_find_below(const char *root, const char *name, struct bond *bond)
{
	char lower[NETDEV_NAME_SIZE];

	text_copy(lower, sizeof(lower), name);
	return descend(root, lower, bond);
}

void interface_descend(const char *root, char name[NETDEV_NAME_SIZE])
{
	struct bond bond;

	descend(root, name, &bond);
}

bool bond_has_one_device(const char *root, const struct bond *bond)
{
	char common_driver[DEVICE_NAME_SIZE] = "";
	uint64_t common_devices = 0;

	for (size_t i = 0; i < bond->member_count; i++) {
		char path[INTERFACE_PATH_SIZE], driver[DEVICE_NAME_SIZE];
		struct sysfs_dir dir = interface_dir(root, bond->members[i], path);
		uint64_t devices = sysfs_inode(&dir, "device/infiniband");

		if (devices && common_devices && devices != common_devices)
			return false;
		if (devices)
			common_devices = devices;
		if (sysfs_read_link(&dir, "device/driver", driver, sizeof(driver)))
			continue;
		if (common_driver[0] && strcmp(common_driver, driver) != 0)
			return false;
		text_copy(common_driver, sizeof(common_driver), driver);
	}
	return true;
}

/* A saved tree may lack the file, and that is no evidence of a fault. */
static bool says_otherwise(const struct sysfs_dir *dir, const char *file, const char *good)
{
	char word[WORD_SIZE];

	return sysfs_read_text(dir, file, word, sizeof(word)) == 0 && strcmp(word, good) != 0;
}

bool bond_member_works(const char *root, const struct bond *bond, size_t member)
{
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = interface_dir(root, bond->members[member], path);

	/* Without link monitoring, the bond's own view of a member is always "up". */
	if (!interface_is_up(&dir))
		return false;
	/* With LACP, a member that is cabled to the wrong switch has a link but is a backup. */
	return !says_otherwise(&dir, "bonding_slave/mii_status", "up") &&
	       (bond->has_spares || !says_otherwise(&dir, "bonding_slave/state", "active"));
}
