/* SPDX-License-Identifier: MIT */
#include "snapshot_module.h"

#include <errno.h>

#include "device_facts.h"
#include "interfaces.h"
#include "snapshot_interfaces.h"

int snapshot_ask_module(const struct snapshot_source *source, const char *real,
			char bytes[MAX_SAVED_FILE_SIZE])
{
	char path[INTERFACE_PATH_SIZE], driver[DEVICE_NAME_SIZE];
	struct interface_id interface;
	int status = snapshot_find_interface(source, real, &interface);
	struct sysfs_dir dir = interface_dir(source->root, interface.name, path);
	struct ethtool *ethtool;

	if (status)
		return status;
	device_read_driver(&dir, driver);
	ethtool = ethtool_new();
	if (!ethtool)
		return -ENOMEM;
	status = optics_save_module(ethtool, &interface, driver, bytes, MAX_SAVED_FILE_SIZE);
	ethtool_free(ethtool);
	return status;
}
