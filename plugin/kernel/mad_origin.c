/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <infiniband/umad.h>
#include <string.h>

#include "mad_engine.h"
#include "mad_port.h"

#define FULL_DEFAULT_PKEY 0xffff
#define LIMITED_DEFAULT_PKEY 0x7fff

static uint16_t default_key_index(const umad_port_t *port)
{
	uint16_t limited = 0;

	for (uint16_t index = 0; index < port->pkeys_size && index < UINT16_MAX; index++) {
		if (port->pkeys[index] == FULL_DEFAULT_PKEY)
			return index;
		if (port->pkeys[index] == LIMITED_DEFAULT_PKEY)
			limited = index;
	}
	return limited;
}

int mad_origin_find(struct mad_origin *origin, const char *device, unsigned int port)
{
	umad_port_t found = { 0 };
	bool is_infiniband;

	if (device && strlen(device) >= UMAD_CA_NAME_LEN)
		return -ENAMETOOLONG;
	if (umad_get_port(device, (int)port, &found) < 0)
		return -ENODEV;
	text_copy(origin->device, sizeof(origin->device), found.ca_name);
	origin->port = (unsigned int)found.portnum;
	origin->pkey_index = default_key_index(&found);
	is_infiniband =
		strcmp(found.link_layer, "InfiniBand") == 0 || strcmp(found.link_layer, "IB") == 0;
	umad_release_port(&found);
	if (!is_infiniband)
		return -EMEDIUMTYPE;
	return mad_port_has_module() ? 0 : -ENOPKG;
}
