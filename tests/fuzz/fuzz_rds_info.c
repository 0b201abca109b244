/* SPDX-License-Identifier: MIT */
/* The input is the size of a record, in one byte, and then a table. */
#include "fuzz.h"
#include "rds_info.h"

static void on_counter(void *arg, const char *name, uint64_t value)
{
	*(uint64_t *)arg += strlen(name) + value;
}

static void on_connection(void *arg, const char *transport, enum rds_connection_state state)
{
	if (state >= RDS_STATE_COUNT)
		abort();
	on_counter(arg, transport, state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rds_table table;
	uint64_t sum = 0;

	if (size == 0)
		return 0;
	table = (struct rds_table){ .bytes = (uint8_t *)data + 1,
				    .length = size - 1,
				    .record_size = data[0] };
	rds_info_walk_counters(&table, on_counter, &sum);
	rds_info_walk_connections(&table, on_connection, &sum);
	table.has_ipv6 = true;
	rds_info_walk_connections(&table, on_connection, &sum);
	return 0;
}
