/* SPDX-License-Identifier: MIT */
/* The tables that an RDS socket gives. Functions return 0 or a negative errno. */
#pragma once

#include "base.h"

/* Zeroed, it is empty. Its buffer is reused by each fetch, and its owner frees @bytes. */
struct rds_table {
	uint8_t *bytes;
	size_t capacity;
	size_t length;
	size_t record_size;
	/* Connections only: which of the two layouts the records have. */
	bool has_ipv6;
};

enum rds_connection_state {
	RDS_STATE_DOWN,
	RDS_STATE_CONNECTING,
	RDS_STATE_CONNECTED,
	RDS_STATE_COUNT,
};

/*
 * Returns a descriptor, which pins the module until it is closed. Most kernels load the module if
 * it is missing, so the caller looks first.
 */
int rds_info_open(void);

int rds_info_fetch_counters(int fd, struct rds_table *table);
/* Each connection once, whatever its address family. */
int rds_info_fetch_connections(int fd, struct rds_table *table);

/* Both give -EPROTO, having visited nothing, unless the table is made of whole records. */
int rds_info_walk_counters(const struct rds_table *table,
			   void (*visit)(void *arg, const char *name, uint64_t value), void *arg);
int rds_info_walk_connections(const struct rds_table *table,
			      void (*visit)(void *arg, const char *transport,
					    enum rds_connection_state state),
			      void *arg);
