/* SPDX-License-Identifier: MIT */
#include "netlink.h"

#include <errno.h>
#include <netlink/netlink.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bounds.h"

/* A reply to a request is under 8 KiB on any machine; a dump fills what it is offered, to 32. */
#define REPLY_SIZE ((size_t)8192)
#define DUMP_DATAGRAM_SIZE ((size_t)32768)
/* The kernel drops replies that do not fit, and a whole batch is answered before we read. */
#define SOCKET_BUFFER_SIZE (1 << 20)
#define MAX_SENDS 3
#define DUMP_ENDED 1

struct netlink_socket {
	int protocol;
	const char *needs;

	/* Guards all that follows. It is not held while a batch is sent, which may block for good.
	 */
	pthread_mutex_t lock;
	struct nl_sock *connection;
	uint32_t sequence;
	LIST_HEAD(, netlink_batch) under_way;

	struct mmsghdr datagrams[NETLINK_BATCH_REQUESTS];
	struct iovec slots[NETLINK_BATCH_REQUESTS];
	struct sockaddr_nl senders[NETLINK_BATCH_REQUESTS];
	/* Last, and never cleared, so that only the pages that replies reach are resident. */
	_Alignas(uint64_t) uint8_t replies[NETLINK_BATCH_REQUESTS * REPLY_SIZE];
};

struct netlink_socket *netlink_socket_new(int protocol, const char *needs)
{
	struct netlink_socket *socket = allocation_note(malloc(sizeof(*socket)));

	if (!socket)
		return NULL;
	memset(socket, 0, offsetof(struct netlink_socket, replies));
	socket->protocol = protocol;
	socket->needs = needs;
	pthread_mutex_init(&socket->lock, NULL);
	return socket;
}

static void disconnect(struct netlink_socket *socket)
{
	nl_socket_free(socket->connection);
	socket->connection = NULL;
}

void netlink_socket_rest(struct netlink_socket *socket)
{
	pthread_mutex_lock(&socket->lock);
	if (LIST_EMPTY(&socket->under_way))
		disconnect(socket);
	pthread_mutex_unlock(&socket->lock);
}

void netlink_socket_free(struct netlink_socket *socket)
{
	if (!socket)
		return;
	disconnect(socket);
	pthread_mutex_destroy(&socket->lock);
	free(socket);
}

/* libnl folds several causes into one code, but leaves errno alone. */
static int last_error(void)
{
	return errno ? -errno : -EIO;
}

static int connect_once(struct netlink_socket *socket)
{
	int status;

	if (socket->connection)
		return 0;
	/* Asking for the socket would make the kernel load the family's module. */
	if (socket->needs && access(socket->needs, F_OK))
		return -EPROTONOSUPPORT;
	socket->connection = allocation_note(nl_socket_alloc());
	if (!socket->connection)
		return -ENOMEM;
	errno = 0;
	if (nl_connect(socket->connection, socket->protocol) == 0 &&
	    nl_socket_set_buffer_size(socket->connection, SOCKET_BUFFER_SIZE, 0) == 0)
		return 0;
	status = last_error();
	disconnect(socket);
	return status;
}

static int send_bytes(struct nl_sock *connection, void *bytes, size_t size)
{
	errno = 0;
	return nl_sendto(connection, bytes, size) < 0 ? last_error() : 0;
}

/*
 * Returns how many datagrams came. It never waits: the kernel answers requests while they are
 * sent, and continues a dump while it is read. libnl's receive would allocate for each datagram.
 */
static int receive(struct netlink_socket *socket, unsigned int count, size_t slot_size)
{
	int received;

	for (unsigned int i = 0; i < count; i++) {
		socket->slots[i] = (struct iovec){ socket->replies + i * slot_size, slot_size };
		socket->datagrams[i].msg_hdr = (struct msghdr){
			.msg_name = &socket->senders[i],
			.msg_namelen = sizeof(socket->senders[i]),
			.msg_iov = &socket->slots[i],
			.msg_iovlen = 1,
		};
	}
	received = recvmmsg(nl_socket_get_fd(socket->connection), socket->datagrams, count,
			    MSG_DONTWAIT, NULL);
	return received < 0 ? -errno : received;
}

/*
 * Calls @on_message for the messages in @count datagrams, until it returns non-zero. Of a datagram
 * that was cut short, it gets only the first header, with -EMSGSIZE.
 */
static int walk(struct netlink_socket *socket, int count,
		int (*on_message)(void *arg, int error, struct nlmsghdr *message), void *arg)
{
	int status = 0;

	for (int i = 0; status == 0 && i < count; i++) {
		struct nlmsghdr *message = socket->slots[i].iov_base;
		int left = (int)socket->datagrams[i].msg_len;

		/* Other processes can send to a netlink socket. */
		if (socket->senders[i].nl_pid != 0)
			continue;
		if (socket->datagrams[i].msg_hdr.msg_flags & MSG_TRUNC) {
			status = on_message(arg, -EMSGSIZE, message);
			continue;
		}
		for (; status == 0 && nlmsg_ok(message, left); message = nlmsg_next(message, &left))
			status = on_message(arg, 0, message);
	}
	return status;
}

/* Both NLMSG_ERROR and a dump's NLMSG_DONE begin with a negative errno, or 0. */
static int carried_error(const struct nlmsghdr *message)
{
	int error = 0;

	if (nlmsg_datalen(message) >= (int)sizeof(error))
		memcpy(&error, nlmsg_data(message), sizeof(error));
	return MIN_OF(error, 0);
}

void netlink_batch_init(struct netlink_batch *batch, struct netlink_socket *socket)
{
	batch->socket = socket;
	batch->count = 0;
	batch->size = 0;
}

/* After the batch's others, and as yet without a sequence number. */
static struct nlmsghdr *write_message(struct netlink_batch *batch,
				      const struct netlink_request *request, uint16_t flags)
{
	struct nlmsghdr *message = (void *)(batch->messages + batch->size);

	*message = (struct nlmsghdr){ .nlmsg_len = (uint32_t)(sizeof(*message) + request->size),
				      .nlmsg_type = request->type,
				      .nlmsg_flags = NLM_F_REQUEST | flags };
	memcpy(message + 1, request->payload, request->size);
	return message;
}

void netlink_queue(struct netlink_batch *batch, const struct netlink_request *request,
		   netlink_reply_fn on_reply, void *arg)
{
	struct nlmsghdr *message;

	if (request->size > sizeof(request->payload)) {
		on_reply(arg, -EMSGSIZE, NULL);
		return;
	}
	if (batch->count == NETLINK_BATCH_REQUESTS ||
	    batch->size + sizeof(*message) + request->size > sizeof(batch->messages))
		netlink_flush(batch);
	message = write_message(batch, request, 0);
	batch->size += message->nlmsg_len;
	batch->pending[batch->count++] = (struct netlink_pending){ on_reply, arg, message };
}

static void answer(struct netlink_batch *batch, uint32_t position, int error,
		   struct nlmsghdr *reply)
{
	struct netlink_pending *pending = &batch->pending[position];

	if (!pending->on_reply)
		return;
	pending->on_reply(pending->arg, error, error ? NULL : reply);
	pending->on_reply = NULL;
	batch->unanswered--;
}

/* By sequence number alone: a reply need not have the type of its request. */
static int route_reply(void *arg, int error, struct nlmsghdr *message)
{
	struct netlink_socket *socket = arg;
	struct netlink_batch *batch;

	if (error == 0 && message->nlmsg_type == NLMSG_ERROR)
		error = carried_error(message);
	LIST_FOREACH(batch, &socket->under_way, link) {
		uint32_t position = message->nlmsg_seq - batch->first_sequence;

		if (position < batch->count) {
			answer(batch, position, error, message);
			break;
		}
	}
	return 0;
}

/* Called and returns with the lock held. -ENOBUFS if the kernel dropped some of the replies. */
static int exchange(struct netlink_batch *batch, void *messages, size_t size)
{
	struct netlink_socket *socket = batch->socket;
	struct nl_sock *connection = socket->connection;
	int status;

	pthread_mutex_unlock(&socket->lock);
	status = send_bytes(connection, messages, size);
	pthread_mutex_lock(&socket->lock);
	while (status == 0 && batch->unanswered) {
		bool is_alone = LIST_FIRST(&socket->under_way) == batch && !LIST_NEXT(batch, link);
		int count = receive(socket, is_alone ? batch->unanswered : NETLINK_BATCH_REQUESTS,
				    REPLY_SIZE);

		/* The overflow may have hit anyone; only an empty queue shows what is missing. */
		if (count >= 0)
			walk(socket, count, route_reply, socket);
		else if (count != -ENOBUFS)
			status = count == -EAGAIN ? -ENOBUFS : count;
	}
	return status;
}

static int exchange_all(struct netlink_batch *batch)
{
	struct netlink_socket *socket = batch->socket;
	int status = -ENOBUFS;

	batch->first_sequence = socket->sequence + 1;
	for (unsigned int i = 0; i < batch->count; i++)
		batch->pending[i].message->nlmsg_seq = ++socket->sequence;
	LIST_INSERT_HEAD(&socket->under_way, batch, link);
	for (int sends = 0; status == -ENOBUFS && sends < MAX_SENDS; sends++) {
		const struct netlink_pending *first = batch->pending;

		while (!first->on_reply)
			first++;
		status = exchange(batch, first->message,
				  batch->size -
					  (size_t)((uint8_t *)first->message - batch->messages));
		if (batch->unanswered == 0)
			status = 0;
	}
	LIST_REMOVE(batch, link);
	return status;
}

void netlink_flush(struct netlink_batch *batch)
{
	int status;

	if (batch->count == 0)
		return;
	batch->unanswered = batch->count;
	pthread_mutex_lock(&batch->socket->lock);
	status = connect_once(batch->socket);
	if (status == 0)
		status = exchange_all(batch);
	pthread_mutex_unlock(&batch->socket->lock);
	for (uint32_t i = 0; i < batch->count; i++)
		answer(batch, i, status, NULL);
	netlink_batch_init(batch, batch->socket);
}

struct dump {
	int (*on_message)(void *arg, struct nlmsghdr *message);
	void *arg;
	uint32_t sequence;
	size_t count;
};

static int route_dump_message(void *arg, int error, struct nlmsghdr *message)
{
	struct dump *dump = arg;

	if (message->nlmsg_seq != dump->sequence)
		return 0;
	if (error)
		return error;
	if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
		return carried_error(message) ? carried_error(message) : DUMP_ENDED;
	if (++dump->count > MAX_DUMP_MESSAGES)
		return -E2BIG;
	return dump->on_message(dump->arg, message);
}

int netlink_dump(struct netlink_batch *batch, const struct netlink_request *request,
		 bool one_per_datagram, int (*on_message)(void *arg, struct nlmsghdr *message),
		 void *arg)
{
	size_t slot_size = one_per_datagram ? REPLY_SIZE : DUMP_DATAGRAM_SIZE;
	struct netlink_socket *socket = batch->socket;
	struct dump dump = { on_message, arg, 0, 0 };
	struct nlmsghdr *message;
	int status;

	if (request->size > sizeof(request->payload))
		return -EMSGSIZE;
	netlink_flush(batch);
	pthread_mutex_lock(&socket->lock);
	message = write_message(batch, request, NLM_F_DUMP);
	message->nlmsg_seq = dump.sequence = ++socket->sequence;
	status = connect_once(socket);
	if (status == 0)
		status = send_bytes(socket->connection, message, message->nlmsg_len);
	while (status == 0) {
		status = receive(socket, (unsigned int)(sizeof(socket->replies) / slot_size),
				 slot_size);
		if (status >= 0)
			status = walk(socket, status, route_dump_message, &dump);
	}
	/* Only a new socket is rid of the rest of a dump. */
	if (status != DUMP_ENDED)
		disconnect(socket);
	pthread_mutex_unlock(&socket->lock);
	return MIN_OF(status, 0);
}
