/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A card on a software PCI bus of its own, with temperature sensors and health reporters. */
#ifndef SIMHCA_CARD_H
#define SIMHCA_CARD_H

#include "simhca.h"

#include <linux/hwmon.h>
#include <linux/pci.h>

#define SIM_FUNCTIONS 8
#define SIM_SENSORS 8

/* From the top. Without a switch, the adapter's functions follow the root port. */
#define SIM_PCI_DEVICES (3 + SIM_FUNCTIONS)

/* Speeds are the registers' codes: 1 for 2.5 GT/s, 2 for 5, and so on. */
struct sim_pci_device {
	u32 max_speed, max_width, speed, width, has_aer;
	u8 bus, devfn;
	/* Configuration space, up to the end of the AER capability. */
	u8 space[PCI_CFG_SPACE_SIZE + 0x40];
};

struct sim_sensor {
	const char *label;
	/* A mask of HWMON_T_*, and the values by hwmon_temp_* in thousandths of a degree. */
	u32 files;
	int values[32];
};

struct sim_card {
	struct list_head node;
	struct kref users;
	struct dentry *dir;
	/* The strings point into this. */
	char *text;
	const char *name, *hwmon_name;
	u32 domain, numa_node, has_switch, functions, has_devlink;

	/* Guards the devices. The PCI core calls with interrupts off. */
	raw_spinlock_t space_lock;
	struct sim_pci_device devices[SIM_PCI_DEVICES];
	struct pci_sysdata sysdata;
	struct resource bus_numbers;
	struct pci_host_bridge *bridge;
	int irq;
	/* The first function, which has the sensors and the reporters. */
	struct device *adapter;

	struct sim_sensor sensors[SIM_SENSORS];
	u32 sensor_files[SIM_SENSORS + 1];
	struct hwmon_channel_info channel;
	const struct hwmon_channel_info *channels[2];
	struct hwmon_chip_info chip;
	struct device *hwmon;
	u32 fail_sensors, hang_sensors;
	atomic_t sensor_reads, sensor_writes, waiting;

	struct sim_health *health;
	/* Requests come one at a time. */
	struct mutex request_lock;
	wait_queue_head_t released;
};

static inline unsigned int sim_bridge_count(const struct sim_card *card)
{
	return card->has_switch ? 3 : 1;
}

/* health.c. sim_health_remove() also undoes a sim_health_add() that failed half way. */
int sim_health_add(struct sim_card *card);
void sim_health_remove(struct sim_card *card);
int sim_health_request(struct sim_card *card, char *key, u32 value);
void sim_show_health(struct sim_card *card, struct seq_file *file);

/* pci.c. Likewise. */
int sim_pci_add(struct sim_card *card);
void sim_pci_remove(struct sim_card *card);
void sim_pci_update_links(struct sim_card *card);
int sim_pci_raise_error(struct sim_card *card, unsigned int place, const char *severity, u32 bits);

/* sensors.c */
int sim_sensors_add(struct sim_card *card);
void sim_sensors_remove(struct sim_card *card);
int sim_set_sensor(struct sim_card *card, unsigned int number, const char *file, const char *value);

#endif
