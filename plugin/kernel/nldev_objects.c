/* SPDX-License-Identifier: MIT */
#include "nldev_objects.h"

#include <errno.h>

#define ATTR(name) RDMA_NLDEV_ATTR_##name
#define CMD(name) RDMA_NLDEV_CMD_##name

/* IB_QPT_GSI. It and IB_QPT_SMI below it have the same number on every port. */
#define LAST_MANAGEMENT_QP_TYPE 1
#define QP_NUMBER_BITS 24
/* A new socket's first message is small, so one empty table proves nothing. */
#define MAX_EMPTY_TABLES 3

static const struct layout {
	enum rdma_nldev_command command;
	uint16_t table;
	uint16_t id;
	uint16_t parent;
} layouts[] = {
	[OBJECT_QP] = { CMD(RES_QP_GET), ATTR(RES_QP), ATTR(RES_LQPN), ATTR(RES_PDN) },
	[OBJECT_CQ] = { CMD(RES_CQ_GET), ATTR(RES_CQ), ATTR(RES_CQN), ATTR(RES_CTXN) },
	[OBJECT_MR] = { CMD(RES_MR_GET), ATTR(RES_MR), ATTR(RES_MRN), ATTR(RES_PDN) },
	[OBJECT_PD] = { CMD(RES_PD_GET), ATTR(RES_PD), ATTR(RES_PDN), ATTR(RES_CTXN) },
	[OBJECT_CONTEXT] = { CMD(RES_CTX_GET), ATTR(RES_CTX), ATTR(RES_CTXN), 0 },
	[OBJECT_COUNTER_SET] = { CMD(STAT_GET), ATTR(STAT_COUNTER), ATTR(STAT_COUNTER_ID), 0 },
};

/* One pass, where nla_parse() would clear a table of every attribute for each object. */
static int parse_fields(struct nlattr *fields, int size, enum object_kind kind,
			struct nldev_object *object)
{
	const struct layout *layout = &layouts[kind];
	uint32_t mode = RDMA_COUNTER_MODE_NONE;
	uint8_t qp_type = UINT8_MAX;
	bool has_id = false, has_type = false;
	struct nlattr *field;
	int left;

	*object = (struct nldev_object){ .state = UINT8_MAX };
	nla_for_each_attr(field, fields, size, left) {
		int type = field->nla_type & NLA_TYPE_MASK;

		if (type == layout->id)
			has_id = netlink_get_u32(field, &object->id);
		else if (type && type == layout->parent)
			object->has_parent = netlink_get_u32(field, &object->parent);
		else if (type == ATTR(PORT_INDEX))
			netlink_get_u32(field, &object->port);
		else if (type == ATTR(RES_PID))
			netlink_get_u32(field, &object->pid);
		else if (type == ATTR(RES_KERN_NAME))
			object->module = netlink_get_string(field);
		else if (type == ATTR(RES_STATE))
			netlink_get_u8(field, &object->state);
		else if (type == ATTR(RES_TYPE))
			has_type = netlink_get_u8(field, &qp_type);
		else if (type == ATTR(RES_MRLEN))
			netlink_get_u64(field, &object->length);
		else if (type == ATTR(STAT_MODE))
			netlink_get_u32(field, &mode);
		else if (type == ATTR(STAT_HWCOUNTERS))
			object->counters = field;
		else if (type == ATTR(RES_QP))
			object->qps = field;
	}
	if (!has_id || object->port > MAX_UPLINK_NUMBER)
		return -EBADMSG;
	if (kind == OBJECT_QP && qp_type <= LAST_MANAGEMENT_QP_TYPE)
		object->id |= object->port << QP_NUMBER_BITS;
	/* Automatic sets go by type, by thread or by both. */
	object->is_private = object->pid || (mode == RDMA_COUNTER_MODE_AUTO && !has_type);
	return 0;
}

int nldev_parse_objects(struct nlmsghdr *message, enum object_kind kind, nldev_object_fn on_object,
			void *arg)
{
	struct nlattr *table = nlmsg_find_attr(message, 0, layouts[kind].table);
	struct nlattr *entry;
	int left, count = 0;

	if (!table)
		return -EBADMSG;
	nla_for_each_nested(entry, table, left) {
		struct nldev_object object;
		int status = parse_fields(nla_data(entry), nla_len(entry), kind, &object);

		if (status == 0)
			status = on_object(arg, &object);
		if (status)
			return status;
		count++;
	}
	return left > 0 ? -EBADMSG : count;
}

int nldev_parse_object(struct nlmsghdr *message, enum object_kind kind, struct nldev_object *object)
{
	return parse_fields(nlmsg_attrdata(message, 0), nlmsg_attrlen(message, 0), kind, object);
}

/* The first QP that is @wanted, or the first of all for 0, which no application's QP can be. */
static uint32_t find_qp(const struct nldev_object *set, uint32_t wanted)
{
	struct nlattr *entry;
	uint32_t qp;
	int left;

	if (!set->qps)
		return 0;
	nla_for_each_nested(entry, set->qps, left)
		if (netlink_get_u32(nla_find(nla_data(entry), nla_len(entry), ATTR(RES_LQPN)),
				    &qp) &&
		    (!wanted || qp == wanted))
			return qp;
	return 0;
}

uint32_t nldev_set_first_qp(const struct nldev_object *set)
{
	return find_qp(set, 0);
}

bool nldev_set_has_qp(const struct nldev_object *set, uint32_t qp)
{
	return qp && find_qp(set, qp);
}

struct object_dump {
	enum object_kind kind;
	nldev_object_fn on_object;
	void *arg;
	int messages;
	int empty_tables;
};

static int on_dump_message(void *arg, struct nlmsghdr *message)
{
	struct object_dump *dump = arg;
	int count = nldev_parse_objects(message, dump->kind, dump->on_object, dump->arg);

	if (count < 0)
		return count;
	dump->messages++;
	/* The kernel would try for ever to send an object that does not fit. */
	dump->empty_tables = count ? 0 : dump->empty_tables + 1;
	return dump->empty_tables > MAX_EMPTY_TABLES ? -EMSGSIZE : 0;
}

int nldev_dump_objects(struct netlink_batch *batch, uint32_t device, enum object_kind kind,
		       nldev_object_fn on_object, void *arg)
{
	struct nldev_request request = { layouts[kind].command, { { ATTR(DEV_INDEX), device } } };
	struct object_dump dump = { .kind = kind, .on_object = on_object, .arg = arg };
	int status;

	if (kind == OBJECT_COUNTER_SET)
		request.attributes[1] = (struct nldev_attribute){ ATTR(STAT_RES), ATTR(RES_QP) };
	status = nldev_dump(batch, &request, on_dump_message, &dump);
	return status ? status : dump.messages;
}

void nldev_queue_object(struct netlink_batch *batch, uint32_t device, enum object_kind kind,
			uint32_t id, uint32_t port, netlink_reply_fn on_reply, void *arg)
{
	struct nldev_request request = {
		layouts[kind].command, { { ATTR(DEV_INDEX), device }, { layouts[kind].id, id } }
	};

	/* The kernel wants a port even for a QP that has none. */
	if (kind == OBJECT_QP)
		request.attributes[2] =
			(struct nldev_attribute){ ATTR(PORT_INDEX), MAX_OF(port, 1) };
	nldev_queue(batch, &request, on_reply, arg);
}
