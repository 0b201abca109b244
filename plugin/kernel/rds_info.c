/* SPDX-License-Identifier: MIT */
#include "rds_info.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/rds.h>

#include "kernel_names.h"

/* Over a million connections. The kernel pins the whole buffer during each call. */
#define MAX_TABLE_BYTES (64U << 20)
#define MAX_TRIES 4

int rds_info_open(void)
{
	int fd = socket(AF_RDS, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

static int fetch(int fd, int option, struct rds_table *table)
{
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		socklen_t length = (socklen_t)table->capacity;
		/* Unlike other socket options, these succeed with the size of a record. */
		int record_size = getsockopt(fd, SOL_RDS, option, table->bytes, &length);
		uint8_t *bytes;

		if (record_size >= 0) {
			table->length = length;
			table->record_size = (size_t)record_size;
			return 0;
		}
		if (errno != ENOSPC)
			return -errno;
		if (length > MAX_TABLE_BYTES)
			return -EFBIG;
		/* With room to spare, since the table may grow before the next try. */
		bytes = array_reserve(table->bytes, &table->capacity, length + length / 4, 1);
		if (!bytes)
			return -ENOMEM;
		table->bytes = bytes;
	}
	return -ENOSPC;
}

int rds_info_fetch_counters(int fd, struct rds_table *table)
{
	return fetch(fd, RDS_INFO_COUNTERS, table);
}

int rds_info_fetch_connections(int fd, struct rds_table *table)
{
	/* The IPv6 table lists the IPv4 connections too, under mapped addresses. */
	int status = fetch(fd, RDS6_INFO_CONNECTIONS, table);

	table->has_ipv6 = status != -ENOPROTOOPT;
	return table->has_ipv6 ? status : fetch(fd, RDS_INFO_CONNECTIONS, table);
}

static bool has_whole_records(const struct rds_table *table, size_t needed)
{
	return table->record_size >= needed && table->length % table->record_size == 0;
}

int rds_info_walk_counters(const struct rds_table *table,
			   void (*visit)(void *arg, const char *name, uint64_t value), void *arg)
{
	struct rds_info_counter counter;

	if (!has_whole_records(table, sizeof(counter)))
		return -EPROTO;
	for (size_t at = 0; at < table->length; at += table->record_size) {
		char name[sizeof(counter.name) + 1] = "";

		memcpy(&counter, table->bytes + at, sizeof(counter));
		memcpy(name, counter.name, sizeof(counter.name));
		visit(arg, name, counter.value);
	}
	return 0;
}

static enum rds_connection_state state_of(uint8_t flags)
{
	if (flags & RDS_INFO_CONNECTION_FLAG_CONNECTED)
		return RDS_STATE_CONNECTED;
	return flags & RDS_INFO_CONNECTION_FLAG_CONNECTING ? RDS_STATE_CONNECTING : RDS_STATE_DOWN;
}

int rds_info_walk_connections(const struct rds_table *table,
			      void (*visit)(void *arg, const char *transport,
					    enum rds_connection_state state),
			      void *arg)
{
	size_t name_at = table->has_ipv6 ? RDS6_INFO_CONNECTION_TRANSPORT_OFFSET
					 : offsetof(struct rds_info_connection, transport);
	/* In both layouts the flags follow the name. */
	size_t flags_at = name_at + TRANSNAMSIZ;

	if (!has_whole_records(table, flags_at + 1))
		return -EPROTO;
	for (size_t at = 0; at < table->length; at += table->record_size) {
		char transport[TRANSNAMSIZ + 1] = "";

		memcpy(transport, table->bytes + at + name_at, TRANSNAMSIZ);
		visit(arg, transport, state_of(table->bytes[at + flags_at]));
	}
	return 0;
}
