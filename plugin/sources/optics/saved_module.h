/* SPDX-License-Identifier: MIT */
/* A module in a saved tree: lines of an address, a page, an offset and bytes, all in hex. */
#pragma once

#include "module.h"

#define SAVED_MODULE_SIZE 8192

/* For struct cage, with the file's text as @arg. A later line overrides an earlier one. */
int saved_module_read(void *arg, struct eeprom_range range, uint8_t *bytes);
