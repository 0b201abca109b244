/* SPDX-License-Identifier: MIT */
#include "generic_netlink.h"

#include <errno.h>
#include <linux/genetlink.h>
#include <string.h>

int generic_family_init(struct generic_family *family, const char *name)
{
	*family = (struct generic_family){ .name = name,
					   .socket = netlink_socket_new(NETLINK_GENERIC, NULL) };
	return family->socket ? 0 : -ENOMEM;
}

struct nlattr *generic_find(struct nlmsghdr *message, int type)
{
	return nlmsg_find_attr(message, GENERIC_HEADER_SIZE, type);
}

struct nlattr *netlink_find_nested(const struct nlattr *nest, int type)
{
	return nest ? nla_find(nla_data(nest), nla_len(nest), type) : NULL;
}

static void begin(struct netlink_request *request, uint16_t family, uint8_t command)
{
	struct genlmsghdr header = { .cmd = command, .version = 1 };

	netlink_request_init(request, family, &header, sizeof(header));
}

static int note_family(void *arg, struct nlmsghdr *message)
{
	const char *name = netlink_get_string(generic_find(message, CTRL_ATTR_FAMILY_NAME));
	struct generic_family *family = arg;

	if (name && strcmp(name, family->name) == 0)
		netlink_get_u16(generic_find(message, CTRL_ATTR_FAMILY_ID), &family->id);
	return 0;
}

int generic_request_init(struct generic_family *family, struct netlink_request *request,
			 uint8_t command)
{
	/* By a dump, because asking for a missing family by name makes the kernel run modprobe. */
	if (!family->was_sought) {
		struct netlink_batch batch;
		int status;

		netlink_batch_init(&batch, family->socket);
		begin(request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
		status = netlink_dump(&batch, request, false, note_family, family);
		if (status)
			return status;
		family->was_sought = true;
	}
	begin(request, family->id, command);
	return family->id ? 0 : -EPROTONOSUPPORT;
}

struct question {
	netlink_parse_fn parse;
	void *arg;
	int status;
};

static void on_answer(void *arg, int error, struct nlmsghdr *reply)
{
	struct question *question = arg;

	question->status = error ? error : question->parse(question->arg, reply);
}

int netlink_ask(struct netlink_socket *socket, const struct netlink_request *request,
		netlink_parse_fn parse, void *arg)
{
	struct question question = { parse, arg, 0 };
	struct netlink_batch batch;

	netlink_batch_init(&batch, socket);
	netlink_queue(&batch, request, on_answer, &question);
	netlink_flush(&batch);
	return question.status;
}
