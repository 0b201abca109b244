/* SPDX-License-Identifier: MIT */
/* Every group, in the order in which a device's are read. */
#include "groups.h"

#define FOR_EACH_GROUP(X)                                    \
	/* Its PMA has first claim on the traffic series. */ \
	X(port_group)                                        \
	X(driver_group)                                      \
	X(resources_group)                                   \
	X(rds_group)                                         \
	X(cm_group)                                          \
	X(jobs_group)                                        \
	X(verbs_group)                                       \
	X(mad_group)                                         \
	X(completions_group)                                 \
	X(info_group)                                        \
	X(peer_group)                                        \
	X(optics_group)                                      \
	X(pcie_group)                                        \
	X(ethernet_group)                                    \
	X(fabric_group)

#define DECLARE(name) extern const struct group name;
#define LIST(name) &(name),

FOR_EACH_GROUP(DECLARE)

static const struct group *const groups[] = { FOR_EACH_GROUP(LIST) };
_Static_assert(ARRAY_SIZE(groups) <= MAX_GROUPS, "a set of groups would not fit its mask");

const struct group_table builtin_groups = { groups, ARRAY_SIZE(groups) };
