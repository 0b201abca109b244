// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, its list of devices, and the debugfs files. */
#include "simhca.h"

#include <linux/debugfs.h>
#include <linux/module.h>

#define MAX_WRITE (1 << 20)

static struct dentry *root;
static LIST_HEAD(devices);
static DEFINE_MUTEX(devices_lock);

/* One write() is one whole request. */
static ssize_t handle_write(struct file *file, const char __user *buffer, size_t size,
			    int (*handle)(struct sim_device *sim, char *text))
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

DEFINE_REQUEST_FILE(set, sim_apply_settings);

static int status_show(struct seq_file *file, void *unused)
{
	sim_show_status(file->private, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(status);

static int create_device(struct sim_device *unused, char *text)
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
	if (err)
		goto free_device;

	sim->dir = debugfs_create_dir(sim->config.name, root);
	err = PTR_ERR_OR_ZERO(sim->dir);
	if (err)
		goto free_device;
	err = sim_device_register(sim);
	if (err)
		goto remove_dir;
	debugfs_create_file("set", 0200, sim->dir, sim, &set_fops);
	debugfs_create_file("status", 0400, sim->dir, sim, &status_fops);

	mutex_lock(&devices_lock);
	list_add(&sim->node, &devices);
	mutex_unlock(&devices_lock);
	return 0;

remove_dir:
	debugfs_remove(sim->dir);
free_device:
	sim_device_free(sim);
	return err;
}
DEFINE_REQUEST_FILE(create, create_device);

static void destroy_device(struct sim_device *sim)
{
	debugfs_remove(sim->dir);
	sim_device_free(sim);
}

static int remove_device(struct sim_device *unused, char *name)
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
	destroy_device(found);
	return 0;
}
DEFINE_REQUEST_FILE(remove, remove_device);

static int __init simhca_init(void)
{
	root = debugfs_create_dir("simhca", NULL);
	debugfs_create_file("create", 0200, root, NULL, &create_fops);
	debugfs_create_file("remove", 0200, root, NULL, &remove_fops);
	return PTR_ERR_OR_ZERO(root);
}

static void __exit simhca_exit(void)
{
	struct sim_device *sim, *next;

	list_for_each_entry_safe(sim, next, &devices, node)
		destroy_device(sim);
	debugfs_remove(root);
}

module_init(simhca_init);
module_exit(simhca_exit);
MODULE_DESCRIPTION("Simulated RDMA adapter for tests");
MODULE_LICENSE("Dual MIT/GPL");
