/* SPDX-License-Identifier: MIT */
/* Reading the module in one cage with few requests, and noticing when it is another. */
#pragma once

#include "decoder.h"
#include "module_eeprom.h"

/* A way to a module's memory. */
struct cage {
	int (*read)(void *arg, struct eeprom_range range, uint8_t *bytes);
	void *arg;
	/* The kernel's name for the interface's driver. */
	const char *driver;
};

/* An interface's own cage, as the @arg of live_cage_read(). */
struct live_cage {
	struct ethtool *ethtool;
	const struct interface_id *interface;
};
int live_cage_read(void *arg, struct eeprom_range range, uint8_t *bytes);

/* Zeroed, none has been seen. */
struct module {
	/* NULL unless the facts in @memory are those of one module. */
	const struct standard *standard;
	struct module_memory memory;
	/* Why a page of its facts is missing, if not for lack of support; and how often so far. */
	int page_error;
	unsigned int page_failures;

	/* After a reading that succeeded. */
	struct module_report report;
	bool is_new;
};

/* Nothing answers, or nothing that follows a standard of ours. */
#define NO_MODULE ENOMEDIUM

/* -NO_MODULE, -EAGAIN if the module keeps changing, or an error of the cage. */
int module_read(struct module *module, const struct cage *cage);
