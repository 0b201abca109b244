/* SPDX-License-Identifier: MIT */
/*
 * Devlink's health reporters. Listing them calls no driver, but waits for each adapter's lock,
 * which a recovery holds. Nothing here diagnoses, recovers or makes a dump.
 */
#pragma once

#include "bounds.h"
#include "netlink.h"

/* For one thread. */
struct devlink;

struct devlink *devlink_new(void);
/* Gives up its descriptor until the next request. */
void devlink_rest(struct devlink *devlink);
void devlink_free(struct devlink *devlink);

/* Its texts point into the message. */
struct health_reporter {
	/* The name in sysfs of the device that it belongs to, as "0000:3b:00.0". */
	const char *device;
	const char *name;
	bool is_of_port;
	bool is_in_error;
	uint64_t errors;
};

/* Whether it belongs to the PCI @function, or to an interface's device on that. @root is sysfs's.
 */
bool health_reporter_is_of(const struct health_reporter *reporter, const char *root,
			   const char *function);

typedef void (*health_reporter_fn)(void *arg, const struct health_reporter *reporter);

/* Those of all adapters. -EPROTONOSUPPORT on a kernel without devlink. */
int devlink_list_reporters(struct devlink *devlink, health_reporter_fn visit, void *arg);

/* -EBADMSG for a message that makes no sense. */
int devlink_parse_reporter(struct nlmsghdr *message, struct health_reporter *reporter);
