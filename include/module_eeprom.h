/* SPDX-License-Identifier: MIT */
/* The memory of the module in an interface's cage. Reading it takes CAP_NET_ADMIN. */
#pragma once

#include "ethtool.h"

/* It lies within one half of the 256 offsets, and in the upper half unless the page is 0. */
struct eeprom_range {
	uint8_t address;
	uint8_t page;
	uint8_t offset;
	uint8_t length;
};

/* From bank 0. -ENODATA if the driver gives fewer bytes, which is how some report a failure. */
int module_eeprom_read(struct ethtool *ethtool, const struct interface_id *interface,
		       struct eeprom_range range, uint8_t *bytes);
