/* SPDX-License-Identifier: MIT */
/* Reading one device: its ports, and every device source's state for them. */
#pragma once

#include "discovery.h"

/* Ports whose best rate outlives a reload of the driver. */
#define REMEMBERED_PORTS 8

struct device_reader {
	struct reader reader;

	/* Set by the callback while the reader is not busy. */
	struct listed_device listed;
	char series[DEVICE_SERIES_SIZE];
	bool renamed;
	/* The next run closes it instead of reading it. */
	bool closing;
	uint64_t earlier_best_rate[REMEMBERED_PORTS];

	/* Once it is open, a device without ports is one that the options leave out. */
	bool is_open;
	struct device device;
	struct fault fault;
	bool has_port[MAX_PORT_NUMBER + 1];
	/* For each source in turn, its one state or one for each port. */
	uint8_t *states;
};

void device_reader_run(struct reader *reader, struct visit *visit);

/* GROUP_BITs of the groups that are read device by device. */
unsigned int device_source_groups(void);
