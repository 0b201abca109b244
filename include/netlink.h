/* SPDX-License-Identifier: MIT */
/* Netlink's framing for any family: batched requests and dumps, with replies parsed in place. */
#pragma once

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/queue.h>

#include "base.h"

#define NETLINK_BATCH_REQUESTS 16
#define NETLINK_MAX_PAYLOAD 1024

/*
 * Any number of threads may send batches through one socket. The kernel works on a request in the
 * thread that sends it, so one that blocks there holds up no other, and costs no descriptor.
 */
struct netlink_socket;

/* It connects on first use, and only while the file @needs exists, unless that is NULL. */
struct netlink_socket *netlink_socket_new(int protocol, const char *needs);
/* Gives up the descriptor, which pins the family's module, unless a batch is under way. */
void netlink_socket_rest(struct netlink_socket *socket);
void netlink_socket_free(struct netlink_socket *socket);

struct netlink_request {
	uint16_t type;
	/* Beyond the capacity if something did not fit; the request then fails with -EMSGSIZE. */
	size_t size;
	_Alignas(struct nlattr) uint8_t payload[NETLINK_MAX_PAYLOAD];
};

/* @header is the family's own, such as a genlmsghdr, or NULL. */
void netlink_request_init(struct netlink_request *request, uint16_t type, const void *header,
			  size_t header_size);
void netlink_put(struct netlink_request *request, uint16_t type, const void *value, size_t size);
void netlink_put_u32(struct netlink_request *request, uint16_t type, uint32_t value);
/* The second takes what the first returned. */
size_t netlink_nest_begin(struct netlink_request *request, uint16_t type);
void netlink_nest_end(struct netlink_request *request, size_t nest);

/*
 * Gets a negative errno, or a reply that is valid until it returns. It must not make requests or
 * block. It may run in another thread that shares the socket, while the sender waits for it.
 */
typedef void (*netlink_reply_fn)(void *arg, int error, struct nlmsghdr *reply);

/* One thread's requests, which go out in one send. Only @count may be looked at. */
struct netlink_batch {
	struct netlink_socket *socket;
	LIST_ENTRY(netlink_batch) link;
	uint32_t first_sequence;
	unsigned int count;
	unsigned int unanswered;
	struct netlink_pending {
		netlink_reply_fn on_reply;
		void *arg;
		struct nlmsghdr *message;
	} pending[NETLINK_BATCH_REQUESTS];
	size_t size;
	_Alignas(struct nlmsghdr) uint8_t messages[2 * NETLINK_MAX_PAYLOAD];
};

void netlink_batch_init(struct netlink_batch *batch, struct netlink_socket *socket);

/*
 * @on_reply is called exactly once, by the next netlink_flush() at the latest. The request must
 * have one reply, and be harmless to repeat: it is sent again if the kernel drops that reply.
 */
void netlink_queue(struct netlink_batch *batch, const struct netlink_request *request,
		   netlink_reply_fn on_reply, void *arg);
void netlink_flush(struct netlink_batch *batch);

/*
 * Flushes @batch, whose socket no other thread may be using, and calls @on_message for each message
 * of a dump. An error from it ends the dump and is returned; so is -E2BIG after MAX_DUMP_MESSAGES.
 * Where the kernel sends @one_per_datagram, more of them are received in each call.
 */
int netlink_dump(struct netlink_batch *batch, const struct netlink_request *request,
		 bool one_per_datagram, int (*on_message)(void *arg, struct nlmsghdr *message),
		 void *arg);

/* Each is false or NULL if @attribute is NULL, or is not of that form. */
bool netlink_get_u8(const struct nlattr *attribute, uint8_t *value);
bool netlink_get_u16(const struct nlattr *attribute, uint16_t *value);
bool netlink_get_u32(const struct nlattr *attribute, uint32_t *value);
bool netlink_get_u64(const struct nlattr *attribute, uint64_t *value);
const char *netlink_get_string(const struct nlattr *attribute);
