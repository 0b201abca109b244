/* SPDX-License-Identifier: MIT */
/* What a port's adapter is, for those who judge the port. No selection of series can hide it. */
#include "device_facts.h"
#include "sources.h"

struct adapter_reader {
	struct adapter_facts facts;
	uint64_t read_ns;
};

/* One failed read must not make it another adapter. */
static void read_text(const struct sysfs_dir *top, const char *file, char text[DEVICE_NAME_SIZE])
{
	char fresh[DEVICE_NAME_SIZE];

	if (sysfs_read_text(top, file, fresh, sizeof(fresh)) == 0)
		text_copy(text, DEVICE_NAME_SIZE, fresh);
}

static void read_adapter(void *state, struct visit *visit)
{
	struct sysfs_dir top = visit_device_dir(visit, "");
	const struct port_settings *settings = visit_settings(visit);
	struct adapter_reader *self = state;
	struct adapter_facts *facts = &self->facts;

	if (!settings->describes_adapters || !visit_minute_passed(visit, self->read_ns))
		return;
	facts->inode = (int64_t)(visit->device->inode & INT64_MAX);
	device_read_parent(&top, facts->function);
	device_read_pci_address(&top, facts->pci_address);
	device_read_guid(&top, facts->guid);
	read_text(&top, "fw_ver", facts->firmware);
	read_text(&top, "board_id", facts->board);
	if (!facts->board[0])
		read_text(&top, "hca_type", facts->board);
	/* Short of descriptors, every fact would look missing. */
	if (visit->context->is_live && !sysfs_exists(&top, ""))
		return;
	self->read_ns = visit->context->is_live ? visit->now_ns : 0;
	visit->port->status.adapter = facts;
}

const struct source adapter_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct adapter_reader),
	.read = read_adapter,
};
