/* SPDX-License-Identifier: MIT */
/* RDMA netlink: batched requests and dumps, with replies parsed in place. */
#pragma once

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

#include "bounds.h"
#include "util.h"

/* One socket and its buffers, for one thread at a time. */
struct nldev;

/* The socket opens on first use, and never if that would load a module. */
struct nldev *nldev_new(void);
void nldev_free(struct nldev *nldev);

struct nldev_attribute {
	uint16_t type;
	uint32_t value;
};

struct nldev_request {
	enum rdma_nldev_command command;
	/* Ends at the first of type 0. */
	struct nldev_attribute attributes[4];
};

/* Gets a negative errno, or a reply that is valid until it returns. It must not make requests. */
typedef void (*nldev_reply_fn)(void *arg, int error, struct nlmsghdr *reply);

/* @on_reply is called exactly once, by the next nldev_flush() at the latest. */
void nldev_queue(struct nldev *nldev, const struct nldev_request *request, nldev_reply_fn on_reply,
		 void *arg);
void nldev_flush(struct nldev *nldev);

/*
 * Calls @on_message for each message of a dump; an error from it ends the dump and is returned.
 * -E2BIG after MAX_DUMP_MESSAGES.
 */
int nldev_dump(struct nldev *nldev, const struct nldev_request *request,
	       int (*on_message)(void *arg, struct nlmsghdr *message), void *arg);

/* Switches on exactly these optional counters of a port, and all others off. */
int nldev_set_optional_counters(struct nldev *nldev, uint32_t device, uint32_t port,
				const uint32_t *indexes, size_t count);

/* The parsers below trust nothing, and return -EBADMSG for what makes no sense. */

/* Each is false or NULL if @attribute is NULL, or is not of that form. */
bool nldev_get_u8(const struct nlattr *attribute, uint8_t *value);
bool nldev_get_u32(const struct nlattr *attribute, uint32_t *value);
bool nldev_get_u64(const struct nlattr *attribute, uint64_t *value);
const char *nldev_get_string(const struct nlattr *attribute);

struct nldev_device {
	uint32_t index;
	/* 0 for a switch, whose only port is 0. */
	uint32_t last_port;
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
	char netdev[NETDEV_NAME_SIZE];
};

int nldev_parse_port(struct nlmsghdr *message, struct nldev_port *port);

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
