/* SPDX-License-Identifier: MIT */
/*
 * Sources that read the network interfaces under a port: its own, or each member of its bond. This
 * finds the interfaces, has each asked as deferred work, and names its series and alarms.
 */
#pragma once

#include "deferred.h"
#include "interfaces.h"

/* Room for one series of an interface. Zeroed, it is unused. */
struct interface_series {
	const struct family *family;
	struct info_text names;
	bool has_alarm_state;
	bool is_in_alarm;
};

struct port_interface {
	/* These do not change while it is being asked. Without an interface, the name is "". */
	struct interface_id id;
	/* What the function that it sits on is called in sysfs, and the kernel's driver; or "". */
	char function[DEVICE_NAME_SIZE];
	char driver[DEVICE_NAME_SIZE];
	const struct options *options;
	/* It is not the interface that was last asked under this name, so totals need a new base.
	 */
	bool is_replaced;
	/* The reader's own, zeroed at first. Nothing else may touch it while it is being asked. */
	void *state;

	/* After it was asked, this has the result and the time. */
	struct deferred work;

	/* The rest is for the functions below. */
	const struct interface_reader *reader;
	struct port_interface *next;
	char member[NETDEV_NAME_SIZE];
	bool is_listed;
	bool is_busy;
	bool has_left;
	struct fault fault;
	uint64_t rests_until_ns;
	struct interface_series series[];
};

struct interface_reader {
	/* For messages, as in "cannot read the module of eth0". */
	const char *what;
	enum kernel_lock lock;
	/* It needs only the function, and so also serves a port that has no interface. */
	bool reads_function;
	size_t state_size;
	size_t series_count;

	/* Optional, in the device's thread: whether to ask in this turn. */
	bool (*prepare)(struct port_interface *interface, struct visit *visit);
	/*
	 * In the lock's thread. An error is logged and backed off from, but for a vanished
	 * interface and those of ethtool_cannot_tell().
	 */
	int (*ask)(struct port_interface *interface, const struct lock_tools *tools);
	/* In its place for a saved tree. -ENOENT if the tree has no answers. */
	int (*replay)(struct port_interface *interface, const struct sysfs_dir *dir);
	/* After either, whatever the result, in the device's thread. */
	void (*publish)(struct port_interface *interface, struct visit *visit);
	/* Optional, in any thread: releases what the state holds. */
	void (*release)(void *state);
};

/* A source's state for one port. Zeroed, it is empty. */
struct port_interfaces {
	struct port_interface *first;
};

/* These two are all that the source's own functions need to call. */
void port_interfaces_read(struct port_interfaces *interfaces, struct visit *visit,
			  const struct interface_reader *reader);
void port_interfaces_close(void *interfaces, struct visit *visit);

/* The directory of the interface's function. It borrows @path. */
#define FUNCTION_PATH_SIZE (INTERFACE_PATH_SIZE + sizeof("/device"))
struct sysfs_dir interface_function_dir(const struct port_interface *interface,
					const struct visit *visit, char path[FUNCTION_PATH_SIZE]);

/*
 * Gives a sample as the series number @position, once in a call. The family's last label is
 * MEMBER_LABEL, and @values are for those before it.
 */
void interface_publish(struct port_interface *interface, struct visit *visit, size_t position,
		       const struct family *family, const char *const values[], union value value);
/*
 * Raises the alarm of a series that has been published, or ends it with SEVERITY_OKAY, if that is a
 * change. The series' labels must then stay. The alarm also ends when the interface goes.
 */
void interface_set_alarm(struct port_interface *interface, struct visit *visit, size_t position,
			 enum severity severity, const char *format, ...) PRINTF_LIKE(5, 6);

/* The bond that the visited port stands for, given the interface that the port names. */
bool port_find_bond(const struct visit *visit, const char *name, struct bond *bond);
