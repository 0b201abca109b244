/* SPDX-License-Identifier: MIT */
/* Samples, events and log lines into collectd. */
#pragma once

/* collectd.h configures the others, so it goes first. */
#include <collectd.h>
#include <plugin.h>

#include "collector.h"
#include "inventory.h"
#include "smp.h"

#define PLUGIN_NAME "rdma"

/* One for each callback, on its stack. */
struct dispatcher {
	struct sink sink;
	enum naming naming;
	/* NULL unless ports are expected. */
	struct inventory *inventory;
	value_list_t list;
	value_t value;
	/* Whose names and time the list has. */
	const struct subject *subject;
	const char *safe_name;
	/* A fabric's switches and ports are all given from one address, and so are their names. */
	char node_guid[GUID_TEXT_SIZE];
	unsigned int port;
	const struct group *group;
	uint64_t wall_ns;
};

void dispatcher_init(struct dispatcher *dispatcher, enum naming naming,
		     struct inventory *inventory);

static inline void value_list_set_time(value_list_t *list, const struct sample_time *time)
{
	list->time = NS_TO_CDTIME_T(time->wall_ns);
	list->interval = NS_TO_CDTIME_T(time->interval_ns);
}

/* Defines the types of that plugin which types.db lacks, as it does before collectd 5.12. */
int stock_define_types(struct error *error);

/* A port under the names of collectd's own infiniband plugin. */
void stock_dispatch_port(const struct port_status *status, const struct sample_time *time);
