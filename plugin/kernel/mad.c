/* SPDX-License-Identifier: MIT */
#include "mad.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad_sm.h>
#include <string.h>

#include "big_endian.h"
#include "bounds.h"

#define CLASS_VERSION 1
#define PERMISSIVE_LID 0xffff
#define KEY_SIZE 8
/* In the data of every PMA attribute that is about a port. */
#define PORT_SELECT 1

_Static_assert(sizeof(struct umad_smp) == MAD_SIZE, "both classes are laid out in an SMP");

static const struct {
	enum mad_class class;
	uint16_t id;
	bool is_about_port;
} attributes[MAD_ATTRIBUTE_COUNT] = {
	[SMP_NODE_DESCRIPTION] = { MAD_SMP, 0x10, false },
	[SMP_NODE_INFO] = { MAD_SMP, 0x11, false },
	[SMP_PORT_INFO] = { MAD_SMP, 0x15, true },
	[SMP_PORT_INFO_EXTENDED] = { MAD_SMP, 0x33, true },
	[PMA_CLASS_PORT_INFO] = { MAD_PMA, 0x01, false },
	[PMA_SAMPLES_CONTROL] = { MAD_PMA, 0x10, true },
	[PMA_COUNTERS] = { MAD_PMA, 0x12, true },
	[PMA_RCV_ERROR_DETAILS] = { MAD_PMA, 0x15, true },
	[PMA_XMIT_DISCARD_DETAILS] = { MAD_PMA, 0x16, true },
	[PMA_COUNTERS_EXTENDED] = { MAD_PMA, 0x1d, true },
	[PMA_EXTENDED_SPEEDS_COUNTERS] = { MAD_PMA, 0x1f, true },
};

enum mad_class mad_class_of(enum mad_attribute attribute)
{
	return attributes[attribute].class;
}

static uint8_t class_code_of(const struct mad_request *request)
{
	if (mad_class_of(request->attribute) == MAD_PMA)
		return UMAD_CLASS_PERF_MGMT;
	return request->lid ? UMAD_CLASS_SUBN_LID_ROUTED : UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

bool mad_route_extend(struct mad_route *route, uint8_t port)
{
	if (route->hops == MAD_MAX_HOPS)
		return false;
	route->ports[route->hops++] = port;
	return true;
}

void mad_encode(const struct mad_request *request, uint32_t transaction, uint8_t mad[MAD_SIZE])
{
	enum mad_class class = mad_class_of(request->attribute);
	uint8_t port = attributes[request->attribute].is_about_port ? request->port : 0;
	struct umad_smp packet = {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = class_code_of(request),
		.class_version = CLASS_VERSION,
		.method = UMAD_METHOD_GET,
		.tid = htobe64(transaction),
		.attr_id = htobe16(attributes[request->attribute].id),
	};

	if (class == MAD_SMP)
		packet.attr_mod = htobe32(port);
	else
		packet.data[PORT_SELECT] = port;
	if (packet.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
		packet.dr_slid = packet.dr_dlid = PERMISSIVE_LID;
		packet.hop_cnt = request->route.hops;
		memcpy(packet.initial_path + 1, request->route.ports, request->route.hops);
	}
	memcpy(mad, &packet, MAD_SIZE);
}

static struct umad_hdr header_of(const uint8_t mad[MAD_SIZE])
{
	struct umad_hdr header;

	memcpy(&header, mad, sizeof(header));
	return header;
}

uint32_t mad_transaction(const uint8_t mad[MAD_SIZE])
{
	return (uint32_t)be64toh(header_of(mad).tid);
}

void mad_wipe_keys(uint8_t mad[MAD_SIZE])
{
	struct umad_hdr header = header_of(mad);

	explicit_bzero(mad + offsetof(struct umad_smp, mkey), KEY_SIZE);
	if (header.mgmt_class != UMAD_CLASS_PERF_MGMT &&
	    be16toh(header.attr_id) == attributes[SMP_PORT_INFO].id)
		explicit_bzero(mad + offsetof(struct umad_smp, data), KEY_SIZE);
}

/* The data is a ClassPortInfo. One that gives only a GID cannot be followed. */
static int parse_redirection(const uint8_t *data, struct mad_redirection *redirection)
{
	*redirection = (struct mad_redirection){
		.sl = (uint8_t)get_bits(data, 200, 4),
		.lid = (uint16_t)get_bits(data, 224, 16),
		.qp = (uint32_t)get_bits(data, 264, 24),
		.qkey = (uint32_t)get_bits(data, 288, 32),
	};
	return redirection->lid && redirection->lid <= LAST_UNICAST_LID && redirection->qp
		       ? -EREMOTE
		       : -EREMOTEIO;
}

int mad_check_reply(const struct mad_request *request, const uint8_t mad[MAD_SIZE], size_t length,
		    struct mad_redirection *redirection)
{
	enum mad_class class = mad_class_of(request->attribute);
	struct umad_hdr header = header_of(mad);
	unsigned int status = be16toh(header.status);
	uint32_t port = class == MAD_SMP ? be32toh(header.attr_mod) : mad_data(mad)[PORT_SELECT];

	if (length != MAD_SIZE || header.mgmt_class != class_code_of(request) ||
	    header.method != UMAD_METHOD_GET_RESP)
		return -EBADMSG;
	if (class == MAD_SMP)
		status &= ~(unsigned int)UMAD_SMP_DIRECTION;
	if (class == MAD_PMA && status == UMAD_STATUS_REDIRECT)
		return parse_redirection(mad_data(mad), redirection);
	if (be16toh(header.attr_id) != attributes[request->attribute].id)
		return -EBADMSG;
	if (status)
		return status == UMAD_STATUS_BUSY ? -EBUSY : -EREMOTEIO;
	return attributes[request->attribute].is_about_port && port != request->port ? -EBADMSG : 0;
}
