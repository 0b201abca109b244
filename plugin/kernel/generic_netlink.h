/* SPDX-License-Identifier: MIT */
/* One family of generic netlink, for one thread. */
#pragma once

#include "netlink.h"

#define GENERIC_HEADER_SIZE 4

struct generic_family {
	const char *name;
	struct netlink_socket *socket;
	/* Ours are built into the kernel or missing, so one search settles it. */
	bool was_sought;
	uint16_t id;
};

/* The caller frees @family->socket. */
int generic_family_init(struct generic_family *family, const char *name);

/* Begins a request in the family's first version. -EPROTONOSUPPORT if the kernel lacks it. */
int generic_request_init(struct generic_family *family, struct netlink_request *request,
			 uint8_t command);

/* NULL if there is none; the second takes NULL for @nest too. */
struct nlattr *generic_find(struct nlmsghdr *message, int type);
struct nlattr *netlink_find_nested(const struct nlattr *nest, int type);

typedef int (*netlink_parse_fn)(void *arg, struct nlmsghdr *reply);
/* Sends one request of any family, and returns its error or what @parse makes of the reply. */
int netlink_ask(struct netlink_socket *socket, const struct netlink_request *request,
		netlink_parse_fn parse, void *arg);
