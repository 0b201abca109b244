// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A card's devlink health reporters. The models are mlx5's health.c and en/devlink.c. */
#include "card.h"

#include <linux/auxiliary_bus.h>
#include <linux/version.h>
#include <net/devlink.h>

/* In Linux 6.12, mlx5's port belongs to a nested instance on an auxiliary device. */
#define NESTS_PORT (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 7, 0))
#define UPLINK_INDEX 0xffff

enum reporter {
	FW,
	FW_FATAL,
	TX,
	REPORTERS
};
enum call {
	DUMP,
	DIAGNOSE,
	RECOVER,
	TEST,
	CALLS
};

static const char *const call_names[CALLS] = { "dump", "diagnose", "recover", "test" };

struct sim_health {
	struct devlink *devlink, *port_devlink;
	struct auxiliary_device *auxiliary;
	struct devlink_port port;
	struct devlink_health_reporter *reporters[REPORTERS];
	atomic_t calls[CALLS];

	/* A mutex must be released by the task that took it, so a worker holds the lock. */
	struct work_struct holder;
	struct completion held, let_go;
	bool holding;
};

/* What the kernel does by itself about an error comes with this. A user's request has none. */
struct error_context {
	bool recovers;
};

static int count(struct devlink_health_reporter *reporter, enum call call)
{
	struct sim_health *health = devlink_health_reporter_priv(reporter);

	atomic_inc(&health->calls[call]);
	return 0;
}

/* An error leaves no dump behind, since a request for a stored one would go uncounted. */
static int dump(struct devlink_health_reporter *reporter, struct devlink_fmsg *message,
		void *context, struct netlink_ext_ack *extack)
{
	return context ? -ENODATA : count(reporter, DUMP);
}

static int diagnose(struct devlink_health_reporter *reporter, struct devlink_fmsg *message,
		    struct netlink_ext_ack *extack)
{
	return count(reporter, DIAGNOSE);
}

static int recover(struct devlink_health_reporter *reporter, void *context,
		   struct netlink_ext_ack *extack)
{
	const struct error_context *error = context;

	if (!error)
		return count(reporter, RECOVER);
	return error->recovers ? 0 : -EIO;
}

static int test(struct devlink_health_reporter *reporter, struct netlink_ext_ack *extack)
{
	return count(reporter, TEST);
}

/* mlx5 has fewer of these operations. Here they are, so that asking for one is counted. */
static const struct devlink_health_reporter_ops reporter_ops[REPORTERS] = {
	[FW] = { .name = "fw", .dump = dump, .diagnose = diagnose, .test = test },
	[FW_FATAL] = { .name = "fw_fatal",
		       .dump = dump,
		       .diagnose = diagnose,
		       .test = test,
		       .recover = recover },
	[TX] = { .name = "tx",
		 .dump = dump,
		 .diagnose = diagnose,
		 .test = test,
		 .recover = recover },
};

static const struct devlink_ops devlink_ops;

static void remove_instance(struct devlink *devlink)
{
	if (!devlink)
		return;
	devlink_unregister(devlink);
	devlink_free(devlink);
}

#if NESTS_PORT
static int add_port_instance(struct sim_health *health, const struct sim_card *card)
{
	struct auxiliary_device *auxiliary = kzalloc(sizeof(*auxiliary), GFP_KERNEL);
	int err;

	if (!auxiliary)
		return -ENOMEM;
	auxiliary->name = "eth";
	auxiliary->id = card->domain;
	auxiliary->dev.parent = card->adapter;
	/* devlink lets go of the device in a worker, when this module's code may have gone. */
	BUILD_BUG_ON(offsetof(struct auxiliary_device, dev));
	auxiliary->dev.release = (void (*)(struct device *))kfree;
	err = auxiliary_device_init(auxiliary);
	if (err) {
		kfree(auxiliary);
		return err;
	}
	err = __auxiliary_device_add(auxiliary, "mlx5_core");
	if (err) {
		auxiliary_device_uninit(auxiliary);
		return err;
	}
	health->auxiliary = auxiliary;
	health->port_devlink = devlink_alloc(&devlink_ops, 0, &auxiliary->dev);
	if (!health->port_devlink)
		return -ENOMEM;
	devl_lock(health->devlink);
	err = devl_nested_devlink_set(health->devlink, health->port_devlink);
	devl_unlock(health->devlink);
	devlink_register(health->port_devlink);
	return err;
}

#define set_ethernet_type(port) devlink_port_type_eth_set(port)
#define destroy_port_reporter devlink_health_reporter_destroy
#else
static int add_port_instance(struct sim_health *health, const struct sim_card *card)
{
	health->port_devlink = health->devlink;
	return 0;
}

#define set_ethernet_type(port) devlink_port_type_eth_set(port, NULL)
#define destroy_port_reporter devlink_port_health_reporter_destroy
#endif

static int add_reporter(struct sim_health *health, enum reporter which)
{
	const struct devlink_health_reporter_ops *ops = &reporter_ops[which];
	struct devlink_health_reporter *reporter;

	if (which == TX)
		reporter = devlink_port_health_reporter_create(&health->port, ops, 0, health);
	else
		reporter = devlink_health_reporter_create(health->devlink, ops, 0, health);
	if (IS_ERR(reporter))
		return PTR_ERR(reporter);
	health->reporters[which] = reporter;
	return 0;
}

static void hold_lock(struct work_struct *holder)
{
	struct sim_health *health = container_of(holder, struct sim_health, holder);

	devl_lock(health->devlink);
	complete(&health->held);
	wait_for_completion_state(&health->let_go, TASK_IDLE);
	devl_unlock(health->devlink);
}

static void set_holding(struct sim_health *health, bool holding)
{
	if (holding == health->holding)
		return;
	health->holding = holding;
	if (holding) {
		queue_work(system_long_wq, &health->holder);
		wait_for_completion(&health->held);
	} else {
		complete(&health->let_go);
		flush_work(&health->holder);
	}
}

int sim_health_add(struct sim_card *card)
{
	struct sim_health *health = kzalloc(sizeof(*health), GFP_KERNEL);
	enum reporter which;
	int err;

	if (!health)
		return -ENOMEM;
	card->health = health;
	INIT_WORK(&health->holder, hold_lock);
	init_completion(&health->held);
	init_completion(&health->let_go);
	health->devlink = devlink_alloc(&devlink_ops, 0, card->adapter);
	if (!health->devlink)
		return -ENOMEM;
	devlink_register(health->devlink);
	err = add_port_instance(health, card);
	if (!err)
		err = devlink_port_register(health->port_devlink, &health->port, UPLINK_INDEX);
	if (err)
		return err;
	/* The kernel warns of a port that has no type after an hour. */
	set_ethernet_type(&health->port);
	for (which = 0; !err && which < REPORTERS; which++)
		err = add_reporter(health, which);
	return err;
}

void sim_health_remove(struct sim_card *card)
{
	struct sim_health *health = card->health;
	enum reporter which;

	if (!health)
		return;
	set_holding(health, false);
	if (health->reporters[TX])
		destroy_port_reporter(health->reporters[TX]);
	for (which = 0; which < TX; which++)
		if (health->reporters[which])
			devlink_health_reporter_destroy(health->reporters[which]);
	if (health->port.registered) {
		devlink_port_type_clear(&health->port);
		devlink_port_unregister(&health->port);
	}
	if (health->auxiliary) {
		remove_instance(health->port_devlink);
		auxiliary_device_delete(health->auxiliary);
		auxiliary_device_uninit(health->auxiliary);
	}
	remove_instance(health->devlink);
	kfree(health);
}

/* `key` is "hold_lock", REPORTER/error with whether it recovers, or REPORTER/healthy. */
int sim_health_request(struct sim_card *card, char *key, u32 value)
{
	struct error_context error = { .recovers = value };
	struct sim_health *health = card->health;
	const char *name = strsep(&key, "/");
	enum reporter which = 0;

	if (!health)
		return -ENODEV;
	if (!strcmp(name, "hold_lock")) {
		set_holding(health, value);
		return 0;
	}
	while (strcmp(reporter_ops[which].name, name))
		if (++which == REPORTERS)
			return -ENOENT;
	/* A report takes the lock, and the request that lets go of it would wait behind this one.
	 */
	if (health->holding)
		return -EBUSY;
	if (key && !strcmp(key, "error"))
		devlink_health_report(health->reporters[which], "simulated error", &error);
	else if (key && !strcmp(key, "healthy"))
		devlink_health_reporter_state_update(health->reporters[which],
						     DEVLINK_HEALTH_REPORTER_STATE_HEALTHY);
	else
		return -ENOENT;
	return 0;
}

void sim_show_health(struct sim_card *card, struct seq_file *file)
{
	enum call call;

	for (call = 0; card->health && call < CALLS; call++)
		seq_printf(file, "health/%s=%d\n", call_names[call],
			   atomic_read(&card->health->calls[call]));
}
