/* SPDX-License-Identifier: MIT */
/*
 * Management datagrams by port, class and method. Each device has histograms of its own: a key has
 * room for only three fields, and a device that goes then takes its rows with it.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "codes.h"
#include "tracer.h"

#define SENT "ib_mad/ib_mad_send_done_handler"
#define RECEIVED "ib_mad/ib_mad_recv_done_handler"

static const struct tracer_spec spec = {
	.group = GROUP_MAD,
	.rare_event = "ib_mad/ib_mad_create_agent",
	.not_loaded = "the ib_mad tracepoints are missing; load the adapter's driver",
};

/* Each names the third key of a row, and returns false if the row is not to be counted. */
static bool name_method(uint64_t mgmt_class, uint64_t key, struct code_name *name)
{
	*name = mad_method_name(mgmt_class, key);
	return true;
}

static bool name_send_failure(uint64_t mgmt_class, uint64_t key, struct code_name *name)
{
	(void)mgmt_class;
	*name = completion_status_name(key);
	return true;
}

static bool name_reply_error(uint64_t mgmt_class, uint64_t key, struct code_name *name)
{
	uint16_t status = mad_reply_status(mgmt_class, key);

	*name = mad_status_name(mgmt_class, status);
	return status != 0;
}

/* Those of one event are neighbours, so that its file is read once. */
static const struct table {
	struct histogram histogram;
	const char *prefix;
	bool (*name_key)(uint64_t mgmt_class, uint64_t key, struct code_name *name);
	struct counter_info info;
	/* The sum exists from the start, so that the first event of a kind is a rise somewhere. */
	struct counter_info sum_info;
} tables[] = {
	{ { SENT, "port_num,mgmt_class,method", 256, "wc_status == 0" },
	  "mad_tx",
	  name_method,
	  TRACED_COUNTER(TYPE_PACKETS, "Management datagrams sent with this class and method."),
	  TRACED_COUNTER(TYPE_DERIVE, "All management datagrams sent.") },
	{ { SENT, "port_num,mgmt_class,wc_status", 128, "wc_status != 0" },
	  "mad_tx_failed",
	  name_send_failure,
	  TRACED_COUNTER(TYPE_ERRORS, "Management datagrams whose send ended with this status."),
	  TRACED_COUNTER(TYPE_DERIVE, "All management datagrams that could not be sent.") },
	{ { RECEIVED, "port_num,mgmt_class,method", 256, "wc_status == 0" },
	  "mad_rx",
	  name_method,
	  TRACED_COUNTER(TYPE_PACKETS, "Management datagrams received with this class and method."),
	  TRACED_COUNTER(TYPE_DERIVE, "All management datagrams received.") },
	{ { RECEIVED, "port_num,mgmt_class,status", 128, "status != 0 && method & 128" },
	  "mad_rx_error",
	  name_reply_error,
	  TRACED_COUNTER(TYPE_ERRORS, "Replies received with this error status."),
	  TRACED_COUNTER(TYPE_DERIVE, "All replies received with an error status.") },
};

struct traced_port {
	struct subject subject;
	struct counter_set set;
};

struct traced_device {
	LIST_ENTRY(traced_device) link;
	struct device_view view;
	bool is_listed;
	/* How many of the tables have their histogram in the kernel. */
	size_t table_count;
	/* NULL unless selected. */
	struct traced_port *ports[MAX_PORT_NUMBER + 1];
	/* Drops belong to no port. */
	struct traced_port whole;
	uint64_t dropped;
};

struct mad {
	struct tracer tracer;
	struct device_views views;
	LIST_HEAD(, traced_device) devices;
};

struct walk {
	struct traced_device *device;
	struct visit *visit;
	const struct table *table;
};

static struct histogram histogram_of(const struct traced_device *device, const struct table *table)
{
	struct histogram histogram = table->histogram;

	text_format(histogram.filter, sizeof(histogram.filter), "dev_index == %" PRIu32 " && %s",
		    device->view.index, table->histogram.filter);
	return histogram;
}

static void free_port(struct traced_port **port, struct visit *visit)
{
	if (*port)
		counter_set_release(&(*port)->set, visit);
	free(*port);
	*port = NULL;
}

/* A rename changes the subjects, and perhaps which ports are selected. */
static int follow_view(struct traced_device *device, struct visit *visit,
		       const struct device_view *view)
{
	device->view = *view;
	device->is_listed = true;
	subject_set_device(&device->whole.subject, device->view.name, view->series);
	for (unsigned int number = 0; number <= MAX_PORT_NUMBER; number++) {
		struct traced_port **port = &device->ports[number];

		if (!view->port_selected[number]) {
			free_port(port, visit);
			continue;
		}
		if (!*port)
			*port = calloc(1, sizeof(**port));
		if (!*port)
			return -ENOMEM;
		subject_set_port(&(*port)->subject, device->view.name, view->series, number);
	}
	return 0;
}

static struct traced_device *find_or_add(struct mad *self, uint32_t index)
{
	struct traced_device *device;

	LIST_FOREACH(device, &self->devices, link)
		if (device->view.index == index)
			return device;
	device = calloc(1, sizeof(*device));
	if (device)
		LIST_INSERT_HEAD(&self->devices, device, link);
	return device;
}

/* Totals stay, to be carried on by the next instance. */
static void stop(struct mad *self, struct visit *visit)
{
	struct traced_device *device;

	tracer_stop(&self->tracer, visit, &spec);
	LIST_FOREACH(device, &self->devices, link) {
		device->table_count = 0;
		tally_restart(&device->whole.set, "");
		for (size_t i = 0; i <= MAX_PORT_NUMBER; i++)
			if (device->ports[i])
				tally_restart(&device->ports[i]->set, "");
	}
}

static void forget(struct mad *self, struct visit *visit, struct traced_device *device)
{
	while (device->table_count) {
		struct histogram histogram = histogram_of(device, &tables[--device->table_count]);

		/* The instance takes with it what cannot be removed alone. */
		if (trace_instance_remove(&self->tracer.instance, &histogram))
			stop(self, visit);
	}
	for (size_t i = 0; i <= MAX_PORT_NUMBER; i++)
		free_port(&device->ports[i], visit);
	counter_set_release(&device->whole.set, visit);
	LIST_REMOVE(device, link);
	free(device);
}

static int follow_devices(struct mad *self, struct visit *visit)
{
	struct traced_device *device, *next;

	LIST_FOREACH(device, &self->devices, link)
		device->is_listed = false;
	for (size_t i = 0; i < self->views.count; i++) {
		const struct device_view *view = &self->views.items[i];

		if (view->traffic_only)
			continue;
		device = find_or_add(self, view->index);
		if (!device || follow_view(device, visit, view))
			return -ENOMEM;
	}
	for (device = LIST_FIRST(&self->devices); device; device = next) {
		next = LIST_NEXT(device, link);
		if (!device->is_listed)
			forget(self, visit, device);
	}
	return 0;
}

static int add_histograms(struct mad *self, struct traced_device *device)
{
	for (; device->table_count < ARRAY_SIZE(tables); device->table_count++) {
		struct histogram histogram = histogram_of(device, &tables[device->table_count]);
		int status = trace_instance_add(&self->tracer.instance, &histogram);

		if (status)
			return status;
	}
	return 0;
}

static void add_to_sum(struct traced_port *port, struct visit *visit, const struct table *table,
		       uint64_t amount)
{
	struct counter_kind kind = { .group = GROUP_MAD, .info = &table->sum_info };

	tally_add(&port->set, visit, &kind, table->prefix, amount);
}

static void count_row(void *arg, const struct histogram_row *row)
{
	const struct walk *walk = arg;
	struct counter_kind kind = { .group = GROUP_MAD, .info = &walk->table->info };
	uint64_t number = row->keys[0], mgmt_class = row->keys[1];
	struct traced_port *port = number <= MAX_PORT_NUMBER ? walk->device->ports[number] : NULL;
	struct code_name class_name = mad_class_name(mgmt_class), key_name;
	char name[SERIES_NAME_SIZE];

	if (!port || !walk->table->name_key(mgmt_class, row->keys[2], &key_name))
		return;
	text_format(name, sizeof(name), "%s_%s_%s", walk->table->prefix, class_name.text,
		    key_name.text);
	tally_add(&port->set, walk->visit, &kind, name, row->hits);
	add_to_sum(port, walk->visit, walk->table, row->hits);
}

static void begin_device(struct traced_device *device, struct visit *visit)
{
	device->dropped = 0;
	tally_begin(&device->whole.set);
	for (size_t i = 0; i <= MAX_PORT_NUMBER; i++) {
		if (!device->ports[i])
			continue;
		tally_begin(&device->ports[i]->set);
		for (size_t n = 0; n < ARRAY_SIZE(tables); n++)
			add_to_sum(device->ports[i], visit, &tables[n], 0);
	}
}

static int count_table(struct mad *self, struct visit *visit, const struct table *table)
{
	struct trace_instance *instance = &self->tracer.instance;
	struct traced_device *device;
	int status = 0;

	if (table == tables || strcmp(table->histogram.event, table[-1].histogram.event) != 0)
		status = trace_instance_read(instance, table->histogram.event);
	LIST_FOREACH(device, &self->devices, link) {
		struct histogram histogram = histogram_of(device, table);
		struct walk walk = { device, visit, table };

		if (status == 0)
			status = histogram_parse(&histogram, instance->text, count_row, &walk,
						 &device->dropped);
	}
	return status;
}

static void publish_device(struct mad *self, struct visit *visit, struct traced_device *device)
{
	for (size_t i = 0; i <= MAX_PORT_NUMBER; i++)
		if (device->ports[i])
			tally_publish(&device->ports[i]->set, visit, &device->ports[i]->subject);
	tracer_tally_drops(&self->tracer, visit, &spec, &device->whole.set, device->dropped);
	tally_publish(&device->whole.set, visit, &device->whole.subject);
}

static int count_all(struct mad *self, struct visit *visit)
{
	struct traced_device *device;
	int status;

	LIST_FOREACH(device, &self->devices, link) {
		status = add_histograms(self, device);
		if (status)
			return status;
		begin_device(device, visit);
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		status = count_table(self, visit, &tables[i]);
		if (status)
			return status;
	}
	LIST_FOREACH(device, &self->devices, link)
		publish_device(self, visit, device);
	return 0;
}

static void forget_all(struct mad *self, struct visit *visit)
{
	stop(self, visit);
	self->views.count = 0;
	follow_devices(self, visit);
}

static void read_mad(void *state, struct visit *visit)
{
	struct mad *self = state;
	int status;

	if (!tracer_is_possible(&self->tracer, visit, &spec)) {
		forget_all(self, visit);
		return;
	}
	status = visit_list_devices(visit, &self->views);
	if (status == 0)
		status = follow_devices(self, visit);
	if (status == 0 && LIST_EMPTY(&self->devices)) {
		stop(self, visit);
		return;
	}
	if (status == 0 && !self->tracer.instance.is_open &&
	    !tracer_start(&self->tracer, visit, &spec))
		return;
	if (status == 0)
		status = count_all(self, visit);
	if (status != -EAGAIN)
		tracer_succeeded(&self->tracer, visit, &spec, status);
	if (status == -ESRCH)
		stop(self, visit);
}

static void close_mad(void *state, struct visit *visit)
{
	struct mad *self = state;

	forget_all(self, visit);
	free(self->views.items);
}

const struct source mad_source = {
	.name = "mad",
	.scope = PER_HOST,
	.groups = GROUP_BIT(GROUP_MAD),
	.state_size = sizeof(struct mad),
	.read = read_mad,
	.close = close_mad,
};
