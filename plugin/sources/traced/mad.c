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

static bool is_class_and(const char *const values[],
			 struct code_name (*name_of)(uint64_t mgmt_class, uint64_t number),
			 uint64_t least, uint64_t most)
{
	int64_t mgmt_class = code_named(values[0], mad_class_name, 0, UINT8_MAX);

	return mgmt_class >= 0 &&
	       mad_code_named(values[1], (uint64_t)mgmt_class, name_of, least, most) >= 0;
}

static bool is_method(const char *const values[])
{
	return is_class_and(values, mad_method_name, 0, UINT8_MAX);
}

/* Some statuses are no faults. They have families of their own, under the same names. */
static bool is_reply_error(const char *const values[])
{
	return is_class_and(values, mad_status_name, 1, UINT16_MAX) &&
	       strcmp(values[1], "busy") != 0 && strcmp(values[1], "no_records") != 0;
}

static bool is_class(const char *const values[])
{
	return code_named(values[0], mad_class_name, 0, UINT8_MAX) >= 0;
}

static bool is_sa(const char *const values[])
{
	return strcmp(values[0], "sa") == 0;
}

static bool is_send_failure(const char *const values[])
{
	int64_t status = code_named(values[1], completion_status_name, 1, UINT16_MAX);

	return is_class(values) && status >= 0 && status != COMPLETION_FLUSHED;
}

#define BY_CLASS_AND(prefix, key, check, metric_type, text)                                 \
	{                                                                                   \
		.name = prefix "_{class}_{" key "}", .help = (text), .type = (metric_type), \
		.labels = LABELS("class", key), .has_values = (check)                       \
	}
#define NO_FAULT(prefix, status, check, own_role, text)                                 \
	{                                                                               \
		.name = prefix "_{class}_" status, .help = (text), .type = TYPE_ERRORS, \
		.role = (own_role), .labels = LABELS("class"), .has_values = (check)    \
	}
#define SUM(prefix, text)                                             \
	{                                                             \
		.name = (prefix), .help = (text), .type = TYPE_DERIVE \
	}

enum {
	TX,
	TX_FAILED = 2,
	RX = 4,
	RX_ERROR = 6,
	DROPPED = 8,
	TX_FLUSHED,
	RX_BUSY,
	RX_NO_RECORDS,
};

/* Each has a sum after it, which exists from the start, so that a kind's first event is a rise. */
static const struct family families[] = {
	[TX] = BY_CLASS_AND("mad_tx", "method", is_method, TYPE_PACKETS,
			    "Management datagrams sent with this class and method."),
	SUM("mad_tx", "All management datagrams sent."),
	[TX_FAILED] = BY_CLASS_AND("mad_tx_failed", "status", is_send_failure, TYPE_ERRORS,
				   "Management datagrams whose send ended with this status."),
	SUM("mad_tx_failed", "All management datagrams that could not be sent."),
	[RX] = BY_CLASS_AND("mad_rx", "method", is_method, TYPE_PACKETS,
			    "Management datagrams received with this class and method."),
	SUM("mad_rx", "All management datagrams received."),
	[RX_ERROR] = BY_CLASS_AND("mad_rx_error", "status", is_reply_error, TYPE_ERRORS,
				  "Replies received with this error status."),
	SUM("mad_rx_error", "All replies received with an error status."),
	[DROPPED] = DROPPED_EVENTS_FAMILY("mad", SCOPE_DEVICE),
	[TX_FLUSHED] = NO_FAULT(
		"mad_tx_failed", "wr_flush_err", is_class, ROLE_FLUSH,
		"Management datagrams that were still queued when their queue pair stopped."),
	[RX_BUSY] = NO_FAULT("mad_rx_error", "busy", is_class, ROLE_CONGESTION,
			     "Replies that ask for the request to be sent again later."),
	[RX_NO_RECORDS] = NO_FAULT(
		"mad_rx_error", "no_records", is_sa, ROLE_TRAFFIC,
		"Replies that say that nothing matches a query, which is an ordinary answer."),
};

/* Before Linux commit 5c20311d76cb, it asks the driver for the P_Key with preemption off. */
static const struct trace_hazard pkey_query = {
	.event = RECEIVED,
	.field = "pkey",
	.refusal =
		"this kernel's tracepoint ib_mad_recv_done_handler queries the P_Key, which can sleep where that is forbidden and hang the host; boot a kernel with commit 5c20311d76cb",
};

static const struct tracer_spec spec = {
	.dropped = &families[DROPPED],
	.rare_event = "ib_mad/ib_mad_create_agent",
	.not_loaded = "the ib_mad tracepoints are missing; load the adapter's driver",
	.hazard = &pkey_query,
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
	const struct family *family;
	bool (*name_key)(uint64_t mgmt_class, uint64_t key, struct code_name *name);
} tables[] = {
	{ { SENT, "port_num,mgmt_class,method", 256, "wc_status == 0" },
	  &families[TX],
	  name_method },
	{ { SENT, "port_num,mgmt_class,wc_status", 128, "wc_status != 0" },
	  &families[TX_FAILED],
	  name_send_failure },
	{ { RECEIVED, "port_num,mgmt_class,method", 256, "wc_status == 0" },
	  &families[RX],
	  name_method },
	{ { RECEIVED, "port_num,mgmt_class,status", 128, "status != 0 && method & 128" },
	  &families[RX_ERROR],
	  name_reply_error },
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
	device->whole.subject = subject_of_device(&device->view.name);
	for (unsigned int number = 0; number <= MAX_PORT_NUMBER; number++) {
		struct traced_port **port = &device->ports[number];

		if (!view->port_selected[number]) {
			free_port(port, visit);
			continue;
		}
		if (!*port)
			*port = allocate(sizeof(**port));
		if (!*port)
			return -ENOMEM;
		(*port)->subject = subject_of_port(&device->view.name, number);
	}
	return 0;
}

static struct traced_device *find_or_add(struct mad *self, uint32_t index)
{
	struct traced_device *device;

	LIST_FOREACH(device, &self->devices, link)
		if (device->view.index == index)
			return device;
	device = allocate(sizeof(*device));
	if (device)
		LIST_INSERT_HEAD(&self->devices, device, link);
	return device;
}

/* Totals stay, to be carried on by the next instance. */
static void stop(struct mad *self, struct visit *visit)
{
	struct traced_device *device;

	tracer_stop(&self->tracer, visit);
	LIST_FOREACH(device, &self->devices, link) {
		device->table_count = 0;
		counter_set_restart(&device->whole.set, "");
		for (size_t i = 0; i <= MAX_PORT_NUMBER; i++)
			if (device->ports[i])
				counter_set_restart(&device->ports[i]->set, "");
	}
}

static void forget(struct mad *self, struct visit *visit, struct traced_device *device)
{
	while (device->table_count) {
		struct histogram histogram = histogram_of(device, &tables[--device->table_count]);

		/* The instance takes with it what cannot be removed alone. */
		if (trace_instance_remove(&self->tracer.instance, &histogram))
			stop(self, visit);
		visit_heard(visit);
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

static int add_histograms(struct mad *self, const struct visit *visit, struct traced_device *device)
{
	for (; device->table_count < ARRAY_SIZE(tables); device->table_count++) {
		struct histogram histogram = histogram_of(device, &tables[device->table_count]);
		int status = trace_instance_add(&self->tracer.instance, &histogram);

		visit_heard(visit);
		if (status)
			return status;
	}
	return 0;
}

static void add_to_sum(struct traced_port *port, struct visit *visit, const struct table *table,
		       uint64_t amount)
{
	row_sums_add(&port->set, visit, table->family + 1, NULL, amount);
}

static const struct family *family_of(const struct table *table, const char *key_name)
{
	static const struct {
		size_t usual;
		const char *status;
		size_t own;
	} no_faults[] = {
		{ TX_FAILED, "wr_flush_err", TX_FLUSHED },
		{ RX_ERROR, "busy", RX_BUSY },
		{ RX_ERROR, "no_records", RX_NO_RECORDS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(no_faults); i++)
		if (table->family == &families[no_faults[i].usual] &&
		    strcmp(key_name, no_faults[i].status) == 0)
			return &families[no_faults[i].own];
	return table->family;
}

static void count_row(void *arg, const struct histogram_row *row)
{
	const struct walk *walk = arg;
	uint64_t number = row->keys[0], mgmt_class = row->keys[1];
	struct traced_port *port = number <= MAX_PORT_NUMBER ? walk->device->ports[number] : NULL;
	struct code_name class_name = mad_class_name(mgmt_class), key_name;

	if (!port || !walk->table->name_key(mgmt_class, row->keys[2], &key_name))
		return;
	row_sums_add(&port->set, walk->visit, family_of(walk->table, key_name.text),
		     (const char *const[]){ class_name.text, key_name.text }, row->hits);
	add_to_sum(port, walk->visit, walk->table, row->hits);
}

static void begin_device(struct traced_device *device, struct visit *visit)
{
	device->dropped = 0;
	row_sums_begin(&device->whole.set);
	for (size_t i = 0; i <= MAX_PORT_NUMBER; i++) {
		if (!device->ports[i])
			continue;
		row_sums_begin(&device->ports[i]->set);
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
			row_sums_publish(&device->ports[i]->set, visit, &device->ports[i]->subject);
	tracer_add_drops(&self->tracer, visit, &spec, &device->whole.set, device->dropped);
	row_sums_publish(&device->whole.set, visit, &device->whole.subject);
}

static int count_all(struct mad *self, struct visit *visit)
{
	struct traced_device *device;
	uint64_t began_ns;
	int status;

	LIST_FOREACH(device, &self->devices, link) {
		status = add_histograms(self, visit, device);
		if (status)
			return status;
		begin_device(device, visit);
	}
	began_ns = visit_heard(visit);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		status = count_table(self, visit, &tables[i]);
		if (status)
			return status;
	}
	visit_counted(visit, (struct time_span){ began_ns, visit_heard(visit) });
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
		tracer_succeeded(&self->tracer, visit, status);
	if (status == -ESRCH)
		stop(self, visit);
}

static void close_mad(void *state, struct visit *visit)
{
	struct mad *self = state;

	forget_all(self, visit);
	free(self->views.items);
}

static const struct source source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(struct mad),
	.needs_devices = true,
	.read = read_mad,
	.close = close_mad,
};

const struct group mad_group = {
	.name = "mad",
	.help = "Management datagrams on each port, by class and method. It needs root.",
	.budget_ns = 10 * NS_PER_SECOND,
	.counts_from_zero = true,
	SOURCES(&trace_sweep_source, &source),
	FAMILIES(families),
};
