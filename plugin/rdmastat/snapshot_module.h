/* SPDX-License-Identifier: MIT */
/* The stand-in for a module's memory, which sysfs does not have. */
#pragma once

#include "optics_group.h"
#include "snapshot_source.h"

/* As snapshot_source_read(), for SAVED_MODULE in an interface's directory. */
int snapshot_ask_module(const struct snapshot_source *source, const char *real,
			char bytes[MAX_SAVED_FILE_SIZE]);
