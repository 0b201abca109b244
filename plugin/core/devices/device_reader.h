/* SPDX-License-Identifier: MIT */
/* Reading one device: its ports, and every device source's state for them. */
#pragma once

#include "../schedule/source_states.h"
#include "port_layout.h"

/* Ports whose best rate outlives a reload of the driver. */
#define REMEMBERED_PORTS 8

struct device_reader {
	struct reader reader;

	/* Set by the callback while the reader is not busy; so are the device's names and index. */
	struct listed_device listed;
	bool renamed;
	/* The next run closes it instead of reading it. */
	bool closing;
	uint64_t earlier_best_rate[REMEMBERED_PORTS];

	/* Once it is open, a device without ports is one that the options leave out. */
	bool is_open;
	/* Its sources began anew so often, each time with the alarms of the ones before. */
	unsigned int reopenings;
	struct device device;
	struct fault fault;
	struct port_layout layout;
	/* The version of the list of devices in which its ports were last read. */
	uint64_t read_version;
	struct source_states states;
};

void device_reader_run(struct reader *reader, struct visit *visit);
