// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The parent device, with the sysfs entries of a PCI function that tell a reader the driver, the
 * place in SR-IOV and the product data. A function lasts while an RDMA device, an interface or a
 * virtual function refers to it. One that is named by an address on a card is that PCI device.
 */
#include "simhca.h"

struct sim_function {
	struct list_head node;
	unsigned int users;
	struct device *device;
	/* NULL unless the device is on a card. */
	struct sim_card *card;
	/* The RDMA device and the interfaces. The driver is bound while there is one. */
	unsigned int claims;
	struct kobject *drivers, *driver;
	/* Set while an RDMA device is bound. */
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
	new->device = sim_card_get_function(name, &new->card);
	if (!new->device)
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
	if (function->card) {
		put_device(function->device);
		sim_card_put(function->card);
	} else {
		root_device_unregister(function->device);
	}
	kfree(function);
}

static int bind_driver(struct sim_function *function, const char *driver)
{
	struct kobject *dir = &function->device->kobj;

	function->drivers = kobject_create_and_add("drivers", dir);
	if (!function->drivers)
		return -ENOMEM;
	function->driver = kobject_create_and_add(driver, function->drivers);
	if (!function->driver)
		return -ENOMEM;
	return sysfs_create_link(dir, function->driver, "driver");
}

static void release_locked(struct sim_function *function)
{
	if (!--function->claims) {
		sysfs_remove_link(&function->device->kobj, "driver");
		kobject_put(function->driver);
		kobject_put(function->drivers);
		function->driver = NULL;
		function->drivers = NULL;
	}
	put_function(function);
}

static struct sim_function *claim_locked(const char *name, const char *driver)
{
	struct sim_function *function = get_function(name);
	int err;

	if (!function)
		return ERR_PTR(-ENOMEM);
	if (function->claims++)
		err = strcmp(kobject_name(function->driver), driver) ? -EBUSY : 0;
	else
		err = bind_driver(function, driver);
	if (!err)
		return function;
	release_locked(function);
	return ERR_PTR(err);
}

struct sim_function *sim_function_claim(const char *name, const char *driver)
{
	struct sim_function *function;

	mutex_lock(&functions_lock);
	function = claim_locked(name, driver);
	mutex_unlock(&functions_lock);
	return function;
}

void sim_function_release(struct sim_function *function)
{
	if (!function)
		return;
	mutex_lock(&functions_lock);
	release_locked(function);
	mutex_unlock(&functions_lock);
}

struct device *sim_function_device(struct sim_function *function)
{
	return function->device;
}

static ssize_t sriov_numvfs_show(struct device *device, struct device_attribute *attr, char *buffer)
{
	struct sim_device *sim = dev_get_drvdata(device);

	return sysfs_emit(buffer, "%u\n", READ_ONCE(sim->sriov_numvfs));
}
static DEVICE_ATTR_RO(sriov_numvfs);

static ssize_t vpd_read(struct file *file, struct kobject *dir, struct bin_attribute *attr,
			char *buffer, loff_t offset, size_t size)
{
	struct sim_device *sim = dev_get_drvdata(kobj_to_dev(dir));

	/* One pass over the data may take several calls. */
	if (!offset)
		atomic64_inc(&sim->queries[SIM_VPD]);
	return memory_read_from_buffer(buffer, size, &offset, sim->config.vpd,
				       sim->config.vpd_size);
}
/* As the PCI core's: for root only, and of no stated size. */
static BIN_ATTR(vpd, 0600, vpd_read, NULL, 0);

static int bind_locked(struct sim_device *sim)
{
	struct sim_function *function = claim_locked(sim->config.function, sim->config.driver);
	int err = 0;

	if (IS_ERR(function))
		return PTR_ERR(function);
	if (dev_get_drvdata(function->device)) {
		release_locked(function);
		return -EBUSY;
	}
	dev_set_drvdata(function->device, sim);
	sim->function = function;
	sim->ib.dev.parent = function->device;

	if (sim->config.sriov)
		err = device_create_file(function->device, &dev_attr_sriov_numvfs);
	if (!err && sim->config.vpd)
		err = device_create_bin_file(function->device, &bin_attr_vpd);
	if (err || !sim->config.physfn)
		return err;

	function->physfn = get_function(sim->config.physfn);
	if (!function->physfn)
		return -ENOMEM;
	return sysfs_create_link(&function->device->kobj, &function->physfn->device->kobj,
				 "physfn");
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
	device_remove_bin_file(function->device, &bin_attr_vpd);
	sysfs_remove_link(&function->device->kobj, "physfn");
	put_function(function->physfn);
	function->physfn = NULL;
	dev_set_drvdata(function->device, NULL);
	release_locked(function);
	mutex_unlock(&functions_lock);
}
