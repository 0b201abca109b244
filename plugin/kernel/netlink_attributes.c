/* SPDX-License-Identifier: MIT */
/* Writing and reading attributes. libnl's own would allocate each message, and trust each length.
 */
#include "netlink.h"

#include <string.h>

#define ALIGNED(size) (((size) + NLA_ALIGNTO - 1) / NLA_ALIGNTO * NLA_ALIGNTO)

static void append(struct netlink_request *request, const void *bytes, size_t size)
{
	size_t start = request->size;

	request->size += ALIGNED(size);
	if (size == 0 || request->size > sizeof(request->payload))
		return;
	memcpy(request->payload + start, bytes, size);
	memset(request->payload + start + size, 0, ALIGNED(size) - size);
}

void netlink_request_init(struct netlink_request *request, uint16_t type, const void *header,
			  size_t header_size)
{
	request->type = type;
	request->size = 0;
	append(request, header, header_size);
}

void netlink_put(struct netlink_request *request, uint16_t type, const void *value, size_t size)
{
	struct nlattr header = { (uint16_t)(sizeof(header) + size), type };

	append(request, &header, sizeof(header));
	append(request, value, size);
}

void netlink_put_u32(struct netlink_request *request, uint16_t type, uint32_t value)
{
	netlink_put(request, type, &value, sizeof(value));
}

size_t netlink_nest_begin(struct netlink_request *request, uint16_t type)
{
	size_t nest = request->size;

	netlink_put(request, type | NLA_F_NESTED, NULL, 0);
	return nest;
}

void netlink_nest_end(struct netlink_request *request, size_t nest)
{
	uint16_t length = (uint16_t)(request->size - nest);

	if (request->size <= sizeof(request->payload))
		memcpy(request->payload + nest + offsetof(struct nlattr, nla_len), &length,
		       sizeof(length));
}

static bool get_fixed(const struct nlattr *attribute, void *value, size_t size)
{
	if (!attribute || attribute->nla_len != sizeof(*attribute) + size)
		return false;
	memcpy(value, attribute + 1, size);
	return true;
}

bool netlink_get_u8(const struct nlattr *attribute, uint8_t *value)
{
	return get_fixed(attribute, value, sizeof(*value));
}

bool netlink_get_u16(const struct nlattr *attribute, uint16_t *value)
{
	return get_fixed(attribute, value, sizeof(*value));
}

bool netlink_get_u32(const struct nlattr *attribute, uint32_t *value)
{
	return get_fixed(attribute, value, sizeof(*value));
}

bool netlink_get_u64(const struct nlattr *attribute, uint64_t *value)
{
	return get_fixed(attribute, value, sizeof(*value));
}

const char *netlink_get_string(const struct nlattr *attribute)
{
	const char *bytes = (const char *)attribute;

	if (!attribute || attribute->nla_len <= sizeof(*attribute) ||
	    bytes[attribute->nla_len - 1] != '\0')
		return NULL;
	return bytes + sizeof(*attribute);
}
