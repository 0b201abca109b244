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

/*
 * Reads the @wanted fields. @known_wide are traffic fields that MADs showed to have 64 bits, which
 * the files alone do not always tell. Returns false if the port has no such files.
 */
bool pma_files_read(struct pma_files *files, struct visit *visit, uint32_t wanted,
		    uint32_t known_wide, struct pma_reading *reading);

void pma_files_close(struct pma_files *files, struct visit *visit);
