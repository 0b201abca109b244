/* SPDX-License-Identifier: MIT */
/* What the parts of the group pcie share. */
#pragma once

#include "ledger.h"
#include "pci.h"
#include "rise_alarm.h"
#include "source.h"

/* Where errors are counted. */
enum error_place {
	AT_FUNCTION,
	AT_OWN_SWITCH,
	AT_BRIDGE,
	ERROR_PLACE_COUNT
};

enum {
	PCIE_SPEED,
	PCIE_LANES,
	PCIE_MAX_SPEED,
	PCIE_MAX_LANES,
	PCIE_SLOWEST_SPEED,
	PCIE_SLOWEST_LANES,
	PCIE_SLOWEST_LINK,
	PCIE_BANDWIDTH,
	PCIE_LIMITING,
	PCIE_DEGRADED,
	PCIE_DEGRADED_LINK,
	PCIE_VIRTUAL_MACHINE,
	PCIE_TEMPERATURE,
	PCIE_CRITICAL_TEMPERATURE,
	PCIE_FIRST_ERRORS,
};
#define PCIE_ERRORS(place, severity) (PCIE_FIRST_ERRORS + (place)*AER_SEVERITY_COUNT + (severity))

extern const struct family pcie_families[];

struct pci_function {
	char address[PCI_ADDRESS_SIZE];
	/* From the device's directory. */
	char path[sizeof("device") + MAX_PCI_DEPTH * sizeof("/..")];
};

static inline struct sysfs_dir function_dir(const struct visit *visit,
					    const struct pci_function *function)
{
	return visit_device_dir(visit, function->path);
}

/* Where a device sits. */
struct topology {
	/* Its function and the bridges above. Each pair of them are the two ends of a link. */
	struct pci_function chain[MAX_PCI_DEPTH];
	size_t depth;
	/* The lower end of the adapter's link: the function, or the top of a switch inside it. */
	size_t edge;
	/* Its function, and then those of its bond that have no device of their own. */
	struct pci_function functions[MAX_PHYSICAL_PORTS];
	size_t function_count;
	/* For each but the first, that member. */
	char members[MAX_PHYSICAL_PORTS][NETDEV_NAME_SIZE];
};

/* False if the visited device is on no PCI function. */
bool topology_read(struct topology *topology, const struct visit *visit);
/* Of the selected devices, whether it is the first on its function; and of those, on its link. */
bool topology_is_first_on_function(const struct visit *visit);
bool topology_is_first_on_link(const struct topology *topology, const struct visit *visit);

/* Each of these starts zeroed. */

struct pcie_links {
	struct info_text slowest;
	struct info_text degraded;
	bool was_judged;
	bool was_degraded;
	unsigned int returns;
};

void pcie_links_read(struct pcie_links *self, const struct topology *topology, struct visit *visit);
void pcie_links_close(struct pcie_links *self);

struct pcie_errors {
	struct error_total {
		bool started;
		uint64_t total;
		struct fault fault;
		struct rise_alarm alarm;
		struct error_part {
			char address[PCI_ADDRESS_SIZE];
			struct ledger_track track;
		} parts[MAX_PHYSICAL_PORTS];
	} totals[ERROR_PLACE_COUNT][AER_SEVERITY_COUNT];
};

void pcie_errors_read(struct pcie_errors *self, const struct topology *topology,
		      struct visit *visit);

struct pcie_sensors {
	struct sensor {
		/* Both have the sensor's name as their label. */
		struct info_text temperature;
		struct info_text critical;
		bool has_answered;
		bool was_judged;
		bool is_hot;
		struct fault fault;
	} sensors[MAX_SENSORS];
	/* NULL until there is a sensor. */
	struct sensor_work *work;
	struct fault stall;
};

/* Publishes what has been answered. Returns whether it is the time to ask again. */
bool pcie_sensors_poll(struct pcie_sensors *self, struct visit *visit);
void pcie_sensors_ask(struct pcie_sensors *self, const struct topology *topology,
		      struct visit *visit);
void pcie_sensors_close(struct pcie_sensors *self, const struct visit *visit);
