/* SPDX-License-Identifier: MIT */
/* The options that belong to no one group. Their settings are the struct options itself. */
#pragma once

#include "options.h"

extern const struct option_spec core_options[];
extern const size_t core_option_count;

/* GROUP_BITs. */
uint32_t default_groups(const struct group_table *table);
