/* SPDX-License-Identifier: MIT */
/* Whom a sample is about. */
#pragma once

#include "bounds.h"
#include "family.h"

/* A device is known by its registration. Its names can change at any time, and pass to another. */
struct device_name {
	/* Never used twice by one collector. */
	uint64_t registration;
	char kernel[DEVICE_NAME_SIZE];
	/* As the DeviceName option chooses. */
	char shown[DEVICE_NAME_SIZE];
	/* @shown reduced, and unique among the devices. */
	char safe[SAFE_DEVICE_NAME_SIZE];
};

/* The pointers are borrowed from whoever fills it in. Only the safe names are sanitised. */
struct subject {
	enum scope scope;
	unsigned int port;
	/* NULL for a job, the host or a switch. */
	const struct device_name *device;
	/* Empty unless the port has a network interface in our namespace. */
	char netdev[NETDEV_NAME_SIZE];
	/* Such a port has no status, and no traffic that its uplink does not count. */
	bool is_representor;
	/* A job's "slurm" and "123"; "other" has the id "". */
	const char *job_kind;
	const char *job_id;
	/* A switch's GUID as text, and its name, which is unique in the fabric. */
	const char *node_guid;
	const char *node_name;
	/* That name or a job's id, reduced and still unique; or the part of the host, as "rds". */
	const char *safe_name;
};

static inline struct subject subject_of_device(const struct device_name *device)
{
	return (struct subject){ .scope = SCOPE_DEVICE, .device = device };
}

static inline struct subject subject_of_port(const struct device_name *device, unsigned int port)
{
	return (struct subject){ .scope = SCOPE_PORT, .port = port, .device = device };
}
