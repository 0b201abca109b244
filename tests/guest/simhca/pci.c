// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A card's PCI domain, which exists only as configuration space. The kernel's own PCI core
 * enumerates it and makes its sysfs files, and the kernel's AER driver counts its errors.
 */
#include "card.h"

#include <linux/bitfield.h>
#include <linux/interrupt.h>
#include <linux/irq.h>

/* Not 0, since the AER driver distrusts a source on that bus. */
#define ROOT_BUS 0x10
#define EXPRESS 0x40
#define AER PCI_CFG_SPACE_SIZE
/* A window whose base is above its limit is closed. */
#define CLOSED_IO_WINDOW 0xf0
#define CLOSED_MEMORY_WINDOW 0xfff0

/* By place, and last for the adapter. The identifiers are of parts that need no quirk. */
static const struct model {
	u16 vendor, device, class, type;
} models[] = {
	{ PCI_VENDOR_ID_AMD, 0x14ab, PCI_CLASS_BRIDGE_PCI, PCI_EXP_TYPE_ROOT_PORT },
	{ PCI_VENDOR_ID_LSI_LOGIC, 0xc030, PCI_CLASS_BRIDGE_PCI, PCI_EXP_TYPE_UPSTREAM },
	{ PCI_VENDOR_ID_LSI_LOGIC, 0xc030, PCI_CLASS_BRIDGE_PCI, PCI_EXP_TYPE_DOWNSTREAM },
	{ PCI_VENDOR_ID_MELLANOX, 0x1021, PCI_CLASS_NETWORK_ETHERNET, PCI_EXP_TYPE_ENDPOINT },
};

/* All other registers ignore writes. */
static const struct writable {
	unsigned int offset, size;
	bool one_clears;
} writables[] = {
	{ PCI_COMMAND, 2 },
	{ EXPRESS + PCI_EXP_DEVCTL, 2 },
	{ AER + PCI_ERR_UNCOR_STATUS, 4, true },
	{ AER + PCI_ERR_COR_STATUS, 4, true },
	{ AER + PCI_ERR_ROOT_COMMAND, 4 },
	{ AER + PCI_ERR_ROOT_STATUS, 4, true },
};

static const struct severity {
	const char *name;
	unsigned int status;
	u32 root_status;
} severities[] = {
	{ "correctable", PCI_ERR_COR_STATUS, PCI_ERR_ROOT_COR_RCV },
	{ "nonfatal", PCI_ERR_UNCOR_STATUS, PCI_ERR_ROOT_UNCOR_RCV | PCI_ERR_ROOT_NONFATAL_RCV },
	{ "fatal", PCI_ERR_UNCOR_STATUS,
	  PCI_ERR_ROOT_UNCOR_RCV | PCI_ERR_ROOT_FATAL_RCV | PCI_ERR_ROOT_FIRST_FATAL },
};

static unsigned int device_count(const struct sim_card *card)
{
	return sim_bridge_count(card) + card->functions;
}

static void put(struct sim_pci_device *device, unsigned int offset, unsigned int size, u32 value)
{
	for (; size--; value >>= 8)
		device->space[offset++] = value;
}

static struct sim_card *card_of(struct pci_bus *bus)
{
	return container_of(to_pci_sysdata(bus), struct sim_card, sysdata);
}

static struct sim_pci_device *find_device(struct pci_bus *bus, unsigned int devfn)
{
	struct sim_card *card = card_of(bus);
	unsigned int place;

	for (place = 0; place < device_count(card); place++)
		if (card->devices[place].bus == bus->number && card->devices[place].devfn == devfn)
			return &card->devices[place];
	return NULL;
}

static int read_space(struct pci_bus *bus, unsigned int devfn, int offset, int size, u32 *value)
{
	struct sim_pci_device *device = find_device(bus, devfn);
	unsigned long flags;

	*value = device ? 0 : U32_MAX;
	if (!device)
		return PCIBIOS_DEVICE_NOT_FOUND;
	raw_spin_lock_irqsave(&card_of(bus)->space_lock, flags);
	if (offset + size <= sizeof(device->space))
		while (size--)
			*value = *value << 8 | device->space[offset + size];
	raw_spin_unlock_irqrestore(&card_of(bus)->space_lock, flags);
	return PCIBIOS_SUCCESSFUL;
}

static void write_byte(struct sim_pci_device *device, unsigned int offset, u8 value)
{
	const struct writable *field;

	for (field = writables; field < writables + ARRAY_SIZE(writables); field++)
		if (offset >= field->offset && offset < field->offset + field->size)
			device->space[offset] =
				field->one_clears ? device->space[offset] & ~value : value;
}

static int write_space(struct pci_bus *bus, unsigned int devfn, int offset, int size, u32 value)
{
	struct sim_pci_device *device = find_device(bus, devfn);
	unsigned long flags;

	if (!device)
		return PCIBIOS_DEVICE_NOT_FOUND;
	raw_spin_lock_irqsave(&card_of(bus)->space_lock, flags);
	for (; size--; value >>= 8)
		write_byte(device, offset++, value);
	raw_spin_unlock_irqrestore(&card_of(bus)->space_lock, flags);
	return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops space_ops = { .read = read_space, .write = write_space };

void sim_pci_update_links(struct sim_card *card)
{
	struct sim_pci_device *device;

	raw_spin_lock_irq(&card->space_lock);
	for (device = card->devices; device < card->devices + device_count(card); device++)
		put(device, EXPRESS + PCI_EXP_LNKSTA, 2,
		    FIELD_PREP(PCI_EXP_LNKSTA_CLS, device->speed) |
			    FIELD_PREP(PCI_EXP_LNKSTA_NLW, device->width));
	raw_spin_unlock_irq(&card->space_lock);
}

/* The bus numbers are in place, as if firmware had assigned them. */
static void describe_bridge(struct sim_pci_device *device, u8 last_bus)
{
	put(device, PCI_HEADER_TYPE, 1, PCI_HEADER_TYPE_BRIDGE);
	put(device, PCI_PRIMARY_BUS, 1, device->bus);
	put(device, PCI_SECONDARY_BUS, 1, device->bus + 1);
	put(device, PCI_SUBORDINATE_BUS, 1, last_bus);
	put(device, PCI_IO_BASE, 1, CLOSED_IO_WINDOW);
	put(device, PCI_MEMORY_BASE, 2, CLOSED_MEMORY_WINDOW);
	put(device, PCI_PREF_MEMORY_BASE, 2, CLOSED_MEMORY_WINDOW);
}

static void describe_device(struct sim_card *card, unsigned int place)
{
	struct sim_pci_device *device = &card->devices[place];
	unsigned int bridges = sim_bridge_count(card);
	const struct model *model = &models[place < bridges ? place : ARRAY_SIZE(models) - 1];
	u32 max_speed = device->max_speed & PCI_EXP_LNKCAP_SLS;

	device->bus = ROOT_BUS + min(place, bridges);
	device->devfn = place - min(place, bridges);
	put(device, PCI_VENDOR_ID, 2, model->vendor);
	put(device, PCI_DEVICE_ID, 2, model->device);
	put(device, PCI_CLASS_DEVICE, 2, model->class);
	put(device, PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
	put(device, PCI_CAPABILITY_LIST, 1, EXPRESS);
	if (place < bridges)
		describe_bridge(device, ROOT_BUS + bridges);
	else if (card->functions > 1)
		put(device, PCI_HEADER_TYPE, 1, BIT(7));

	put(device, EXPRESS + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_EXP);
	put(device, EXPRESS + PCI_EXP_FLAGS, 2,
	    FIELD_PREP(PCI_EXP_FLAGS_VERS, 2) | FIELD_PREP(PCI_EXP_FLAGS_TYPE, model->type));
	put(device, EXPRESS + PCI_EXP_LNKCAP, 4,
	    max_speed | FIELD_PREP(PCI_EXP_LNKCAP_MLW, device->max_width));
	put(device, EXPRESS + PCI_EXP_LNKCAP2, 4, GENMASK(max_speed, 0) & ~1);
	put(device, EXPRESS + PCI_EXP_LNKCTL2, 2, max_speed);
	if (device->has_aer)
		put(device, AER, 4, PCI_EXT_CAP_ID_ERR | 1 << 16);
}

static int add_interrupt(struct sim_card *card)
{
	/* With this module as the owner, it could not be unloaded while it has a card. */
	int irq = __irq_alloc_descs(-1, 0, 1, NUMA_NO_NODE, NULL, NULL);

	if (irq < 0)
		return irq;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(irq, IRQ_NOREQUEST);
	card->irq = irq;
	return 0;
}

static int scan(struct sim_card *card)
{
	struct pci_dev *root_port, *adapter;
	int err = pci_scan_root_bus_bridge(card->bridge);

	if (err) {
		card->bridge->bus = NULL;
		return err;
	}
	root_port = pci_get_domain_bus_and_slot(card->domain, ROOT_BUS, 0);
	adapter = pci_get_domain_bus_and_slot(card->domain, card->bus_numbers.end, 0);
	if (adapter)
		card->adapter = &adapter->dev;
	/* The port has no interrupt pin, so nothing routes this anew. */
	if (root_port)
		root_port->irq = card->irq;
	pci_dev_put(root_port);
	pci_bus_add_devices(card->bridge->bus);
	return adapter ? 0 : -ENODEV;
}

int sim_pci_add(struct sim_card *card)
{
	unsigned int place;
	int err = add_interrupt(card);

	if (err)
		return err;
	for (place = 0; place < device_count(card); place++)
		describe_device(card, place);
	sim_pci_update_links(card);

	card->bridge = pci_alloc_host_bridge(0);
	if (!card->bridge)
		return -ENOMEM;
	card->sysdata = (struct pci_sysdata){ .domain = card->domain, .node = card->numa_node };
	card->bus_numbers = (struct resource){ .start = ROOT_BUS,
					       .end = ROOT_BUS + sim_bridge_count(card),
					       .flags = IORESOURCE_BUS };
	pci_add_resource(&card->bridge->windows, &card->bus_numbers);
	card->bridge->sysdata = &card->sysdata;
	card->bridge->ops = &space_ops;
	card->bridge->busnr = ROOT_BUS;
	card->bridge->native_pme = false;

	pci_lock_rescan_remove();
	err = scan(card);
	pci_unlock_rescan_remove();
	return err;
}

void sim_pci_remove(struct sim_card *card)
{
	put_device(card->adapter);
	if (card->bridge && card->bridge->bus) {
		pci_lock_rescan_remove();
		pci_stop_root_bus(card->bridge->bus);
		pci_remove_root_bus(card->bridge->bus);
		pci_unlock_rescan_remove();
	}
	if (card->bridge)
		pci_free_host_bridge(card->bridge);
	if (card->irq)
		irq_free_desc(card->irq);
}

/*
 * Sets the registers as an error message does, and returns when the kernel has dealt with the root
 * port's interrupt. aer_inject would do the same, but keeps pointers to a bus that has gone.
 */
int sim_pci_raise_error(struct sim_card *card, unsigned int place, const char *name, u32 bits)
{
	struct sim_pci_device *root_port = card->devices, *source = &card->devices[place];
	const struct severity *severity = severities;
	u32 id = PCI_DEVID(source->bus, source->devfn);
	int err;

	while (strcmp(severity->name, name))
		if (++severity == severities + ARRAY_SIZE(severities))
			return -ENOENT;
	if (place >= device_count(card) || !source->has_aer || !root_port->has_aer)
		return -EOPNOTSUPP;

	raw_spin_lock_irq(&card->space_lock);
	put(source, AER + severity->status, 4, bits);
	put(root_port, AER + PCI_ERR_ROOT_STATUS, 4, severity->root_status);
	put(root_port, AER + PCI_ERR_ROOT_ERR_SRC, 4, id << 16 | id);
	raw_spin_unlock_irq(&card->space_lock);
	err = generic_handle_irq_safe(card->irq);
	synchronize_irq(card->irq);
	return err;
}
