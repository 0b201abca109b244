/* SPDX-License-Identifier: MIT */
/* What each user has had of the things that all users share. */
#pragma once

#include <sys/types.h>

#include "base.h"

#define NOTIFICATIONS_A_MINUTE 10
/* The series of job-other never end, so neither does this ration. */
#define KINDS_IN_OTHER 16

/* Zeroed, it is empty; its owner frees @items. */
struct rations {
	struct ration *items;
	size_t count;
	size_t capacity;
};

/* Each returns false if the user has had its share. */
bool rations_take_notification(struct rations *rations, uid_t user, uint64_t now_ns);
bool rations_take_kind(struct rations *rations, uid_t user, uint64_t now_ns);
