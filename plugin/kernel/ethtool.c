/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ethtool_request.h"

/* From linux/ethtool_netlink.h, which older systems do not have. */
#define COMMAND_GET_LINK_MODES 4
#define FLAG_COMPACT_BITSETS 1
enum {
	HEADER_INDEX = 1,
	HEADER_NAME = 2,
	HEADER_FLAGS = 3,
};
enum {
	LINK_MODES_SPEED = 5,
	LINK_MODES_LANES = 9,
};

#define BITS_PER_MEGABIT UINT64_C(1000000)

struct ethtool *ethtool_new(void)
{
	struct ethtool *ethtool = allocate(sizeof(*ethtool));

	if (!ethtool)
		return NULL;
	ethtool->ioctl_fd = -1;
	ethtool->route = netlink_socket_new(NETLINK_ROUTE, NULL);
	if (ethtool->route && generic_family_init(&ethtool->family, "ethtool") == 0)
		return ethtool;
	ethtool_free(ethtool);
	return NULL;
}

static void close_ioctl(struct ethtool *ethtool)
{
	if (ethtool->ioctl_fd >= 0)
		close(ethtool->ioctl_fd);
	ethtool->ioctl_fd = -1;
}

void ethtool_rest(struct ethtool *ethtool)
{
	close_ioctl(ethtool);
	netlink_socket_rest(ethtool->route);
	netlink_socket_rest(ethtool->family.socket);
}

void ethtool_free(struct ethtool *ethtool)
{
	if (!ethtool)
		return;
	close_ioctl(ethtool);
	guarded_buffer_release(&ethtool->names);
	guarded_buffer_release(&ethtool->values);
	netlink_socket_free(ethtool->route);
	netlink_socket_free(ethtool->family.socket);
	free(ethtool);
}

int ethtool_request_init(struct ethtool *ethtool, struct netlink_request *request, uint8_t command,
			 uint16_t header, const struct interface_id *interface, uint32_t flags)
{
	int status = generic_request_init(&ethtool->family, request, command);
	size_t nest;

	if (status)
		return status;
	nest = netlink_nest_begin(request, header);
	netlink_put_u32(request, HEADER_INDEX, interface->index);
	netlink_put(request, HEADER_NAME, interface->name, strlen(interface->name) + 1);
	netlink_put_u32(request, HEADER_FLAGS, FLAG_COMPACT_BITSETS | flags);
	netlink_nest_end(request, nest);
	return 0;
}

bool ethtool_cannot_tell(int error)
{
	return error == -EOPNOTSUPP || error == -EPROTONOSUPPORT || error == -EAFNOSUPPORT ||
	       error == -EPERM || error == -EACCES;
}

struct link_speed link_speed_of(uint64_t megabits)
{
	/* Unknown is -1, which some drivers cut to 16 bits. */
	bool is_known = megabits <= INT32_MAX && megabits != UINT16_MAX;

	return (struct link_speed){ is_known ? megabits * BITS_PER_MEGABIT : 0, 0 };
}

int ethtool_parse_speed(struct nlmsghdr *message, struct link_speed *speed)
{
	uint32_t megabits;

	*speed = (struct link_speed){ 0 };
	if (!netlink_get_u32(generic_find(message, LINK_MODES_SPEED), &megabits))
		return -EBADMSG;
	*speed = link_speed_of(megabits);
	netlink_get_u32(generic_find(message, LINK_MODES_LANES), &speed->lanes);
	return 0;
}

static int on_speed(void *speed, struct nlmsghdr *message)
{
	return ethtool_parse_speed(message, speed);
}

int ethtool_get_speed(struct ethtool *ethtool, const char *name, uint32_t index,
		      struct link_speed *speed)
{
	struct interface_id interface = { .index = index };
	struct netlink_request request;
	int status;

	text_copy(interface.name, sizeof(interface.name), name);
	status = ethtool_request_init(ethtool, &request, COMMAND_GET_LINK_MODES,
				      ETHTOOL_USUAL_HEADER, &interface, 0);
	return status ? status : netlink_ask(ethtool->family.socket, &request, on_speed, speed);
}

bool speed_is_not_to_be_had(int error)
{
	return error == -ENOENT || error == -ENODEV || ethtool_cannot_tell(error);
}
