/* SPDX-License-Identifier: MIT */
#include "nldev.h"

#include <errno.h>
#include <netlink/netlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A reply to a request is under 8 KiB on any machine; a dump fills what it is offered, to 32. */
#define BATCH_SIZE 16
#define REPLY_SIZE ((size_t)8192)
#define DUMP_DATAGRAM_SIZE ((size_t)32768)
/* The kernel drops replies that do not fit, and a whole batch is answered before we read. */
#define SOCKET_BUFFER_SIZE (2 * BATCH_SIZE * (int)REPLY_SIZE)

struct wire_attribute {
	struct nlattr header;
	uint32_t value;
};

#define MAX_ATTRIBUTES ARRAY_SIZE(((struct nldev_request *)NULL)->attributes)
#define MAX_REQUEST_SIZE (sizeof(struct nlmsghdr) + MAX_ATTRIBUTES * sizeof(struct wire_attribute))

struct pending {
	nldev_reply_fn on_reply;
	void *arg;
};

struct nldev {
	struct nl_sock *socket;
	uint32_t sequence;

	struct pending pending[BATCH_SIZE];
	unsigned int pending_count;
	size_t requests_size;
	_Alignas(struct nlmsghdr) uint8_t requests[BATCH_SIZE * MAX_REQUEST_SIZE];

	struct mmsghdr datagrams[BATCH_SIZE];
	struct iovec slots[BATCH_SIZE];
	struct sockaddr_nl senders[BATCH_SIZE];
	/* Last, and never cleared, so that only the pages that replies reach are resident. */
	_Alignas(uint64_t) uint8_t replies[BATCH_SIZE * REPLY_SIZE];
};

struct nldev *nldev_new(void)
{
	struct nldev *nldev = malloc(sizeof(*nldev));

	if (nldev)
		memset(nldev, 0, offsetof(struct nldev, replies));
	return nldev;
}

/* Also the cure for any exchange that went wrong: a new socket has nothing left over. */
static void disconnect(struct nldev *nldev)
{
	nl_socket_free(nldev->socket);
	nldev->socket = NULL;
}

void nldev_free(struct nldev *nldev)
{
	if (nldev)
		disconnect(nldev);
	free(nldev);
}

/* libnl folds several causes into one code, but leaves errno alone. */
static int last_error(void)
{
	return errno ? -errno : -EIO;
}

static int connect_once(struct nldev *nldev)
{
	int status;

	if (nldev->socket)
		return 0;
	/* Asking for the socket would make the kernel load ib_core. */
	if (access("/sys/class/infiniband", F_OK))
		return -EPROTONOSUPPORT;
	nldev->socket = nl_socket_alloc();
	if (!nldev->socket)
		return -ENOMEM;
	errno = 0;
	if (nl_connect(nldev->socket, NETLINK_RDMA) == 0 &&
	    nl_socket_set_buffer_size(nldev->socket, SOCKET_BUFFER_SIZE, 0) == 0)
		return 0;
	status = last_error();
	disconnect(nldev);
	return status;
}

static int send_bytes(struct nldev *nldev, void *bytes, size_t size)
{
	int status = connect_once(nldev);

	if (status)
		return status;
	errno = 0;
	return nl_sendto(nldev->socket, bytes, size) < 0 ? last_error() : 0;
}

/*
 * Returns how many datagrams came. It never waits: the kernel answers requests while they are
 * sent, and continues a dump while it is read. libnl's receive would allocate for each datagram.
 */
static int receive(struct nldev *nldev, unsigned int count, size_t slot_size)
{
	int received;

	for (unsigned int i = 0; i < count; i++) {
		nldev->slots[i] = (struct iovec){ nldev->replies + i * slot_size, slot_size };
		nldev->datagrams[i].msg_hdr = (struct msghdr){
			.msg_name = &nldev->senders[i],
			.msg_namelen = sizeof(nldev->senders[i]),
			.msg_iov = &nldev->slots[i],
			.msg_iovlen = 1,
		};
	}
	received = recvmmsg(nl_socket_get_fd(nldev->socket), nldev->datagrams, count, MSG_DONTWAIT,
			    NULL);
	return received < 0 ? -errno : received;
}

/* Calls @on_message for the messages in @count datagrams, until it returns non-zero. */
static int walk(struct nldev *nldev, int count,
		int (*on_message)(void *arg, struct nlmsghdr *message), void *arg)
{
	for (int i = 0; i < count; i++) {
		struct nlmsghdr *message = nldev->slots[i].iov_base;
		int left = (int)nldev->datagrams[i].msg_len;

		/* Other processes can send to a netlink socket. */
		if (nldev->senders[i].nl_pid != 0)
			continue;
		if (nldev->datagrams[i].msg_hdr.msg_flags & MSG_TRUNC)
			return -EMSGSIZE;
		for (; nlmsg_ok(message, left); message = nlmsg_next(message, &left)) {
			int status = on_message(arg, message);

			if (status)
				return status;
		}
	}
	return 0;
}

/* Both NLMSG_ERROR and a dump's NLMSG_DONE begin with a negative errno, or 0. */
static int carried_error(const struct nlmsghdr *message)
{
	int error = 0;

	if (nlmsg_datalen(message) >= (int)sizeof(error))
		memcpy(&error, nlmsg_data(message), sizeof(error));
	return MIN_OF(error, 0);
}

static int message_type(enum rdma_nldev_command command)
{
	return RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, (int)command);
}

static size_t write_request(struct nldev *nldev, void *out, const struct nldev_request *request,
			    uint16_t flags)
{
	struct nlmsghdr *header = out;
	struct wire_attribute *attributes = nlmsg_data(header);
	size_t count = 0;

	for (; count < MAX_ATTRIBUTES && request->attributes[count].type; count++)
		attributes[count] = (struct wire_attribute){
			{ sizeof(*attributes), request->attributes[count].type },
			request->attributes[count].value,
		};
	*header = (struct nlmsghdr){
		.nlmsg_len = (uint32_t)(sizeof(*header) + count * sizeof(*attributes)),
		.nlmsg_type = (uint16_t)message_type(request->command),
		.nlmsg_flags = NLM_F_REQUEST | flags,
		.nlmsg_seq = ++nldev->sequence,
	};
	return header->nlmsg_len;
}

void nldev_queue(struct nldev *nldev, const struct nldev_request *request, nldev_reply_fn on_reply,
		 void *arg)
{
	if (!nldev) {
		on_reply(arg, -ENOMEM, NULL);
		return;
	}
	if (nldev->pending_count == BATCH_SIZE)
		nldev_flush(nldev);
	nldev->requests_size +=
		write_request(nldev, nldev->requests + nldev->requests_size, request, 0);
	nldev->pending[nldev->pending_count++] = (struct pending){ on_reply, arg };
}

struct batch {
	struct nldev *nldev;
	uint32_t first_sequence;
	unsigned int unanswered;
};

/* By sequence number: the reply to PORT_GET has the type of GET. */
static int route_reply(void *arg, struct nlmsghdr *message)
{
	struct batch *batch = arg;
	uint32_t position = message->nlmsg_seq - batch->first_sequence;
	struct pending *pending;
	int error;

	if (position >= batch->nldev->pending_count)
		return 0;
	pending = &batch->nldev->pending[position];
	if (!pending->on_reply)
		return 0;
	error = message->nlmsg_type == NLMSG_ERROR ? carried_error(message) : 0;
	pending->on_reply(pending->arg, error, error ? NULL : message);
	pending->on_reply = NULL;
	batch->unanswered--;
	return 0;
}

/* @requests bear the latest sequence numbers, one for each pending reply. */
static void exchange(struct nldev *nldev, void *requests, size_t size)
{
	struct batch batch = { nldev, nldev->sequence - nldev->pending_count + 1,
			       nldev->pending_count };
	int status = send_bytes(nldev, requests, size);

	while (status == 0 && batch.unanswered) {
		status = receive(nldev, batch.unanswered, REPLY_SIZE);
		if (status >= 0)
			status = walk(nldev, status, route_reply, &batch);
	}
	for (unsigned int i = 0; i < nldev->pending_count; i++)
		if (nldev->pending[i].on_reply)
			nldev->pending[i].on_reply(nldev->pending[i].arg, status, NULL);
	if (status)
		disconnect(nldev);
	nldev->pending_count = 0;
	nldev->requests_size = 0;
}

void nldev_flush(struct nldev *nldev)
{
	if (nldev && nldev->pending_count)
		exchange(nldev, nldev->requests, nldev->requests_size);
}

struct dump {
	int (*on_message)(void *arg, struct nlmsghdr *message);
	void *arg;
	uint32_t sequence;
	size_t count;
};

#define DUMP_ENDED 1

static int route_dump_message(void *arg, struct nlmsghdr *message)
{
	struct dump *dump = arg;

	if (message->nlmsg_seq != dump->sequence)
		return 0;
	if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
		return carried_error(message) ? carried_error(message) : DUMP_ENDED;
	if (++dump->count > MAX_DUMP_MESSAGES)
		return -E2BIG;
	return dump->on_message(dump->arg, message);
}

int nldev_dump(struct nldev *nldev, const struct nldev_request *request,
	       int (*on_message)(void *arg, struct nlmsghdr *message), void *arg)
{
	/* Devices come one to a datagram, so more and smaller slots save calls. */
	size_t slot_size = request->command == RDMA_NLDEV_CMD_GET ? REPLY_SIZE : DUMP_DATAGRAM_SIZE;
	struct dump dump = { on_message, arg, 0, 0 };
	int status;

	if (!nldev)
		return -ENOMEM;
	nldev_flush(nldev);
	status = send_bytes(nldev, nldev->requests,
			    write_request(nldev, nldev->requests, request, NLM_F_DUMP));
	dump.sequence = nldev->sequence;
	while (status == 0) {
		status = receive(nldev, (unsigned int)(sizeof(nldev->replies) / slot_size),
				 slot_size);
		if (status >= 0)
			status = walk(nldev, status, route_dump_message, &dump);
	}
	if (status == DUMP_ENDED)
		return 0;
	disconnect(nldev);
	return status;
}

static void store_error(void *arg, int error, struct nlmsghdr *reply)
{
	(void)reply;
	*(int *)arg = error;
}

static int put_counter_list(struct nl_msg *message, const uint32_t *indexes, size_t count)
{
	struct nlattr *list = nla_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);

	if (!list)
		return -EMSGSIZE;
	for (size_t i = 0; i < count; i++)
		if (nla_put_u32(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, indexes[i]))
			return -EMSGSIZE;
	/* An empty list is how all are switched off. */
	return nla_nest_end_keep_empty(message, list) ? -EMSGSIZE : 0;
}

int nldev_set_optional_counters(struct nldev *nldev, uint32_t device, uint32_t port,
				const uint32_t *indexes, size_t count)
{
	struct nl_msg *message;
	int status = -EMSGSIZE;

	if (!nldev)
		return -ENOMEM;
	nldev_flush(nldev);
	message = nlmsg_alloc_simple(message_type(RDMA_NLDEV_CMD_STAT_SET), NLM_F_REQUEST);
	if (!message)
		return -ENOMEM;
	if (nla_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, device) == 0 &&
	    nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, port) == 0 &&
	    put_counter_list(message, indexes, count) == 0) {
		struct nlmsghdr *header = nlmsg_hdr(message);

		header->nlmsg_seq = ++nldev->sequence;
		nldev->pending[nldev->pending_count++] = (struct pending){ store_error, &status };
		exchange(nldev, header, header->nlmsg_len);
	}
	nlmsg_free(message);
	return status;
}
