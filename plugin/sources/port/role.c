/* SPDX-License-Identifier: MIT */
/* Ports that look like the fabric's, but only manage the NVSwitches of an HGX board. */
#include <errno.h>
#include <string.h>

#include "device_facts.h"
#include "sources.h"

#define MANAGEMENT_RATE UINT64_C(100000000000)
/* The adapter gives its VPD four bytes at a time. */
#define VPD_WAIT_NS (5 * NS_PER_SECOND)

struct port_role {
	bool is_settled;
	struct info_text text;
};

/* A fabric port of such a machine is faster, so most hosts never read any VPD. */
static bool may_manage_switch(const struct port_status *status)
{
	return status->link_layer == LINK_INFINIBAND && !status->is_virtual_function &&
	       port_has_rate(status) && status->attributes[ATTRIBUTE_RATE] <= MANAGEMENT_RATE &&
	       strcmp(status->driver, "mlx5") == 0;
}

static void read_role(void *state, struct visit *visit)
{
	const struct family *family = &port_families[FAMILY_ROLE];
	struct port_status *status = &visit->port->status;
	struct sysfs_dir top = visit_device_dir(visit, "");
	struct port_role *self = state;

	if (!self->is_settled && may_manage_switch(status)) {
		int found;

		visit_allow_wait(visit, VPD_WAIT_NS);
		found = device_manages_nvswitch(&top);
		self->is_settled = found != -EMFILE;
		if (found > 0) {
			status->kind = PORT_KIND_MANAGEMENT;
			info_text_set(&self->text, visit, family, LABELS("nvswitch_management"));
		}
	}
	if (visit->context->options->naming != NAMING_INFINIBAND)
		info_text_publish(&self->text, visit, family);
}

static void close_role(void *state, struct visit *visit)
{
	struct port_role *self = state;

	(void)visit;
	info_text_clear(&self->text);
}

const struct source role_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct port_role),
	.read = read_role,
	.close = close_role,
};
