// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, its list of devices, and the debugfs files. */
#include "simhca.h"

#include <linux/debugfs.h>
#include <linux/module.h>

#define MAX_WRITE (1 << 21)

static struct dentry *root, *interfaces_dir, *cards_dir;
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);

/* One write() is one whole request. */
static ssize_t handle_write(struct file *file, const char __user *buffer, size_t size,
			    int (*handle)(void *object, char *text))
{
	char *text;
	int err;

	if (size > MAX_WRITE)
		return -E2BIG;
	text = memdup_user_nul(buffer, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	err = handle(file_inode(file)->i_private, text);
	kfree(text);
	return err ? err : size;
}

#define DEFINE_REQUEST_FILE(name, handle)                                                      \
	static ssize_t name##_write(struct file *file, const char __user *buffer, size_t size, \
				    loff_t *offset)                                            \
	{                                                                                      \
		return handle_write(file, buffer, size, handle);                               \
	}                                                                                      \
	static const struct file_operations name##_fops = { .owner = THIS_MODULE,              \
							    .write = name##_write }

static int set_device(void *sim, char *text)
{
	return sim_apply_settings(sim, text);
}
DEFINE_REQUEST_FILE(set, set_device);

static int status_show(struct seq_file *file, void *unused)
{
	sim_show_status(file->private, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(status);

int sim_publish_device(struct sim_device *sim)
{
	int err;

	sim->dir = debugfs_create_dir(sim->config.name, root);
	if (IS_ERR(sim->dir))
		return PTR_ERR(sim->dir);
	err = sim_device_register(sim);
	if (err) {
		debugfs_remove(sim->dir);
		return err;
	}
	debugfs_create_file("set", 0200, sim->dir, sim, &set_fops);
	debugfs_create_file("status", 0400, sim->dir, sim, &status_fops);
	debugfs_create_file("wire", 0600, sim->dir, sim, &sim_wire_fops);
	return 0;
}

void sim_destroy_device(struct sim_device *sim)
{
	debugfs_remove(sim->dir);
	sim_device_free(sim);
}

static int create_device(void *unused, char *text)
{
	char *settings = strstr(text, "\n\n");
	struct sim_device *sim;
	int err;

	/* Settings after an empty line are in place before anyone can see the device. */
	if (settings)
		*settings++ = '\0';
	sim = sim_device_new(text);
	if (IS_ERR(sim))
		return PTR_ERR(sim);
	err = sim_apply_settings(sim, settings);
	if (!err)
		err = sim_publish_device(sim);
	if (err) {
		sim_device_free(sim);
		return err;
	}

	mutex_lock(&devices_lock);
	list_add(&sim->node, &devices);
	mutex_unlock(&devices_lock);
	return 0;
}
DEFINE_REQUEST_FILE(create, create_device);

static int remove_device(void *unused, char *name)
{
	struct sim_device *sim, *found = NULL;

	mutex_lock(&devices_lock);
	list_for_each_entry(sim, &devices, node) {
		if (sysfs_streq(sim->config.name, name)) {
			list_del(&sim->node);
			found = sim;
			break;
		}
	}
	mutex_unlock(&devices_lock);
	if (!found)
		return -ENODEV;
	sim_destroy_device(found);
	return 0;
}
DEFINE_REQUEST_FILE(remove, remove_device);

static int set_interface(void *interface, char *text)
{
	return sim_apply_interface_settings(interface, text);
}
DEFINE_REQUEST_FILE(interface_set, set_interface);

static int interface_status_show(struct seq_file *file, void *unused)
{
	sim_show_interface_status(file->private, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(interface_status);

static void destroy_interface(struct sim_interface *interface)
{
	debugfs_remove(interface->dir);
	sim_interface_free(interface);
}

static int create_interface(void *unused, char *text)
{
	struct sim_interface *interface = sim_interface_new(text);
	int err;

	if (IS_ERR(interface))
		return PTR_ERR(interface);
	interface->dir = debugfs_create_dir(interface->config.name, interfaces_dir);
	err = PTR_ERR_OR_ZERO(interface->dir);
	if (!err)
		err = sim_interface_register(interface);
	if (err) {
		destroy_interface(interface);
		return err;
	}
	debugfs_create_file("set", 0200, interface->dir, interface, &interface_set_fops);
	debugfs_create_file("status", 0400, interface->dir, interface, &interface_status_fops);
	return 0;
}
DEFINE_REQUEST_FILE(interface_create, create_interface);

static int remove_interface(void *unused, char *name)
{
	struct sim_interface *interface = sim_interface_take(name);

	if (!interface)
		return -ENODEV;
	destroy_interface(interface);
	return 0;
}
DEFINE_REQUEST_FILE(interface_remove, remove_interface);

static int set_card(void *card, char *text)
{
	return sim_apply_card_settings(card, text);
}
DEFINE_REQUEST_FILE(card_set, set_card);

static int card_status_show(struct seq_file *file, void *unused)
{
	sim_show_card_status(file->private, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(card_status);

struct dentry *sim_publish_card(struct sim_card *card, const char *name)
{
	struct dentry *dir = debugfs_create_dir(name, cards_dir);

	debugfs_create_file("set", 0200, dir, card, &card_set_fops);
	debugfs_create_file("status", 0400, dir, card, &card_status_fops);
	return dir;
}

static int create_card(void *unused, char *text)
{
	return sim_card_create(text);
}
DEFINE_REQUEST_FILE(card_create, create_card);

static int remove_card(void *unused, char *name)
{
	return sim_card_remove(name);
}
DEFINE_REQUEST_FILE(card_remove, remove_card);

static int __init simhca_init(void)
{
	root = debugfs_create_dir("simhca", NULL);
	debugfs_create_file("create", 0200, root, NULL, &create_fops);
	debugfs_create_file("remove", 0200, root, NULL, &remove_fops);
	interfaces_dir = debugfs_create_dir("interfaces", root);
	debugfs_create_file("create", 0200, interfaces_dir, NULL, &interface_create_fops);
	debugfs_create_file("remove", 0200, interfaces_dir, NULL, &interface_remove_fops);
	cards_dir = debugfs_create_dir("cards", root);
	debugfs_create_file("create", 0200, cards_dir, NULL, &card_create_fops);
	debugfs_create_file("remove", 0200, cards_dir, NULL, &card_remove_fops);
	return PTR_ERR_OR_ZERO(root);
}

static void __exit simhca_exit(void)
{
	struct sim_device *sim, *next;
	struct sim_interface *interface;

	/* These go first, since a device's query may be waiting for one. */
	while ((interface = sim_interface_take(NULL)))
		destroy_interface(interface);
	list_for_each_entry_safe(sim, next, &devices, node)
		sim_destroy_device(sim);
	while (!sim_card_remove(NULL))
		continue;
	debugfs_remove(root);
}

module_init(simhca_init);
module_exit(simhca_exit);
MODULE_DESCRIPTION("Simulated RDMA adapter for tests");
MODULE_LICENSE("Dual MIT/GPL");
