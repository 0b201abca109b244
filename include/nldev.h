/* SPDX-License-Identifier: MIT */
/* RDMA's netlink family: its requests, and parsers for its replies. */
#pragma once

#include "bounds.h"
#include "kernel_names.h"
#include "netlink.h"

/* It never connects if that would load ib_core. */
struct netlink_socket *nldev_socket_new(void);

struct nldev_attribute {
	uint16_t type;
	uint32_t value;
};

struct nldev_request {
	enum rdma_nldev_command command;
	/* Ends at the first of type 0. */
	struct nldev_attribute attributes[4];
};

/* As netlink_queue() and netlink_dump(). */
void nldev_queue(struct netlink_batch *batch, const struct nldev_request *request,
		 netlink_reply_fn on_reply, void *arg);
int nldev_dump(struct netlink_batch *batch, const struct nldev_request *request,
	       int (*on_message)(void *arg, struct nlmsghdr *message), void *arg);

/* Switches on exactly these optional counters of a port, and all others off. */
int nldev_set_optional_counters(struct netlink_batch *batch, uint32_t device, uint32_t port,
				const uint32_t *indexes, size_t count);

/* The parsers below trust nothing, and return -EBADMSG for what makes no sense. */

struct nldev_device {
	uint32_t index;
	/* 0 for a switch, whose only port is 0. */
	uint32_t last_port;
	/* It shows parts of another device, which is its parent. */
	bool is_sub_device;
	char name[DEVICE_NAME_SIZE];
};

int nldev_parse_device(struct nlmsghdr *message, struct nldev_device *device);

struct nldev_port {
	uint8_t state;
	uint8_t phys_state;
	/* The next four are given for InfiniBand only. */
	bool has_lid;
	uint8_t lmc;
	uint32_t lid;
	uint32_t sm_lid;
	uint32_t cap_mask;
	/* Only an interface of our own network namespace is named. */
	char netdev[NETDEV_NAME_SIZE];
	uint32_t netdev_index;
};

int nldev_parse_port(struct nlmsghdr *message, struct nldev_port *port);

/* Asks for one port, and flushes @batch. */
int nldev_get_port(struct netlink_batch *batch, uint32_t device, uint32_t number,
		   struct nldev_port *port);

typedef void (*nldev_value_fn)(void *arg, const char *name, uint64_t value);

/* @table is a STAT_HWCOUNTERS nest, of a port or of a counter set. */
int nldev_parse_counter_table(const struct nlattr *table, nldev_value_fn on_value, void *arg);
int nldev_parse_counters(struct nlmsghdr *message, nldev_value_fn on_value, void *arg);
int nldev_parse_resources(struct nlmsghdr *message, nldev_value_fn on_value, void *arg);

/* Gives the optional counters of a STAT_GET_STATUS reply. */
int nldev_parse_optional_counters(struct nlmsghdr *message,
				  void (*on_counter)(void *arg, const char *name, uint32_t index,
						     bool enabled),
				  void *arg);

/* Whether a SYS_GET reply says that each device belongs to one network namespace. */
int nldev_parse_netns_mode(struct nlmsghdr *message, bool *exclusive);
