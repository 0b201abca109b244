/* SPDX-License-Identifier: MIT */
/* Samples, events and log lines into collectd. */
#pragma once

/* collectd.h configures the others, so it goes first. */
#include <collectd.h>
#include <plugin.h>

#include "collector.h"

#define PLUGIN_NAME "rdma"

/* One for each callback, on its stack. */
struct dispatcher {
	struct sink sink;
	value_list_t list;
	value_t value;
};

void dispatcher_init(struct dispatcher *dispatcher, enum naming naming);

static inline void value_list_set_time(value_list_t *list, const struct sample_time *time)
{
	list->time = NS_TO_CDTIME_T(time->wall_ns);
	list->interval = NS_TO_CDTIME_T(time->interval_ns);
}

/* A port under the names of collectd's own infiniband plugin; fits struct sink. */
void stock_dispatch_port(void *host, const struct port_status *status,
			 const struct sample_time *time);
