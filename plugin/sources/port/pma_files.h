/* SPDX-License-Identifier: MIT */
/* A port's PMA counters from sysfs: a file, and so a driver query, for each. */
#pragma once

#include "counter_files.h"

/* Zeroed, it has not looked for the files yet. Masks are of PMA_BITs. */
struct pma_files {
	uint32_t in_counters;
	uint32_t in_counters_ext;
	struct fault absence;

	/* One for each attribute that the kernel reads, and one for counters_ext/. */
	struct file_group groups[3];
	struct counter_file files[PMA_FIELD_COUNT];
	struct counter_file ext_files[PMA_FIELD_COUNT];
};

/* PMA_BITs. */
struct pma_file_wishes {
	uint32_t fields;
	/* Traffic fields that MADs showed to have 64 bits, which the files do not always tell. */
	uint32_t known_wide;
	/* Those that have been read before, so that a failure is no sign of a missing PMA. */
	uint32_t ever_read;
};

/* Returns false if the port has no such files, or no PMA behind them. */
bool pma_files_read(struct pma_files *files, struct visit *visit, struct pma_file_wishes wishes,
		    struct pma_reading *reading);

void pma_files_close(struct pma_files *files, struct visit *visit);
