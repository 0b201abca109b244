/* SPDX-License-Identifier: MIT */
#include "module_eeprom.h"

#include <errno.h>
#include <string.h>

#include "ethtool_request.h"

/* From linux/ethtool_netlink.h of Linux 5.13. */
#define COMMAND_GET_MODULE_EEPROM 31
enum {
	EEPROM_OFFSET = 2,
	EEPROM_LENGTH = 3,
	EEPROM_PAGE = 4,
	EEPROM_ADDRESS = 6,
	EEPROM_DATA = 7,
};

struct destination {
	uint8_t *bytes;
	int length;
};

static int on_data(void *arg, struct nlmsghdr *message)
{
	const struct nlattr *data = generic_find(message, EEPROM_DATA);
	const struct destination *destination = arg;

	if (!data || nla_len(data) > destination->length)
		return -EBADMSG;
	if (nla_len(data) < destination->length)
		return -ENODATA;
	memcpy(destination->bytes, nla_data(data), (size_t)destination->length);
	return 0;
}

int module_eeprom_read(struct ethtool *ethtool, const struct interface_id *interface,
		       struct eeprom_range range, uint8_t *bytes)
{
	struct destination destination = { .length = range.length };
	struct netlink_request request;
	int status = ethtool_request_init(ethtool, &request, COMMAND_GET_MODULE_EEPROM,
					  ETHTOOL_USUAL_HEADER, interface, 0);

	if (status)
		return status;
	destination.bytes = bytes;
	netlink_put_u32(&request, EEPROM_OFFSET, range.offset);
	netlink_put_u32(&request, EEPROM_LENGTH, range.length);
	netlink_put(&request, EEPROM_PAGE, &range.page, sizeof(range.page));
	netlink_put(&request, EEPROM_ADDRESS, &range.address, sizeof(range.address));
	return netlink_ask(ethtool->family.socket, &request, on_data, &destination);
}
