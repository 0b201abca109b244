// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A sub-device that shows each plane of its parent's one port as a port, as mlx5's SMI device. */
#include "simhca.h"

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)

static struct sim_device *new_sub_device(struct sim_device *parent, const char *name)
{
	const struct sim_config *config = &parent->config;
	struct sim_device *sub;
	char *description;
	u32 port;

	/* With user verbs like its parent, so that it is the core that withholds the verbs node. */
	description = kasprintf(
		GFP_KERNEL, "name=%s\nports=%u\nhas_pma=%u\ncapability_mask=%u\nuser_verbs=%u",
		name, config->planes, config->has_pma, config->capability_mask, config->user_verbs);
	if (!description)
		return ERR_PTR(-ENOMEM);
	sub = sim_device_new(description);
	kfree(description);
	if (IS_ERR(sub))
		return sub;

	sub->parent = parent;
	for (port = 1; port <= config->planes; port++) {
		struct sim_knobs *knobs = &sub->ports[port].knobs;

		knobs->state = IB_PORT_INIT;
		knobs->width = IB_WIDTH_1X;
		knobs->speed = parent->ports[1].knobs.speed;
		knobs->lid = parent->ports[1].knobs.lid;
	}
	return sub;
}

static struct ib_device *add_sub_dev(struct ib_device *parent, enum rdma_nl_dev_type type,
				     const char *name)
{
	struct sim_device *sub;
	int err;

	if (type != RDMA_DEVICE_TYPE_SMI)
		return ERR_PTR(-EOPNOTSUPP);
	sub = new_sub_device(to_sim(parent), name);
	if (IS_ERR(sub))
		return ERR_CAST(sub);
	sub->ib.type = type;
	ib_mark_name_assigned_by_user(&sub->ib);
	err = sim_publish_device(sub);
	if (err) {
		sim_device_free(sub);
		return ERR_PTR(err);
	}
	return &sub->ib;
}

static void del_sub_dev(struct ib_device *sub)
{
	sim_destroy_device(to_sim(sub));
}

const struct ib_device_ops sim_planes_ops = {
	.add_sub_dev = add_sub_dev,
	.del_sub_dev = del_sub_dev,
};

#else

/* These kernels have no sub-devices. */
const struct ib_device_ops sim_planes_ops = {};

#endif
