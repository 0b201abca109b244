/* SPDX-License-Identifier: MIT */
/* The group pcie: the way from each adapter to the processor, its errors, and the adapter's heat.
 */
#include "sources.h"

#define GAUGE(own_name, text)                                                                 \
	{                                                                                     \
		.name = (own_name), .help = (text), .scope = SCOPE_DEVICE, .type = TYPE_GAUGE \
	}

#define SPEED(own_name, text)                                                                  \
	{                                                                                      \
		.name = (own_name), .help = (text), .scope = SCOPE_DEVICE, .type = TYPE_GAUGE, \
		.unit = UNIT_GIGATRANSFERS_PER_SECOND, .is_real = true,                        \
		.prometheus_name = own_name "_gigatransfers_per_second"                        \
	}

#define HEAT(own_name, text)                                                                   \
	{                                                                                      \
		.name = (own_name), .help = (text), .scope = SCOPE_DEVICE, .type = TYPE_GAUGE, \
		.unit = UNIT_CELSIUS, .is_real = true, .labels = LABELS("sensor"),             \
		.flat = own_name "_{sensor}", .prometheus_name = own_name "_celsius"           \
	}

#define ERRORS(own_name, text)                                                                  \
	{                                                                                       \
		.name = (own_name), .help = (text), .scope = SCOPE_DEVICE, .type = TYPE_ERRORS, \
		.role = ROLE_FAULT, .blame = BLAME_HARDWARE                                     \
	}

#define ERRORS_AT(place, prefix, where)                                                   \
	[PCIE_ERRORS(place, AER_CORRECTABLE)] =                                           \
		ERRORS(prefix "_correctable_errors",                                      \
		       "PCIe errors that " where                                          \
		       " saw and the hardware put right, as by sending a packet again."), \
			    [PCIE_ERRORS(place, AER_NONFATAL)] =                          \
				    ERRORS(prefix "_nonfatal_errors",                     \
					   "PCIe errors that " where                      \
					   " saw, each of which lost a transaction."),    \
			    [PCIE_ERRORS(place, AER_FATAL)] =                             \
				    ERRORS(prefix "_fatal_errors",                        \
					   "PCIe errors that " where                      \
					   " saw, after which the link had to be reset.")

const struct family pcie_families[] = {
	[PCIE_SPEED] = SPEED("pcie_speed", "The speed of the adapter's PCIe link, in GT/s a lane."),
	[PCIE_LANES] = GAUGE("pcie_lanes", "Lanes that the adapter's PCIe link is using."),
	[PCIE_MAX_SPEED] = SPEED("pcie_max_speed", "The PCIe speed that the adapter could reach in any slot, in GT/s a lane."),
	[PCIE_MAX_LANES] = GAUGE("pcie_max_lanes", "PCIe lanes that the adapter could use in any slot."),
	[PCIE_SLOWEST_SPEED] = SPEED("pcie_slowest_speed", "The speed of the slowest PCIe link between the adapter and the processor, in GT/s a lane."),
	[PCIE_SLOWEST_LANES] = GAUGE("pcie_slowest_lanes", "Lanes of the slowest PCIe link between the adapter and the processor."),
	[PCIE_SLOWEST_LINK] = { .name = "pcie_slowest_link_info",
		.help = "The slowest PCIe link between the adapter and the processor, by the bridge at its upper end.",
		.scope = SCOPE_DEVICE, .type = TYPE_INFO, .labels = LABELS("bridge"),
		.flat = "pcie_slowest_link_{bridge}", .alias = "pcie_slowest_link", },
	[PCIE_BANDWIDTH] = { .name = "pcie_bandwidth",
		.help = "Bits per second that the slowest PCIe link carries each way, packet headers included.",
		.scope = SCOPE_DEVICE, .type = TYPE_GAUGE, .unit = UNIT_BITS_PER_SECOND,
		.prometheus_name = "pcie_bandwidth_bytes_per_second",
		.prometheus_help = "Bytes per second that the slowest PCIe link carries each way, packet headers included.", },
	[PCIE_LIMITING] = GAUGE("pcie_limiting", "1 while a PCIe link carries less than the device's ports together, which is by design on many cards."),
	[PCIE_DEGRADED] = GAUGE("pcie_degraded", "1 while a PCIe link between the adapter and the processor is slower or narrower than both of its ends allow."),
	[PCIE_DEGRADED_LINK] = { .name = "pcie_degraded_link_info",
		.help = "The slowest of the degraded PCIe links: its lower and upper ends, how it runs, and how it could.",
		.scope = SCOPE_DEVICE, .type = TYPE_INFO,
		.labels = LABELS("address", "bridge", "actual", "possible"),
		.flat = "pcie_degraded_link_{address}_{bridge}_{actual}_of_{possible}",
		.alias = "pcie_degraded_link", },
	[PCIE_VIRTUAL_MACHINE] = GAUGE("pcie_virtual_machine", "1 in a virtual machine, where the hypervisor may have made up the PCIe links; absent elsewhere."),
	[PCIE_TEMPERATURE] = HEAT("temperature", "The temperature at one of the adapter's sensors, in degrees Celsius."),
	[PCIE_CRITICAL_TEMPERATURE] = HEAT("critical_temperature", "The temperature that the sensor itself calls critical, in degrees Celsius."),
	ERRORS_AT(AT_FUNCTION, "pcie", "the adapter's function"),
	ERRORS_AT(AT_OWN_SWITCH, "pcie_switch", "the switch inside the adapter"),
	ERRORS_AT(AT_BRIDGE, "pcie_bridge", "the bridge above the adapter"),
};

struct pcie {
	struct pcie_links links;
	struct pcie_errors errors;
	struct pcie_sensors sensors;
};

static void read_device(void *state, struct visit *visit)
{
	struct topology topology;
	struct pcie *self = state;
	bool has_topology;

	/* Neither has a link or a sensor of its own. */
	if (visit->device->is_virtual_function ||
	    visit->device->ports[0].status.kind == PORT_KIND_PLANE)
		return;
	has_topology = visit_is_due(visit) && topology_read(&topology, visit);
	if (has_topology) {
		pcie_errors_read(&self->errors, &topology, visit);
		pcie_links_read(&self->links, &topology, visit);
	}
	if (pcie_sensors_poll(&self->sensors, visit) && has_topology)
		pcie_sensors_ask(&self->sensors, &topology, visit);
}

static void close_device(void *state, struct visit *visit)
{
	struct pcie *self = state;

	pcie_links_close(&self->links);
	pcie_sensors_close(&self->sensors, visit);
}

static const struct source device_source = {
	.scope = SCOPE_DEVICE,
	.state_size = sizeof(struct pcie),
	.read = read_device,
	.close = close_device,
};

const struct group pcie_group = {
	.name = "pcie",
	.help = "The speed and width of each adapter's PCIe link and of the slowest above it, whether one is degraded or limits the ports, AER errors, and the adapter's temperatures.",
	.by_default = true,
	.default_interval_ns = NS_PER_MINUTE,
	.budget_ns = NS_PER_SECOND,
	SOURCES(&device_source),
	FAMILIES(pcie_families),
};
