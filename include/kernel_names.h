/* SPDX-License-Identifier: MIT */
/*
 * Names that the kernel headers of some supported systems lack. The numbers are the kernel's ABI,
 * so a build on old headers still uses these features of a newer kernel.
 */
#pragma once

/* No #ifdef sees a member of an enum, so the enums go first and the macros then hide their names.
 */
#include <rdma/rdma_netlink.h>

/* From Linux 5.13. */
#define RDMA_NLDEV_CMD_RES_CTX_GET ((enum rdma_nldev_command)22)
#define RDMA_NLDEV_ATTR_RES_CTX 86

/* From Linux 5.16. */
#define RDMA_NLDEV_CMD_STAT_GET_STATUS ((enum rdma_nldev_command)24)
#define RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX 94
#define RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC 95

/* From Linux 4.19, and not in EL8. Where linux/rds.h has it, it is the same macro. */
#define RDS6_INFO_CONNECTIONS 10011
/* In its struct rds6_info_connection, after two sequence numbers and two IPv6 addresses. */
#define RDS6_INFO_CONNECTION_TRANSPORT_OFFSET 48
