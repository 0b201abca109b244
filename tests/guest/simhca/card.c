// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A card's life and its settings. Its sensors and reporters go when it is removed, and its bus
 * when no function on it is in use any more.
 */
#include "card.h"

#include <linux/debugfs.h>

#define CARD(member) SIM_KEY(struct sim_card, member)
#define DEVICE(member) SIM_KEY(struct sim_pci_device, member)

static const struct sim_member card_strings[] = { CARD(name), CARD(hwmon_name), {} };

static const struct sim_member card_numbers[] = {
	CARD(domain), CARD(numa_node), CARD(has_switch), CARD(functions), CARD(has_devlink), {},
};

static const struct sim_member card_knobs[] = { CARD(fail_sensors), CARD(hang_sensors), {} };

/* Linux 6.12 reads a device's greatest speed only once. */
static const struct sim_member device_numbers[] = {
	DEVICE(max_speed),
	DEVICE(max_width),
	DEVICE(has_aer),
	{},
};

static const struct sim_member device_knobs[] = { DEVICE(speed), DEVICE(width), {} };

static LIST_HEAD(cards);
static DEFINE_MUTEX(cards_lock);

/* Cuts NUMBER/ off the front of a key. */
static int take_number(char **key, unsigned int limit)
{
	const char *digits = strsep(key, "/");
	unsigned int number;

	return *key && !kstrtouint(digits, 10, &number) && number < limit ? number : -EINVAL;
}

static bool take_prefix(char **key, const char *prefix)
{
	size_t length = str_has_prefix(*key, prefix);

	*key += length;
	return length;
}

static int set_device(struct sim_card *card, char *key, const char *value)
{
	int place = take_number(&key, SIM_PCI_DEVICES), err;
	u32 bits;

	if (place < 0)
		return place;
	if (card->adapter && take_prefix(&key, "error/"))
		return kstrtou32(value, 0, &bits) ?: sim_pci_raise_error(card, place, key, bits);
	err = sim_set_member(NULL, device_knobs, &card->devices[place], key, value);
	if (err == -ENOENT && !card->adapter)
		err = sim_set_member(NULL, device_numbers, &card->devices[place], key, value);
	return err;
}

/* A line is part of the description while the card has no adapter yet, and a setting after. */
static int apply_line(void *object, char *key, char *value)
{
	struct sim_card *card = object;
	u32 number;

	if (take_prefix(&key, "device/"))
		return set_device(card, key, value);
	if (take_prefix(&key, "sensor/")) {
		int sensor = take_number(&key, SIM_SENSORS);

		return sensor < 0 ? sensor : sim_set_sensor(card, sensor, key, value);
	}
	if (take_prefix(&key, "health/"))
		return kstrtou32(value, 0, &number) ?: sim_health_request(card, key, number);
	return card->adapter ? sim_set_member(NULL, card_knobs, card, key, value)
			     : sim_set_member(card_strings, card_numbers, card, key, value);
}

int sim_apply_card_settings(struct sim_card *card, char *text)
{
	int err;

	mutex_lock(&card->request_lock);
	err = sim_parse_lines(text, apply_line, card);
	sim_pci_update_links(card);
	mutex_unlock(&card->request_lock);
	wake_up_all(&card->released);
	return err;
}

void sim_show_card_status(struct sim_card *card, struct seq_file *file)
{
	seq_printf(file, "sensors/reads=%d\n", atomic_read(&card->sensor_reads));
	seq_printf(file, "sensors/writes=%d\n", atomic_read(&card->sensor_writes));
	seq_printf(file, "waiting=%d\n", atomic_read(&card->waiting));
	sim_show_health(card, file);
}

static void free_card(struct kref *users)
{
	struct sim_card *card = container_of(users, struct sim_card, users);

	sim_pci_remove(card);
	kfree(card->text);
	kfree(card);
}

void sim_card_put(struct sim_card *card)
{
	kref_put(&card->users, free_card);
}

static void destroy(struct sim_card *card)
{
	debugfs_remove(card->dir);
	sim_health_remove(card);
	sim_sensors_remove(card);
	sim_card_put(card);
}

static bool is_possible(const struct sim_card *card)
{
	if (card->numa_node != SIM_NONE &&
	    (card->numa_node >= MAX_NUMNODES || !node_online(card->numa_node)))
		return false;
	return card->name && card->domain && card->domain <= U16_MAX && card->functions &&
	       card->functions <= SIM_FUNCTIONS;
}

static int build(struct sim_card *card)
{
	int err = sim_parse_lines(card->text, apply_line, card);

	if (!err)
		err = is_possible(card) ? sim_pci_add(card) : -EINVAL;
	if (!err)
		err = sim_sensors_add(card);
	if (!err && card->has_devlink)
		err = sim_health_add(card);
	if (err)
		return err;
	card->dir = sim_publish_card(card, card->name);
	return PTR_ERR_OR_ZERO(card->dir);
}

int sim_card_create(const char *description)
{
	struct sim_card *card = kzalloc(sizeof(*card), GFP_KERNEL);
	int err;

	if (!card)
		return -ENOMEM;
	kref_init(&card->users);
	raw_spin_lock_init(&card->space_lock);
	mutex_init(&card->request_lock);
	init_waitqueue_head(&card->released);
	card->numa_node = SIM_NONE;
	card->hwmon_name = "simhca";
	card->text = kstrdup(description, GFP_KERNEL);
	err = card->text ? build(card) : -ENOMEM;
	if (err) {
		destroy(card);
		return err;
	}
	mutex_lock(&cards_lock);
	list_add(&card->node, &cards);
	mutex_unlock(&cards_lock);
	return 0;
}

int sim_card_remove(const char *name)
{
	struct sim_card *card, *found = NULL;

	mutex_lock(&cards_lock);
	list_for_each_entry(card, &cards, node) {
		if (!name || sysfs_streq(card->name, name)) {
			list_del(&card->node);
			found = card;
			break;
		}
	}
	mutex_unlock(&cards_lock);
	if (!found)
		return -ENODEV;
	destroy(found);
	return 0;
}

struct device *sim_card_get_function(const char *address, struct sim_card **owner)
{
	unsigned int domain, bus, slot, function;
	struct pci_dev *device = NULL;
	struct sim_card *card;

	if (sscanf(address, "%x:%x:%x.%u", &domain, &bus, &slot, &function) != 4)
		return NULL;
	mutex_lock(&cards_lock);
	list_for_each_entry(card, &cards, node) {
		if (card->domain == domain && card->bus_numbers.end == bus) {
			device =
				pci_get_domain_bus_and_slot(domain, bus, PCI_DEVFN(slot, function));
			break;
		}
	}
	if (device) {
		kref_get(&card->users);
		*owner = card;
	}
	mutex_unlock(&cards_lock);
	return device ? &device->dev : NULL;
}
