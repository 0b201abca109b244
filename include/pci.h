/* SPDX-License-Identifier: MIT */
/* What sysfs says about PCI functions and their links. @function is the directory of one. */
#pragma once

#include "bounds.h"
#include "sysfs.h"

#define PCI_ADDRESS_SIZE sizeof("10000:3b:00.0")

bool pci_is_address(const char *text);
/* False if it is no PCI function. @path leads to it from @dir. */
bool pci_read_address(const struct sysfs_dir *dir, const char *path,
		      char address[PCI_ADDRESS_SIZE]);
/* 0 if it is not known. */
uint64_t pci_read_vendor(const struct sysfs_dir *function);
/* Reading a link or a sensor would then wake it, or the bridges above it. */
bool pci_is_suspended(const struct sysfs_dir *function);

/* How a link runs, or could. Each is 0 if it is not known. */
struct pci_mode {
	/* A second, on each lane. */
	uint32_t megatransfers;
	uint32_t lanes;
};

struct pci_mode pci_read_current_mode(const struct sysfs_dir *function);
struct pci_mode pci_read_best_mode(const struct sysfs_dir *function);
/* Bits per second each way, after the line's encoding; 0 if it is not known. */
uint64_t pci_bandwidth(struct pci_mode mode);
/* The megatransfers of "16.0 GT/s PCIe", or of an old kernel's "8 GT/s"; else 0. */
uint32_t pci_parse_speed(const char *text);

enum aer_severity {
	AER_CORRECTABLE,
	AER_NONFATAL,
	AER_FATAL,
	AER_SEVERITY_COUNT
};

/* The errors that this function has reported. The kernel keeps them in memory. */
int pci_read_errors(const struct sysfs_dir *function, enum aer_severity severity, uint64_t *total);
int pci_parse_errors(const char *text, enum aer_severity severity, uint64_t *total);

/* Whether a hypervisor may have made up the bus. @root is the top of sysfs. */
bool pci_bus_is_virtual(const struct sysfs_dir *root);
