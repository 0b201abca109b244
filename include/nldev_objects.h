/* SPDX-License-Identifier: MIT */
/* The objects that the kernel tracks for each device, as its netlink replies describe them. */
#pragma once

#include "nldev.h"

enum object_kind {
	OBJECT_QP,
	OBJECT_CQ,
	OBJECT_MR,
	OBJECT_CONTEXT,
	OBJECT_PD,
	OBJECT_COUNTER_SET,
};

/* The pointers lead into the reply. */
struct nldev_object {
	/* Unique among the device's objects of its kind. */
	uint32_t id;
	/* 0 for what belongs to the whole device, and for a QP that has no port yet. */
	uint32_t port;
	/* The thread that made it; 0 if that has gone, or is outside our PID namespace. */
	uint32_t pid;
	/* The module that owns it, or NULL for an application's. */
	const char *module;
	/* The PD of an application's QP or MR; the context of its CQ or PD. */
	bool has_parent;
	uint32_t parent;

	/* A QP's ib_qp_state, or UINT8_MAX. */
	uint8_t state;
	/* An MR's bytes. */
	uint64_t length;

	/* A counter set's values, for nldev_parse_counter_table(), and the QPs bound to it. */
	const struct nlattr *counters;
	const struct nlattr *qps;
	/* It is certain that one thread made all of the set's QPs. */
	bool is_private;
};

/* An error ends the parsing or the dump, and is passed on. It must not make requests. */
typedef int (*nldev_object_fn)(void *arg, const struct nldev_object *object);

/* One message of a dump. Returns how many objects it had, or a negative errno. */
int nldev_parse_objects(struct nlmsghdr *message, enum object_kind kind, nldev_object_fn on_object,
			void *arg);
/* The reply to nldev_queue_object(). */
int nldev_parse_object(struct nlmsghdr *message, enum object_kind kind,
		       struct nldev_object *object);

/* The first QP of a counter set, or 0; and whether @qp is among them. */
uint32_t nldev_set_first_qp(const struct nldev_object *set);
bool nldev_set_has_qp(const struct nldev_object *set, uint32_t qp);

/*
 * Returns how many messages the dump had, or a negative errno: -EMSGSIZE at an object that fits in
 * none. The kernel resumes each message by position, so while objects come and go it may repeat
 * others, or pass over them.
 */
int nldev_dump_objects(struct netlink_batch *batch, uint32_t device, enum object_kind kind,
		       nldev_object_fn on_object, void *arg);

/* Asks for one QP, CQ, MR or context: -ENOENT if it has gone, -EAGAIN if a QP is not on @port. */
void nldev_queue_object(struct netlink_batch *batch, uint32_t device, enum object_kind kind,
			uint32_t id, uint32_t port, netlink_reply_fn on_reply, void *arg);
