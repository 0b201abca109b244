/* SPDX-License-Identifier: MIT */
/* The attributes that rarely change, which only the stock plugin's names publish. */
#include "sources.h"

/* What the stock plugin reports, unless netlink has given it already. */
static const struct {
	const char *name;
	enum port_attribute attribute;
} stock_files[] = {
	{ "cap_mask", ATTRIBUTE_CAP_MASK },  { "lid", ATTRIBUTE_LID },
	{ "lid_mask_count", ATTRIBUTE_LMC }, { "sm_lid", ATTRIBUTE_SM_LID },
	{ "sm_sl", ATTRIBUTE_SM_SL },
};

static void read_attributes(void *state, struct visit *visit)
{
	struct port *port = visit->port;
	struct port_status *status = &port->status;
	struct sysfs_dir dir = visit_dir(visit, "");
	uint64_t *read_ns = state;

	if (port->changed || port->flapped)
		*read_ns = 0;
	if (visit->context->options->naming == NAMING_RDMA || !port_is_worth_asking(port) ||
	    !visit_minute_passed(visit, *read_ns))
		return;
	*read_ns = visit->now_ns;
	for (size_t i = 0; i < ARRAY_SIZE(stock_files); i++) {
		enum port_attribute attribute = stock_files[i].attribute;

		if (port->fresh_attributes & ATTRIBUTE_BIT(attribute))
			continue;
		status->has_attribute &= ~ATTRIBUTE_BIT(attribute);
		if (sysfs_read_number(&dir, stock_files[i].name, &status->attributes[attribute]) ==
		    0)
			status->has_attribute |= ATTRIBUTE_BIT(attribute);
		visit_heard(visit);
	}
}

const struct source stock_attributes_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(uint64_t),
	.read = read_attributes,
};
