/* SPDX-License-Identifier: MIT */
/* Whom a sample is about, and names that are safe in every back end. */
#pragma once

#include "bounds.h"
#include "util.h"

enum subject_kind {
	SUBJECT_PORT,
	SUBJECT_DEVICE,
	SUBJECT_JOB,
	SUBJECT_HOST,
};

/* The pointers are borrowed from whoever fills it in. All text but @instance is unsanitised. */
struct subject {
	enum subject_kind kind;
	unsigned int port;
	const char *device;
	/* Empty unless the port has a network interface in our namespace. */
	char netdev[NETDEV_NAME_SIZE];
	/* A job's "slurm" and "123"; "other" has the id "". */
	const char *job_kind;
	const char *job_id;
	/* collectd's plugin instance: "mlx5_0-port1", "job-slurm-123", "host-rds". */
	char instance[SERIES_NAME_SIZE];
};

/*
 * Reduces @name to [A-Za-z0-9_]. If it @collides with another, is empty or does not fit, it ends
 * in an underscore and the hash of @name. @size must be at least 10.
 */
void name_reduce(char *out, size_t size, const char *name, bool collides);

/* Whether reducing @name leaves its characters alone. */
bool name_is_plain(const char *name);

/* Whether two names reduce to the same text. */
bool names_collide(const char *a, const char *b);

/* @series is the device's reduced name. */
void subject_set_device(struct subject *subject, const char *device, const char *series);
void subject_set_port(struct subject *subject, const char *device, const char *series,
		      unsigned int port);
