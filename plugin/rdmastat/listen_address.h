/* SPDX-License-Identifier: MIT */
/* The ADDRESS:PORT of --listen, and its socket. */
#pragma once

#include "base.h"

struct listen_address {
	/* Without the brackets of an IPv6 address. Empty without --listen. */
	char host[256];
	char port[6];
};

/* An address with its port, as a URL has them. */
struct address_text {
	char text[sizeof(struct listen_address) + 3];
};

/* It looks no name up. */
int listen_address_parse(struct listen_address *address, const char *text, struct error *error);
/* Returns a listening socket for the caller to close, and tells what it is @bound to. */
int listen_address_open(const struct listen_address *address, struct address_text *bound,
			struct error *error);
