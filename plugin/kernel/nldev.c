/* SPDX-License-Identifier: MIT */
#include "nldev.h"

#include <errno.h>

struct netlink_socket *nldev_socket_new(void)
{
	return netlink_socket_new(NETLINK_RDMA, "/sys/class/infiniband");
}

static void write_request(struct netlink_request *out, const struct nldev_request *request)
{
	netlink_request_init(out, (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, (int)request->command),
			     NULL, 0);
	for (size_t i = 0; i < ARRAY_SIZE(request->attributes) && request->attributes[i].type; i++)
		netlink_put_u32(out, request->attributes[i].type, request->attributes[i].value);
}

void nldev_queue(struct netlink_batch *batch, const struct nldev_request *request,
		 netlink_reply_fn on_reply, void *arg)
{
	struct netlink_request written;

	write_request(&written, request);
	netlink_queue(batch, &written, on_reply, arg);
}

int nldev_dump(struct netlink_batch *batch, const struct nldev_request *request,
	       int (*on_message)(void *arg, struct nlmsghdr *message), void *arg)
{
	struct netlink_request written;

	write_request(&written, request);
	return netlink_dump(batch, &written, request->command == RDMA_NLDEV_CMD_GET, on_message,
			    arg);
}

static void store_error(void *arg, int error, struct nlmsghdr *reply)
{
	(void)reply;
	*(int *)arg = error;
}

int nldev_set_optional_counters(struct netlink_batch *batch, uint32_t device, uint32_t port,
				const uint32_t *indexes, size_t count)
{
	struct nldev_request request = { RDMA_NLDEV_CMD_STAT_SET,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, device },
					   { RDMA_NLDEV_ATTR_PORT_INDEX, port } } };
	struct netlink_request written;
	int status = -EIO;
	size_t list;

	write_request(&written, &request);
	/* An empty list is how all are switched off. */
	list = netlink_nest_begin(&written, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	for (size_t i = 0; i < count; i++)
		netlink_put_u32(&written, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, indexes[i]);
	netlink_nest_end(&written, list);
	netlink_queue(batch, &written, store_error, &status);
	netlink_flush(batch);
	return status;
}

struct port_reply {
	struct nldev_port *port;
	int status;
};

static void on_port(void *arg, int error, struct nlmsghdr *message)
{
	struct port_reply *reply = arg;

	reply->status = error ? error : nldev_parse_port(message, reply->port);
}

int nldev_get_port(struct netlink_batch *batch, uint32_t device, uint32_t number,
		   struct nldev_port *port)
{
	struct nldev_request request = { RDMA_NLDEV_CMD_PORT_GET,
					 { { RDMA_NLDEV_ATTR_DEV_INDEX, device },
					   { RDMA_NLDEV_ATTR_PORT_INDEX, number } } };
	struct port_reply reply = { port, -EIO };

	nldev_queue(batch, &request, on_port, &reply);
	netlink_flush(batch);
	return reply.status;
}
