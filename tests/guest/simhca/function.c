// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The parent device, with the sysfs entries of a PCI function that tell a reader the driver and
 * the place in SR-IOV. A function lasts while an RDMA device or a virtual function refers to it.
 */
#include "simhca.h"

struct sim_function {
	struct list_head node;
	unsigned int users;
	struct device *device;
	/* These three are set while an RDMA device is bound. */
	struct kobject *drivers, *driver;
	struct sim_function *physfn;
	char name[IB_DEVICE_NAME_MAX + sizeof("simhca-")];
};

static LIST_HEAD(functions);
static DEFINE_MUTEX(functions_lock);

static struct sim_function *get_function(const char *name)
{
	struct sim_function *function, *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new)
		return NULL;
	snprintf(new->name, sizeof(new->name), "simhca-%s", name);
	list_for_each_entry(function, &functions, node) {
		if (!strcmp(function->name, new->name)) {
			kfree(new);
			function->users++;
			return function;
		}
	}
	new->device = root_device_register(new->name);
	if (IS_ERR(new->device)) {
		kfree(new);
		return NULL;
	}
	new->users = 1;
	list_add(&new->node, &functions);
	return new;
}

static void put_function(struct sim_function *function)
{
	if (!function || --function->users)
		return;
	list_del(&function->node);
	root_device_unregister(function->device);
	kfree(function);
}

static ssize_t sriov_numvfs_show(struct device *device, struct device_attribute *attr, char *buffer)
{
	struct sim_device *sim = dev_get_drvdata(device);

	return sysfs_emit(buffer, "%u\n", READ_ONCE(sim->sriov_numvfs));
}
static DEVICE_ATTR_RO(sriov_numvfs);

static int bind_locked(struct sim_device *sim)
{
	struct sim_function *function = get_function(sim->config.function);
	struct kobject *dir;
	int err;

	if (!function)
		return -ENOMEM;
	if (dev_get_drvdata(function->device)) {
		put_function(function);
		return -EBUSY;
	}
	dev_set_drvdata(function->device, sim);
	sim->function = function;
	sim->ib.dev.parent = function->device;
	dir = &function->device->kobj;

	function->drivers = kobject_create_and_add("drivers", dir);
	if (!function->drivers)
		return -ENOMEM;
	function->driver = kobject_create_and_add(sim->config.driver, function->drivers);
	if (!function->driver)
		return -ENOMEM;
	err = sysfs_create_link(dir, function->driver, "driver");
	if (!err && sim->config.sriov)
		err = device_create_file(function->device, &dev_attr_sriov_numvfs);
	if (err || !sim->config.physfn)
		return err;

	function->physfn = get_function(sim->config.physfn);
	if (!function->physfn)
		return -ENOMEM;
	return sysfs_create_link(dir, &function->physfn->device->kobj, "physfn");
}

/* sim_function_unbind() also undoes a binding that failed half way. */
int sim_function_bind(struct sim_device *sim)
{
	int err;

	mutex_lock(&functions_lock);
	err = bind_locked(sim);
	mutex_unlock(&functions_lock);
	return err;
}

void sim_function_unbind(struct sim_device *sim)
{
	struct sim_function *function = sim->function;

	if (!function)
		return;
	mutex_lock(&functions_lock);
	device_remove_file(function->device, &dev_attr_sriov_numvfs);
	sysfs_remove_link(&function->device->kobj, "physfn");
	sysfs_remove_link(&function->device->kobj, "driver");
	kobject_put(function->driver);
	kobject_put(function->drivers);
	put_function(function->physfn);
	function->driver = NULL;
	function->drivers = NULL;
	function->physfn = NULL;
	dev_set_drvdata(function->device, NULL);
	put_function(function);
	mutex_unlock(&functions_lock);
}
