/* SPDX-License-Identifier: MIT */
#include "devlink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "generic_netlink.h"
#include "sysfs.h"

/* From linux/devlink.h, which on older systems ends before these. */
#define COMMAND_GET_REPORTER 52
#define REPORTER_HEALTHY 0
enum {
	ATTRIBUTE_DEVICE_NAME = 2,
	ATTRIBUTE_PORT_INDEX = 3,
	ATTRIBUTE_REPORTER = 114,
	ATTRIBUTE_REPORTER_NAME = 115,
	ATTRIBUTE_REPORTER_STATE = 116,
	ATTRIBUTE_REPORTER_ERRORS = 117,
};

struct devlink {
	struct generic_family family;
};

struct devlink *devlink_new(void)
{
	struct devlink *devlink = allocate(sizeof(*devlink));

	if (devlink && generic_family_init(&devlink->family, "devlink") == 0)
		return devlink;
	free(devlink);
	return NULL;
}

void devlink_rest(struct devlink *devlink)
{
	netlink_socket_rest(devlink->family.socket);
}

void devlink_free(struct devlink *devlink)
{
	if (devlink)
		netlink_socket_free(devlink->family.socket);
	free(devlink);
}

int devlink_parse_reporter(struct nlmsghdr *message, struct health_reporter *reporter)
{
	const struct nlattr *nest = generic_find(message, ATTRIBUTE_REPORTER);
	uint8_t state;

	*reporter = (struct health_reporter){
		.device = netlink_get_string(generic_find(message, ATTRIBUTE_DEVICE_NAME)),
		.name = netlink_get_string(netlink_find_nested(nest, ATTRIBUTE_REPORTER_NAME)),
	};
	if (!reporter->device || !reporter->name ||
	    !netlink_get_u8(netlink_find_nested(nest, ATTRIBUTE_REPORTER_STATE), &state) ||
	    !netlink_get_u64(netlink_find_nested(nest, ATTRIBUTE_REPORTER_ERRORS),
			     &reporter->errors))
		return -EBADMSG;
	reporter->is_in_error = state != REPORTER_HEALTHY;
	reporter->is_of_port = generic_find(message, ATTRIBUTE_PORT_INDEX);
	return 0;
}

bool health_reporter_is_of(const struct health_reporter *reporter, const char *root,
			   const char *function)
{
	char path[sizeof("bus/pci/devices/") + DEVICE_NAME_SIZE];
	struct sysfs_dir dir = sysfs_dir_under(root, path);

	if (strcmp(reporter->device, function) == 0)
		return true;
	/* Since Linux 6.3, mlx5 has its port's reporters on an auxiliary device of the function. */
	return reporter->is_of_port && !strchr(reporter->device, ':') &&
	       text_format(path, sizeof(path), "bus/pci/devices/%s", function) &&
	       sysfs_exists(&dir, reporter->device);
}

struct reporter_visitor {
	health_reporter_fn visit;
	void *arg;
};

static int on_reporter(void *arg, struct nlmsghdr *message)
{
	const struct reporter_visitor *visitor = arg;
	struct health_reporter reporter;
	int status = devlink_parse_reporter(message, &reporter);

	if (status == 0)
		visitor->visit(visitor->arg, &reporter);
	return status;
}

int devlink_list_reporters(struct devlink *devlink, health_reporter_fn visit, void *arg)
{
	struct netlink_request request;
	struct netlink_batch batch;
	int status = generic_request_init(&devlink->family, &request, COMMAND_GET_REPORTER);

	if (status)
		return status;
	netlink_batch_init(&batch, devlink->family.socket);
	return netlink_dump(&batch, &request, false, on_reporter,
			    &(struct reporter_visitor){ visit, arg });
}
