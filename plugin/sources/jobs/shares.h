/* SPDX-License-Identifier: MIT */
/* Whether one device's part of a sum is there, is waited for, or is done without. Pure. */
#pragma once

#include "base.h"

/* A passing failure leaves a gap in the sums, where going on at once would draw a dip. */
#define SHARE_PATIENCE_NS (20 * NS_PER_SECOND)

enum share_state {
	SHARE_GIVEN,
	SHARE_AWAITED,
	SHARE_LEFT_OUT,
};

/* Zeroed, it is given. */
struct share {
	enum share_state state;
	uint64_t missing_since_ns;
};

/* Call in each reading that lacks it. Returns true in the one from which it is left out. */
static inline bool share_miss(struct share *share, uint64_t now_ns, uint64_t patience_ns)
{
	if (share->state == SHARE_GIVEN)
		*share = (struct share){ SHARE_AWAITED, now_ns };
	if (share->state != SHARE_AWAITED || now_ns - share->missing_since_ns < patience_ns)
		return false;
	share->state = SHARE_LEFT_OUT;
	return true;
}
