/* SPDX-License-Identifier: MIT */
#include "watched_device.h"

#include <stdlib.h>
#include <string.h>

#include "collector.h"

/* After a reload, udev may yet give back the name that the options select. */
#define NAME_SETTLES_NS (5 * NS_PER_SECOND)

void watched_device_notify(struct watched_device *device, enum severity severity,
			   const struct family *family, const char *what, const struct sink *sink)
{
	struct subject subject = subject_of_device(&device->view.name);
	char text[MESSAGE_SIZE];

	if (!device->work.reader.context->options->notify)
		return;
	text_format(text, sizeof(text), "%s: %s", device->view.name.shown, what);
	text_make_printable(text);
	alarms_send(&device->memory.alarms,
		    &(struct event){ severity, &subject, { family, NULL }, text },
		    severity == SEVERITY_OKAY, sink);
}

static void describe_anew(struct reader *reader)
{
	const struct group_table *table = &reader->context->options->table;

	for (size_t i = 0; i < table->count; i++)
		reader->due_next |= table->groups[i]->describes_devices ? GROUP_BIT(i) : 0;
}

void watched_device_check_stuck(struct watched_device *device, uint64_t now_ns,
				const struct sink *sink)
{
	struct reader *reader = &device->work.reader;
	enum severity severity;
	const char *what;

	if (device->closing || !reader_check_stuck(reader, now_ns))
		return;
	device->view.stuck = reader->stuck;
	if (!reader->stuck)
		describe_anew(reader);
	severity = reader->stuck ? SEVERITY_FAILURE : SEVERITY_OKAY;
	what = reader->stuck ? "device is stuck: its driver does not answer in time"
			     : "device answers in time again";
	sink_log(sink, severity, "%s: %s", device->view.name.shown, what);
	watched_device_notify(device, severity, &self_families[SELF_STUCK_DEVICES], what, sink);
}

void watched_device_end_unselected_alarms(struct watched_device *device, uint64_t now_ns,
					  const struct sink *sink)
{
	unsigned int port;

	if (!device->was_read || device->closing || device->renamed ||
	    now_ns < device->named_ns + NAME_SETTLES_NS)
		return;
	while (alarms_find_port(&device->memory.alarms, &device->view, &port)) {
		char text[MESSAGE_SIZE];

		text_format(text, sizeof(text), "%s:%u: no longer selected under this name",
			    device->view.name.shown, port);
		text_make_printable(text);
		alarms_end_port(&device->memory.alarms, port, text, sink);
	}
}

static void copy_findings(struct watched_device *device)
{
	const struct device *read = &device->work.device;

	device->was_read = device->work.is_open;
	device->failed_to_open = !device->work.is_open;
	device->was_cut_short = device->work.reader.reading.is_cut_short ||
				(device->was_cut_short && device->work.reader.is_follow_up);
	device->ignored = device->work.is_open && read->port_count == 0;
	device->is_virtual_function = read->is_virtual_function;
	device->view.driver = read->port_count ? read->driver : "";
	device->view.traffic_only = read->traffic_only;
	memset(device->view.port_selected, 0, sizeof(device->view.port_selected));
	device->view.far_port = 0;
	for (size_t i = 0; i < read->port_count; i++) {
		unsigned int number = read->ports[i].number;

		if (number > MAX_PORT_NUMBER)
			device->view.far_port = number;
		else
			device->view.port_selected[number] = true;
		/* The device that takes a bond's place may stand for just one member. */
		if (number < REMEMBERED_PORTS && !read->ports[i].status.members)
			device->memory.best_rate[number] = read->ports[i].best_rate;
	}
}

static void finish(struct reader *reader, const struct sink *sink)
{
	struct watched_device *device = container_of(reader, struct watched_device, work.reader);

	if (device->work.closing) {
		messages_deliver(&reader->reading.messages, NULL, sink);
		TAILQ_REMOVE(device->list, device, link);
		reading_release(&reader->reading);
		alarms_release(&device->memory.alarms);
		free(device);
	} else if (device->closing) {
		reading_discard(&reader->reading);
	} else {
		copy_findings(device);
		reader_deliver(reader, device->view.name.shown, &device->memory.alarms, sink);
		watched_device_check_stuck(device, 0, sink);
	}
}

struct watched_device *watched_device_add(struct watched_devices *list, struct context *context,
					  struct netlink_socket *netlink, uint64_t registration)
{
	struct watched_device *device = allocate(sizeof(*device));

	if (!device)
		return NULL;
	device->work.reader.work = device_reader_run;
	device->work.reader.finish = finish;
	device->work.reader.context = context;
	device->work.reader.netlink = netlink;
	device->work.reader.groups = groups_with_sources(context->options, false);
	device->view.name.registration = registration;
	device->view.driver = "";
	device->list = list;
	TAILQ_INSERT_TAIL(list, device, link);
	return device;
}

void watched_device_brief(struct watched_device *device, uint64_t list_version)
{
	struct device_reader *work = &device->work;

	work->closing = device->closing;
	work->renamed = device->renamed;
	work->device.has_index = device->listed.has_index && !device->gone;
	work->device.list_version = list_version;
	work->device.returns = device->returns + work->reopenings;
	/* A group that is read rarely may have had its turn while the device would not open. */
	if (!work->is_open)
		work->reader.due_next = work->reader.groups;
	if (!device->renamed)
		return;
	device->renamed = false;
	device->named_ns = clock_monotonic_ns();
	work->listed = device->listed;
	work->device.name = device->view.name;
	work->device.index = device->view.index;
	memcpy(work->earlier_best_rate, device->memory.best_rate, sizeof(work->earlier_best_rate));
	describe_anew(&work->reader);
}
