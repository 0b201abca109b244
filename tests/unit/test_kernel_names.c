/* SPDX-License-Identifier: MIT */
/* The numbers of kernel_names.h, against headers that have the names. */
#include "support/check.h"

#include <netinet/in.h>

#include <linux/rds.h>
#include <rdma/rdma_netlink.h>

static const size_t in_the_kernel[] = {
	RDMA_NLDEV_CMD_RES_CTX_GET,
	RDMA_NLDEV_ATTR_RES_CTX,
	RDMA_NLDEV_CMD_STAT_GET_STATUS,
	RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX,
	RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC,
	RDS6_INFO_CONNECTIONS,
	offsetof(struct rds6_info_connection, transport),
};

/* Only now, since it hides the kernel's names. */
#include "kernel_names.h"

static void our_numbers_are_the_kernels(void **state)
{
	static const size_t ours[] = {
		RDMA_NLDEV_CMD_RES_CTX_GET,
		RDMA_NLDEV_ATTR_RES_CTX,
		RDMA_NLDEV_CMD_STAT_GET_STATUS,
		RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX,
		RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC,
		RDS6_INFO_CONNECTIONS,
		RDS6_INFO_CONNECTION_TRANSPORT_OFFSET,
	};

	(void)state;
	assert_int_equal(sizeof(ours), sizeof(in_the_kernel));
	assert_memory_equal(ours, in_the_kernel, sizeof(ours));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(our_numbers_are_the_kernels) };

	return cmocka_run_group_tests_name("kernel_names", tests, NULL, NULL);
}
