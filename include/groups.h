/* SPDX-License-Identifier: MIT */
/* The groups that are built in. */
#pragma once

#include "group.h"

extern const struct group_table builtin_groups;
extern const struct group ethernet_group;
extern const struct group jobs_group;
