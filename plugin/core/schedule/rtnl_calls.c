/* SPDX-License-Identifier: MIT */
/* What sources share when they wait for the RTNL's thread. */
#include <errno.h>

#include "rtnl_thread.h"

struct speed_query {
	char name[NETDEV_NAME_SIZE];
	uint32_t index;
	struct link_speed speed;
};

static int query_speed(void *data, const struct lock_tools *tools)
{
	struct speed_query *query = data;

	return ethtool_get_speed(tools->ethtool, query->name, query->index, &query->speed);
}

int visit_get_speed(struct visit *visit, const char *name, uint32_t index, struct link_speed *speed)
{
	struct speed_query query = { .index = index };
	int status;

	text_copy(query.name, sizeof(query.name), name);
	status = visit_with_rtnl(visit, query_speed, &query, sizeof(query));
	*speed = query.speed;
	return status;
}

const char *rtnl_error_text(int error)
{
	if (error == -EBUSY || error == -ETIME)
		return "the kernel's lock for network interfaces (RTNL) is being held";
	return errno_text(error);
}

void rtnl_fault_raise(struct fault *fault, struct visit *visit, const char *what, int error)
{
	fault_raise(fault, visit, "cannot read %s: %s", what, rtnl_error_text(error));
	if (error == -EBUSY)
		*fault = (struct fault){ .failures = 1 };
}
