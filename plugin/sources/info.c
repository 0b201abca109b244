/* SPDX-License-Identifier: MIT */
/* The group info: what each adapter is and where it sits. It asks no firmware. */
#include "device_facts.h"
#include "source.h"

#include <string.h>

#define FACT_SIZE 128

enum {
	FIRMWARE,
	BOARD,
	ADAPTER,
	DRIVER,
	GUID,
	PCI_ADDRESS,
	KERNEL_NAME,
	DEVICE_TEXT_COUNT,
	NUMA_NODE = DEVICE_TEXT_COUNT,
	INTERFACE,
	MTU,
};

#define TEXT(fact, subject_scope, text)                                                            \
	{                                                                                          \
		.name = fact "_info", .help = (text), .scope = (subject_scope), .type = TYPE_INFO, \
		.labels = LABELS(fact), .flat = fact "_{" fact "}", .alias = (fact)                \
	}

static const struct family families[] = {
	[FIRMWARE] = TEXT("firmware", SCOPE_DEVICE, "The version of the firmware that is running."),
	[BOARD] = TEXT("board", SCOPE_DEVICE, "The board's identifier, by which its firmware is chosen."),
	[ADAPTER] = TEXT("adapter", SCOPE_DEVICE, "The type of the adapter."),
	[DRIVER] = TEXT("driver", SCOPE_DEVICE, "The kernel driver that the adapter is bound to."),
	[GUID] = TEXT("guid", SCOPE_DEVICE, "The adapter's node GUID."),
	[PCI_ADDRESS] = TEXT("pci_address", SCOPE_DEVICE, "The address of the adapter's PCI function."),
	[KERNEL_NAME] = TEXT("kernel_name", SCOPE_DEVICE, "The kernel's name for the device, where DeviceName has given it another."),
	[NUMA_NODE] = { .name = "numa_node", .help = "The NUMA node that the adapter is attached to.", .scope = SCOPE_DEVICE, .type = TYPE_GAUGE, },
	[INTERFACE] = TEXT("interface", SCOPE_PORT, "The port's network interface, or the bond of which that is a member."),
	[MTU] = { .name = "mtu", .help = "The MTU of the port's network interface.", .scope = SCOPE_PORT, .type = TYPE_BYTES,
.prometheus_name = "mtu_bytes", },
};

static void publish_text(struct info_text *info, struct visit *visit, size_t family,
			 const char *text)
{
	if (text[0])
		info_text_set(info, visit, &families[family], &text);
	else
		info_text_clear(info);
	info_text_publish(info, visit, &families[family]);
}

static const struct {
	/* A file of the device, or else a function. */
	const char *file;
	void (*read)(const struct sysfs_dir *device, char text[DEVICE_NAME_SIZE]);
	/* The others last as long as the registration. */
	bool can_change;
} device_texts[] = {
	/* Firmware can be patched while it runs. */
	[FIRMWARE] = { "fw_ver", NULL, true },
	[BOARD] = { "board_id", NULL, false },
	[ADAPTER] = { "hca_type", NULL, false },
	[DRIVER] = { NULL, device_read_driver, false },
	[GUID] = { NULL, device_read_guid, false },
	[PCI_ADDRESS] = { NULL, device_read_pci_address, false },
};

struct device_info {
	struct info_text texts[DEVICE_TEXT_COUNT];
	bool has_numa_node;
	uint64_t numa_node;
};

static void read_text(struct info_text *info, struct visit *visit, size_t fact)
{
	struct sysfs_dir top = visit_device_dir(visit, "");
	char text[FACT_SIZE];

	if (info->labels && !device_texts[fact].can_change && visit->context->is_live) {
		info_text_publish(info, visit, &families[fact]);
		return;
	}
	if (device_texts[fact].read)
		device_texts[fact].read(&top, text);
	else if (sysfs_read_text(&top, device_texts[fact].file, text, sizeof(text)))
		text[0] = '\0';
	publish_text(info, visit, fact, text);
}

static void read_device(void *state, struct visit *visit)
{
	const struct device_name *name = &visit->device->name;
	struct sysfs_dir parent = visit_device_dir(visit, "device");
	struct device_info *self = state;

	if (visit->device->traffic_only)
		return;
	for (size_t fact = 0; fact < ARRAY_SIZE(device_texts); fact++)
		read_text(&self->texts[fact], visit, fact);
	publish_text(&self->texts[KERNEL_NAME], visit, KERNEL_NAME,
		     strcmp(name->kernel, name->shown) == 0 ? "" : name->kernel);
	/* Without NUMA it is -1, which does not parse. */
	if (!self->has_numa_node)
		self->has_numa_node =
			sysfs_read_number(&parent, "numa_node", &self->numa_node) == 0;
	if (self->has_numa_node)
		visit_add(visit, &families[NUMA_NODE], self->numa_node);
}

static void close_device(void *state, struct visit *visit)
{
	struct device_info *self = state;

	(void)visit;
	for (size_t fact = 0; fact < DEVICE_TEXT_COUNT; fact++)
		info_text_clear(&self->texts[fact]);
}

static void read_port(void *state, struct visit *visit)
{
	struct sysfs_dir top = visit_device_dir(visit, "");
	struct interface interface;

	if (visit->device->traffic_only)
		return;
	interface = device_read_interface(&top, visit->context->options->sysfs_root,
					  visit->port->number);
	publish_text(state, visit, INTERFACE, interface.name);
	if (interface.mtu)
		visit_add(visit, &families[MTU], interface.mtu);
}

static void close_port(void *state, struct visit *visit)
{
	(void)visit;
	info_text_clear(state);
}

static void list_files(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	(void)catalog;
	for (size_t fact = 0; fact < ARRAY_SIZE(device_texts); fact++) {
		const char *file = fact == GUID ? "node_guid" : device_texts[fact].file;

		if (file)
			visit(arg, &(struct family_entry){ .metric.family = &families[fact],
							   .other_names = { file },
							   .is_behind_family = true });
	}
}

static const struct source device_source = {
	.scope = SCOPE_DEVICE,
	.state_size = sizeof(struct device_info),
	.read = read_device,
	.close = close_device,
};

static const struct source port_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct info_text),
	.read = read_port,
	.close = close_port,
};

const struct group info_group = {
	.name = "info",
	.help = "Each adapter's firmware, board, type, driver, GUID, PCI address and NUMA node, and each port's interface and MTU.",
	.by_default = true,
	.default_interval_ns = NS_PER_MINUTE,
	.budget_ns = NS_PER_SECOND,
	.describes_devices = true,
	SOURCES(&device_source, &port_source),
	FAMILIES(families),
	.list_entries = list_files,
};
