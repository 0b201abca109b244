/* SPDX-License-Identifier: MIT */
/* The framing, against this host's own kernel: the route and generic families are always there. */
#include <errno.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <pthread.h>

#include "netlink.h"
#include "support/check.h"

#define LOOPBACK_INDEX 1
#define THREADS 48

struct answers {
	unsigned int named_lo;
	unsigned int errors;
	int last_error;
};

static void on_link(void *arg, int error, struct nlmsghdr *reply)
{
	struct answers *answers = arg;
	const char *name = NULL;

	if (error == 0)
		name = netlink_get_string(
			nlmsg_find_attr(reply, sizeof(struct ifinfomsg), IFLA_IFNAME));
	answers->named_lo += name && strcmp(name, "lo") == 0;
	answers->errors += error != 0;
	answers->last_error = error ? error : answers->last_error;
}

static int on_dumped_link(void *arg, struct nlmsghdr *message)
{
	on_link(arg, 0, message);
	return 0;
}

static void ask_for_link(struct netlink_batch *batch, int index, struct answers *answers)
{
	struct ifinfomsg header = { .ifi_index = index };
	struct netlink_request request;

	netlink_request_init(&request, RTM_GETLINK, &header, sizeof(header));
	netlink_queue(batch, &request, on_link, answers);
}

static void each_request_gets_its_own_reply_or_error(void **state)
{
	struct netlink_socket *socket = netlink_socket_new(NETLINK_ROUTE, NULL);
	struct answers found = { 0 }, missing = { 0 }, dumped = { 0 };
	struct netlink_request request;
	struct netlink_batch batch;

	(void)state;
	netlink_batch_init(&batch, socket);
	for (int i = 0; i < 3 * NETLINK_BATCH_REQUESTS + 1; i++) {
		ask_for_link(&batch, LOOPBACK_INDEX, &found);
		ask_for_link(&batch, INT32_MAX, &missing);
	}
	netlink_request_init(&request, RTM_GETLINK, &(struct ifinfomsg){ 0 },
			     sizeof(struct ifinfomsg));
	assert_int_equal(netlink_dump(&batch, &request, false, on_dumped_link, &dumped), 0);
	assert_int_equal(dumped.named_lo, 1);
	assert_int_equal(found.named_lo, 3 * NETLINK_BATCH_REQUESTS + 1);
	assert_int_equal(missing.errors, 3 * NETLINK_BATCH_REQUESTS + 1);
	assert_int_equal(missing.last_error, -ENODEV);
	netlink_socket_free(socket);
}

static void on_family(void *arg, int error, struct nlmsghdr *reply)
{
	const struct nlattr *id =
		error ? NULL : nlmsg_find_attr(reply, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	*(int *)arg = id ? nla_get_u16(id) : error;
}

static int find_family(const char *needs, size_t times)
{
	struct netlink_socket *socket = netlink_socket_new(NETLINK_GENERIC, needs);
	struct genlmsghdr header = { .cmd = CTRL_CMD_GETFAMILY };
	struct netlink_request request;
	struct netlink_batch batch;
	int result = 0;

	netlink_batch_init(&batch, socket);
	netlink_request_init(&request, GENL_ID_CTRL, &header, sizeof(header));
	while (times--)
		netlink_put(&request, CTRL_ATTR_FAMILY_NAME, "nlctrl", sizeof("nlctrl"));
	netlink_queue(&batch, &request, on_family, &result);
	netlink_flush(&batch);
	netlink_socket_free(socket);
	return result;
}

static void a_generic_family_is_found_by_a_padded_string(void **state)
{
	(void)state;
	assert_int_equal(find_family("/", 1), GENL_ID_CTRL);
	assert_int_equal(find_family("/no/such/module", 1), -EPROTONOSUPPORT);
	assert_int_equal(find_family(NULL, NETLINK_MAX_PAYLOAD), -EMSGSIZE);
}

struct sender {
	pthread_t thread;
	struct netlink_socket *socket;
	struct answers found;
	struct answers missing;
};

static void *send_batches(void *arg)
{
	struct sender *sender = arg;
	struct netlink_batch batch;

	netlink_batch_init(&batch, sender->socket);
	for (int round = 0; round < 50; round++) {
		ask_for_link(&batch, LOOPBACK_INDEX, &sender->found);
		ask_for_link(&batch, INT32_MAX, &sender->missing);
		netlink_flush(&batch);
		netlink_socket_rest(sender->socket);
	}
	return NULL;
}

static void threads_share_one_socket(void **state)
{
	struct netlink_socket *socket = netlink_socket_new(NETLINK_ROUTE, NULL);
	struct sender senders[THREADS] = { 0 };

	(void)state;
	for (size_t i = 0; i < THREADS; i++) {
		senders[i].socket = socket;
		assert_int_equal(
			pthread_create(&senders[i].thread, NULL, send_batches, &senders[i]), 0);
	}
	for (size_t i = 0; i < THREADS; i++) {
		pthread_join(senders[i].thread, NULL);
		assert_int_equal(senders[i].found.named_lo, 50);
		assert_int_equal(senders[i].missing.errors, 50);
		assert_int_equal(senders[i].missing.last_error, -ENODEV);
	}
	netlink_socket_free(socket);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_request_gets_its_own_reply_or_error),
		cmocka_unit_test(a_generic_family_is_found_by_a_padded_string),
		cmocka_unit_test(threads_share_one_socket),
	};

	return cmocka_run_group_tests_name("netlink", tests, NULL, NULL);
}
