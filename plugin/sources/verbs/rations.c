/* SPDX-License-Identifier: MIT */
#include "rations.h"

#define MAX_USERS 4096

struct ration {
	uid_t user;
	unsigned int kinds;
	unsigned int notifications;
	uint64_t minute_began_ns;
};

static struct ration *ration_of(struct rations *rations, uid_t user, uint64_t now_ns)
{
	struct ration *unused = NULL;

	for (size_t i = 0; i < rations->count; i++) {
		struct ration *ration = &rations->items[i];

		if (now_ns - ration->minute_began_ns >= NS_PER_MINUTE)
			ration->notifications = 0;
		if (ration->user == user)
			return ration;
		if (!ration->kinds && !ration->notifications)
			unused = ration;
	}
	if (!unused && rations->count < MAX_USERS) {
		struct ration *items = array_reserve(rations->items, &rations->capacity,
						     rations->count + 1, sizeof(*items));

		if (!items)
			return NULL;
		rations->items = items;
		unused = &items[rations->count++];
	}
	if (unused)
		*unused = (struct ration){ .user = user };
	return unused;
}

bool rations_take_notification(struct rations *rations, uid_t user, uint64_t now_ns)
{
	struct ration *ration = ration_of(rations, user, now_ns);

	if (!ration || ration->notifications == NOTIFICATIONS_A_MINUTE)
		return false;
	if (ration->notifications++ == 0)
		ration->minute_began_ns = now_ns;
	return true;
}

bool rations_take_kind(struct rations *rations, uid_t user, uint64_t now_ns)
{
	struct ration *ration = ration_of(rations, user, now_ns);

	if (!ration || ration->kinds == KINDS_IN_OTHER)
		return false;
	ration->kinds++;
	return true;
}
