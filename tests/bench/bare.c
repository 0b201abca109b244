/* SPDX-License-Identifier: MIT */
/*
 * The benchmark's limit: a collectd plugin that asks the kernel what our defaults ask in a steady
 * cycle and dispatches as many values, and does nothing else. It has no threads, ledger, catalog
 * or fallbacks, and knows only the benchmark's adapters: one active InfiniBand port each, with
 * the full P_Key first in its table and a PMA that has extended counters.
 */
#include "collectd.h"
#include "plugin.h"

#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* libibumad finds no more ports. */
#define MAX_DEVICES 64
#define PORT 1
#define REPLY_SLOTS 16
#define REPLY_SIZE 8192
#define RATE_PERIOD TIME_T_TO_CDTIME_T_STATIC(60)
#define MAD_TIMEOUT_MS 500
#define PORT_COUNTERS 0x12
#define PORT_COUNTERS_EXTENDED 0x1d
#define PMA_DATA_SIZE 192

struct device {
	uint32_t index;
	char name[UMAD_CA_NAME_LEN];
	char port_instance[DATA_MAX_NAME_LEN];
	int umad;
	int agent;
	cdtime_t rate_time;
	double rate;
	double best_rate;
	double lanes;
};

struct request {
	struct nlmsghdr header;
	struct {
		struct nlattr header;
		uint32_t value;
	} attributes[2];
};

struct perf_mad {
	struct umad_hdr header;
	uint8_t reserved[40];
	uint8_t data[PMA_DATA_SIZE];
};

struct mad_buffer {
	_Alignas(uint64_t) uint8_t bytes[sizeof(struct ib_user_mad) + sizeof(struct perf_mad)];
};

static const struct pma_field {
	const char *type;
	const char *name;
	bool extended;
	unsigned int first_bit;
	unsigned int bits;
	unsigned int scale;
} pma_fields[] = {
	{ "total_bytes", "tx", true, 64, 64, 4 },
	{ "total_bytes", "rx", true, 128, 64, 4 },
	{ "packets", "tx", true, 192, 64, 1 },
	{ "packets", "rx", true, 256, 64, 1 },
	{ "packets", "unicast_xmit_packets", true, 320, 64, 1 },
	{ "packets", "unicast_rcv_packets", true, 384, 64, 1 },
	{ "packets", "multicast_xmit_packets", true, 448, 64, 1 },
	{ "packets", "multicast_rcv_packets", true, 512, 64, 1 },
	{ "errors", "symbol_error", false, 32, 16, 1 },
	{ "errors", "link_error_recovery", false, 48, 8, 1 },
	{ "errors", "link_downed", false, 56, 8, 1 },
	{ "errors", "port_rcv_errors", false, 64, 16, 1 },
	{ "errors", "port_rcv_remote_physical_errors", false, 80, 16, 1 },
	{ "errors", "port_rcv_switch_relay_errors", false, 96, 16, 1 },
	{ "errors", "port_xmit_discards", false, 112, 16, 1 },
	{ "errors", "port_xmit_constraint_errors", false, 128, 8, 1 },
	{ "errors", "port_rcv_constraint_errors", false, 136, 8, 1 },
	{ "errors", "local_link_integrity_errors", false, 152, 4, 1 },
	{ "errors", "excessive_buffer_overrun_errors", false, 156, 4, 1 },
	{ "errors", "VL15_dropped", false, 176, 16, 1 },
	{ "derive", "port_xmit_wait", false, 320, 32, 1 },
};

static struct device devices[MAX_DEVICES];
static size_t device_count;
static int netlink = -1;
static uint32_t transaction;
static uint64_t read_errors;
static _Alignas(struct nlmsghdr) uint8_t replies[REPLY_SLOTS][REPLY_SIZE];
static struct mmsghdr datagrams[REPLY_SLOTS];

static value_t value;
static value_list_t list = { .values = &value, .values_len = 1, .plugin = "bare" };

static void copy_name(char target[DATA_MAX_NAME_LEN], const char *name)
{
	size_t length = strnlen(name, DATA_MAX_NAME_LEN - 1);

	memcpy(target, name, length);
	target[length] = '\0';
}

static void dispatch(const char *type, const char *name)
{
	copy_name(list.type, type);
	copy_name(list.type_instance, name);
	plugin_dispatch_values(&list);
}

static void dispatch_counter(const char *type, const char *name, uint64_t count)
{
	value.derive = (derive_t)(count & INT64_MAX);
	dispatch(type, name);
}

static void dispatch_gauge(const char *type, const char *name, double level)
{
	value.gauge = level;
	dispatch(type, name);
}

static struct request make_request(int command, uint16_t flags, size_t attributes, uint32_t index)
{
	struct request request = {
		.header = { .nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
			    .nlmsg_flags = NLM_F_REQUEST | flags },
		.attributes = { { { sizeof(request.attributes[0]), RDMA_NLDEV_ATTR_DEV_INDEX },
				  index },
				{ { sizeof(request.attributes[1]), RDMA_NLDEV_ATTR_PORT_INDEX },
				  PORT } },
	};

	request.header.nlmsg_len =
		(uint32_t)(sizeof(request.header) + attributes * sizeof(request.attributes[0]));
	return request;
}

/* The kernel answers requests while they are sent, and continues a dump while it is read. */
static int receive(unsigned int count)
{
	static struct iovec slots[REPLY_SLOTS];

	for (unsigned int i = 0; i < count; i++) {
		slots[i] = (struct iovec){ replies[i], REPLY_SIZE };
		datagrams[i].msg_hdr = (struct msghdr){ .msg_iov = &slots[i], .msg_iovlen = 1 };
	}
	return recvmmsg(netlink, datagrams, count, MSG_DONTWAIT, NULL);
}

/* The attributes that are left of a message or a nest. */
struct attributes {
	const uint8_t *next;
	const uint8_t *end;
};

static struct attributes attributes_of(const void *reply)
{
	const struct nlmsghdr *header = reply;
	const uint8_t *bytes = reply;

	return (struct attributes){ bytes + sizeof(*header), bytes + header->nlmsg_len };
}

static struct attributes nested_in(const struct nlattr *nest)
{
	return (struct attributes){ (const uint8_t *)(nest + 1),
				    (const uint8_t *)nest + nest->nla_len };
}

static const struct nlattr *next_attribute(struct attributes *attributes)
{
	const struct nlattr *attribute = (const struct nlattr *)attributes->next;

	if (attributes->next >= attributes->end)
		return NULL;
	attributes->next += (attribute->nla_len + 3U) & ~3U;
	return attribute;
}

static const struct nlattr *find(struct attributes attributes, int type)
{
	const struct nlattr *attribute;

	do
		attribute = next_attribute(&attributes);
	while (attribute && (attribute->nla_type & NLA_TYPE_MASK) != type);
	return attribute;
}

static uint64_t number_of(const struct nlattr *attribute)
{
	uint64_t wide;
	uint32_t narrow;

	if (!attribute)
		return 0;
	if (attribute->nla_len == sizeof(*attribute) + sizeof(wide)) {
		memcpy(&wide, attribute + 1, sizeof(wide));
		return wide;
	}
	if (attribute->nla_len == sizeof(*attribute) + sizeof(narrow)) {
		memcpy(&narrow, attribute + 1, sizeof(narrow));
		return narrow;
	}
	return *(const uint8_t *)(attribute + 1);
}

static int open_device(struct device *device, uint32_t index, const char *name)
{
	*device = (struct device){ .index = index };
	snprintf(device->name, sizeof(device->name), "%s", name);
	snprintf(device->port_instance, sizeof(device->port_instance), "%s-port%d", name, PORT);
	device->umad = umad_open_port(name, PORT);
	if (device->umad < 0)
		return -1;
	device->agent = umad_register(device->umad, UMAD_CLASS_PERF_MGMT, 1, 0, NULL);
	if (device->agent >= 0)
		return 0;
	umad_close_port(device->umad);
	return -1;
}

/* Devices may be added, but not renamed or removed. */
static int take_device(const struct nlmsghdr *reply, size_t position)
{
	uint32_t index = (uint32_t)number_of(find(attributes_of(reply), RDMA_NLDEV_ATTR_DEV_INDEX));
	const struct nlattr *name = find(attributes_of(reply), RDMA_NLDEV_ATTR_DEV_NAME);
	struct device *device;

	if (!name || position == MAX_DEVICES)
		return -1;
	device = &devices[position];
	if (position == device_count) {
		if (open_device(device, index, (const char *)(name + 1)))
			return -1;
		device_count++;
	}
	return device->index == index && strcmp(device->name, (const char *)(name + 1)) == 0 ? 0
											     : -1;
}

static int list_devices(void)
{
	struct request request = make_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP, 0, 0);
	size_t position = 0;
	int count, status = 0;

	if (send(netlink, &request, request.header.nlmsg_len, 0) < 0)
		return -1;
	while ((count = receive(REPLY_SLOTS)) > 0) {
		for (int i = 0; i < count; i++) {
			for (size_t at = 0; at < datagrams[i].msg_len;) {
				const struct nlmsghdr *reply = (const void *)&replies[i][at];

				if (reply->nlmsg_type == NLMSG_DONE)
					return status;
				if (status == 0)
					status = take_device(reply, position++);
				at += NLMSG_ALIGN(reply->nlmsg_len);
			}
		}
	}
	return -1;
}

enum reply {
	REPLY_PORT,
	REPLY_COUNTERS,
	REPLY_RESOURCES,
	REPLY_COUNT,
};

static int query_netlink(const struct device *device)
{
	struct request requests[REPLY_COUNT] = {
		[REPLY_PORT] = make_request(RDMA_NLDEV_CMD_PORT_GET, 0, 2, device->index),
		[REPLY_COUNTERS] = make_request(RDMA_NLDEV_CMD_STAT_GET, 0, 2, device->index),
		[REPLY_RESOURCES] = make_request(RDMA_NLDEV_CMD_RES_GET, 0, 1, device->index),
	};
	/* Only the last is shorter than its structure. */
	size_t size = sizeof(requests) - sizeof(requests[0].attributes[0]);

	if (send(netlink, requests, size, 0) < 0 || receive(REPLY_COUNT) != REPLY_COUNT)
		return -1;
	for (size_t i = 0; i < REPLY_COUNT; i++)
		if (((const struct nlmsghdr *)replies[i])->nlmsg_type == NLMSG_ERROR)
			return -1;
	return 0;
}

static int send_mad(const struct device *device, int lid, uint16_t attribute)
{
	struct mad_buffer buffer = { 0 };
	struct perf_mad *mad = umad_get_mad(&buffer);

	mad->header = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_PERF_MGMT,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.tid = htobe64(++transaction),
		.attr_id = htobe16(attribute),
	};
	mad->data[1] = PORT;
	umad_set_addr(&buffer, lid, 1, 0, (int)UMAD_QKEY);
	return umad_send(device->umad, device->agent, &buffer, sizeof(*mad), MAD_TIMEOUT_MS, 1);
}

/* Fills @data[0] with PortCounters and @data[1] with PortCountersExtended. */
static int query_pma(const struct device *device, int lid, uint8_t data[2][PMA_DATA_SIZE])
{
	if (send_mad(device, lid, PORT_COUNTERS) || send_mad(device, lid, PORT_COUNTERS_EXTENDED))
		return -1;
	for (int i = 0; i < 2; i++) {
		struct mad_buffer buffer;
		const struct perf_mad *mad = umad_get_mad(&buffer);
		int length = sizeof(*mad);
		/* The second reply is often there already, which saves a poll. */
		int status = i ? umad_recv(device->umad, &buffer, &length, 0) : -EAGAIN;

		if (status == -EAGAIN) {
			length = sizeof(*mad);
			status = umad_recv(device->umad, &buffer, &length, 3 * MAD_TIMEOUT_MS);
		}
		if (status < 0 || umad_status(&buffer) || mad->header.status)
			return -1;
		memcpy(data[be16toh(mad->header.attr_id) == PORT_COUNTERS_EXTENDED], mad->data,
		       PMA_DATA_SIZE);
	}
	return 0;
}

/* The file reads "100 Gb/sec (4X EDR)". */
static int read_rate(struct device *device)
{
	char path[128], text[64] = "";
	const char *lanes;
	ssize_t length;
	int file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%d/rate", device->name, PORT);
	file = open(path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return -1;
	length = read(file, text, sizeof(text) - 1);
	close(file);
	lanes = strchr(text, '(');
	if (length < 0 || !lanes)
		return -1;
	device->rate = strtod(text, NULL) * 1e9;
	device->lanes = strtod(lanes + 1, NULL);
	if (device->rate > device->best_rate)
		device->best_rate = device->rate;
	device->rate_time = list.time;
	return 0;
}

static uint64_t field_value(const uint8_t *data, const struct pma_field *field)
{
	uint64_t word;

	memcpy(&word, data + field->first_bit / 8, sizeof(word));
	return be64toh(word) << field->first_bit % 8 >> (64 - field->bits);
}

static void dispatch_pma(uint8_t data[2][PMA_DATA_SIZE])
{
	unsigned int saturated = 0;

	for (size_t i = 0; i < COUNT_OF(pma_fields); i++) {
		const struct pma_field *field = &pma_fields[i];
		uint64_t count = field_value(data[field->extended], field);

		saturated += count == UINT64_MAX >> (64 - field->bits);
		dispatch_counter(field->type, field->name, count * field->scale);
	}
	dispatch_gauge("gauge", "counter_source", 1);
	dispatch_gauge("count", "saturated_counters", saturated);
}

/* The counts of resources, or driver counters, which without a catalog all get one type. */
static void dispatch_table(const struct nlattr *table, int name_type, int value_type,
			   bool of_counters)
{
	struct attributes entries;
	const struct nlattr *entry;

	if (!table)
		return;
	entries = nested_in(table);
	while ((entry = next_attribute(&entries))) {
		const struct nlattr *name = find(nested_in(entry), name_type);
		uint64_t number = number_of(find(nested_in(entry), value_type));

		if (name && of_counters)
			dispatch_counter("errors", (const char *)(name + 1), number);
		else if (name)
			dispatch_gauge("count", (const char *)(name + 1), (double)number);
	}
}

static int read_device(struct device *device)
{
	uint8_t pma[2][PMA_DATA_SIZE] = { 0 };
	struct attributes port;
	uint64_t lid;

	list.time = cdtime();
	if (query_netlink(device))
		return -1;
	port = attributes_of(replies[REPLY_PORT]);
	lid = number_of(find(port, RDMA_NLDEV_ATTR_LID));
	if (query_pma(device, (int)lid, pma) ||
	    (list.time - device->rate_time >= RATE_PERIOD && read_rate(device)))
		return -1;

	copy_name(list.plugin_instance, device->port_instance);
	dispatch_gauge("gauge", "state", (double)number_of(find(port, RDMA_NLDEV_ATTR_PORT_STATE)));
	dispatch_gauge("gauge", "phys_state",
		       (double)number_of(find(port, RDMA_NLDEV_ATTR_PORT_PHYS_STATE)));
	dispatch_gauge("gauge", "lid", (double)lid);
	dispatch_gauge("gauge", "link_layer", 1);
	dispatch_pma(pma);
	dispatch_gauge("gauge", "link_rate", device->rate);
	dispatch_gauge("gauge", "link_lanes", device->lanes);
	dispatch_gauge("gauge", "link_degraded", device->rate < device->best_rate);
	dispatch_table(
		find(attributes_of(replies[REPLY_COUNTERS]), RDMA_NLDEV_ATTR_STAT_HWCOUNTERS),
		RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
		RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, true);

	copy_name(list.plugin_instance, device->name);
	dispatch_table(find(attributes_of(replies[REPLY_RESOURCES]), RDMA_NLDEV_ATTR_RES_SUMMARY),
		       RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME,
		       RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, false);
	return 0;
}

static int read_devices(void)
{
	cdtime_t start = cdtime();

	list.interval = plugin_get_interval();
	if (list_devices()) {
		ERROR("bare plugin: cannot list the devices, or open their umad nodes");
		return -1;
	}
	for (size_t i = 0; i < device_count; i++)
		read_errors += read_device(&devices[i]) != 0;

	list.time = cdtime();
	copy_name(list.plugin_instance, "host-self");
	dispatch_gauge("gauge", "cycle_microseconds", (double)CDTIME_T_TO_US(list.time - start));
	dispatch_counter("derive", "read_errors", read_errors);
	dispatch_gauge("count", "stuck_devices", 0);
	dispatch_gauge("count", "devices", (double)device_count);
	return 0;
}

static int start(void)
{
	netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA);
	return netlink < 0 ? -1 : 0;
}

__attribute__((visibility("default"))) void module_register(void)
{
	plugin_register_init("bare", start);
	plugin_register_read("bare", read_devices);
}
