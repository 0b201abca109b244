/* SPDX-License-Identifier: MIT */
/* What the statuses of enum ibv_wc_status mean. */
#pragma once

#include "family.h"

/* Never NULL. */
const struct cause *status_cause(uint64_t status);

struct known_status {
	unsigned int number;
	/* As in series: "retry_exc_err". */
	char name[32];
	/* As in collectd, with a blank for any vendor code. */
	char series[96];
};

/* Finds an error by "12", "retry_exc_err" or "IBV_WC_RETRY_EXC_ERR", in either case. */
bool status_find(const char *typed, struct known_status *found);
