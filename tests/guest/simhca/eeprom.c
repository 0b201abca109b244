// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The memory of the module in an interface's cage, and a record of what was asked of it. The model
 * is mlx5, which also ignores the bank.
 */
#include "simhca.h"

#define HALF ETH_MODULE_EEPROM_PAGE_LEN
#define FIRST_ADDRESS 0x50

enum identifier {
	SFP = 0x03,
	QSFP = 0x0c,
	QSFP_PLUS = 0x0d,
	QSFP28 = 0x11
};

/* The lower half is the same whichever page is selected. */
static unsigned long half_index(u8 address, u8 page, u32 offset)
{
	return address << 16 | (offset < HALF ? 0 : page + 1);
}

static struct xarray *fitted(struct sim_cage *cage)
{
	return &cage->modules[cage->fitted];
}

static struct xarray *spare(struct sim_cage *cage)
{
	return &cage->modules[!cage->fitted];
}

static void erase(struct xarray *module)
{
	unsigned long index;
	u8 *half;

	xa_for_each(module, index, half) kfree(half);
	xa_destroy(module);
}

static void swap_modules(struct sim_cage *cage)
{
	erase(fitted(cage));
	cage->fitted = !cage->fitted;
}

void sim_cage_init(struct sim_cage *cage)
{
	xa_init(fitted(cage));
	xa_init(spare(cage));
	xa_init(&cage->reads);
}

void sim_cage_free(struct sim_cage *cage)
{
	erase(fitted(cage));
	erase(spare(cage));
	xa_destroy(&cage->reads);
}

int sim_start_module(struct sim_interface *interface, char *key, char *text)
{
	erase(spare(&interface->cage));
	interface->cage.reads_to_swap = 0;
	return 0;
}

/* `key` is ADDRESS/PAGE/OFFSET. */
int sim_load_module_half(struct sim_interface *interface, char *key, char *digits)
{
	u8 address, page, offset, *half;
	int err;

	if (sscanf(key, "%hhu/%hhu/%hhu", &address, &page, &offset) != 3 || offset % HALF ||
	    strlen(digits) != 2 * HALF)
		return -EINVAL;
	half = kmalloc(HALF, GFP_KERNEL);
	if (!half)
		return -ENOMEM;
	err = hex2bin(half, digits, HALF);
	if (!err)
		err = xa_insert(spare(&interface->cage), half_index(address, page, offset), half,
				GFP_KERNEL);
	if (err)
		kfree(half);
	return err;
}

int sim_swap_module(struct sim_interface *interface, char *key, char *reads)
{
	int err = kstrtou32(reads, 0, &interface->cage.reads_to_swap);

	if (!err && !interface->cage.reads_to_swap)
		swap_modules(&interface->cage);
	return err;
}

int sim_forget_module_reads(struct sim_interface *interface, char *key, char *text)
{
	xa_destroy(&interface->cage.reads);
	return 0;
}

/* Equal reads share a count, so the record stays small however long a test runs. */
static int record(struct sim_cage *cage, const struct ethtool_module_eeprom *read)
{
	unsigned long index = (u64)read->i2c_address << 32 | (u64)read->bank << 24 |
			      read->page << 16 | read->offset << 8 | read->length;
	unsigned long count = xa_to_value(xa_load(&cage->reads, index));

	return xa_err(xa_store(&cage->reads, index, xa_mk_value(count + 1), GFP_KERNEL));
}

void sim_show_module_reads(struct sim_cage *cage, struct seq_file *file)
{
	unsigned long index;
	void *count;

	xa_for_each(&cage->reads, index, count)
		seq_printf(file, "module_reads/%010lx=%lu\n", index, xa_to_value(count));
}

/* The read lies within one half. Returns how many bytes the module gave. */
static int read_half(struct sim_interface *interface, const struct ethtool_module_eeprom *read)
{
	struct sim_cage *cage = &interface->cage;
	const u8 *half;
	int result;

	memset(read->data, 0, read->length);
	mutex_lock(&interface->lock);
	half = xa_load(fitted(cage),
		       half_index(read->i2c_address, interface->link.ignores_page ? 0 : read->page,
				  read->offset));
	result = record(cage, read);
	if (!result)
		result = half ? (int)min(read->length, interface->link.module_read_limit) : -EIO;
	if (result > 0)
		memcpy(read->data, half + read->offset % HALF, result);
	if (cage->reads_to_swap && !--cage->reads_to_swap)
		swap_modules(cage);
	mutex_unlock(&interface->lock);
	return result;
}

int sim_get_module_eeprom_by_page(struct net_device *netdev,
				  const struct ethtool_module_eeprom *read,
				  struct netlink_ext_ack *extack)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_GET_MODULE_EEPROM_BY_PAGE);

	return err ? err : read_half(interface, read);
}

static int identify(struct sim_interface *interface, struct ethtool_modinfo *info)
{
	u8 bytes[2];
	struct ethtool_module_eeprom read = { .i2c_address = FIRST_ADDRESS,
					      .length = sizeof(bytes),
					      .data = bytes };

	if (read_half(interface, &read) != sizeof(bytes))
		return -EIO;
	if (bytes[0] == SFP) {
		info->type = ETH_MODULE_SFF_8472;
		info->eeprom_len = ETH_MODULE_SFF_8472_LEN;
	} else if (bytes[0] == QSFP28 || (bytes[0] == QSFP_PLUS && bytes[1] >= 3)) {
		info->type = ETH_MODULE_SFF_8636;
		info->eeprom_len = ETH_MODULE_SFF_8636_MAX_LEN;
	} else if (bytes[0] == QSFP || bytes[0] == QSFP_PLUS) {
		info->type = ETH_MODULE_SFF_8436;
		info->eeprom_len = ETH_MODULE_SFF_8436_MAX_LEN;
	} else {
		return -EINVAL;
	}
	interface->cage.has_two_addresses = bytes[0] == SFP;
	return 0;
}

int sim_get_module_info(struct net_device *netdev, struct ethtool_modinfo *info)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int err = sim_interface_call(interface, SIM_GET_MODULE_INFO);

	return err ? err : identify(interface, info);
}

/* In one run of offsets, the first 256 bytes are followed by the second address or by pages. */
static void locate(const struct sim_cage *cage, u32 position, struct ethtool_module_eeprom *read)
{
	if (cage->has_two_addresses || position < HALF) {
		read->i2c_address = FIRST_ADDRESS + position / (2 * HALF);
		read->offset = position % (2 * HALF);
	} else {
		read->i2c_address = FIRST_ADDRESS;
		read->page = position / HALF - 1;
		read->offset = HALF + position % HALF;
	}
}

/* The kernel asks get_module_info first. This call has no way to say that data is short. */
int sim_get_module_eeprom(struct net_device *netdev, struct ethtool_eeprom *range, u8 *data)
{
	struct sim_interface *interface = netdev_priv(netdev);
	int result = sim_interface_call(interface, SIM_GET_MODULE_EEPROM);
	u32 done = 0;

	while (result >= 0 && done < range->len) {
		struct ethtool_module_eeprom read = { .data = data + done };

		locate(&interface->cage, range->offset + done, &read);
		read.length = min(range->len - done, HALF - read.offset % HALF);
		result = read_half(interface, &read);
		done += read.length;
	}
	return min(result, 0);
}
