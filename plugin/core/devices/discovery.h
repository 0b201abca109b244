/* SPDX-License-Identifier: MIT */
/* Finding the devices: by one netlink dump, or by listing sysfs where there is no netlink. */
#pragma once

#include "../schedule/reader.h"
#include "identity.h"

/* Zeroed, it has found nothing. The callback may look at it while the reader is not busy. */
struct discovery {
	struct reader reader;
	/* What the devices' readers share. It is closed while there is no device. */
	struct netlink_socket *device_netlink;
	struct device_list list;
	/* The last run succeeded; and it found something other than the run before. */
	bool succeeded;
	bool changed;
	/* Devices can leave for other network namespaces. */
	bool netns_exclusive;

	struct device_list scratch;
	struct fault fault;
	bool netlink_unusable;
	bool overflowed;
	bool overflow_logged;
};

void discovery_run(struct reader *reader, struct visit *visit);
void discovery_release(struct discovery *discovery);
