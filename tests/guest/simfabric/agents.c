/* SPDX-License-Identifier: MIT */
/* A node's subnet management agent and performance management agent. */
#include "simfabric.h"

#include <string.h>

#define METHOD_GET 0x01
#define METHOD_SET 0x02
#define METHOD_GET_RESPONSE 0x81

#define STATUS_REDIRECT 0x0002
#define STATUS_UNSUPPORTED 0x000c
#define STATUS_INVALID_FIELD 0x001c
#define STATUS_RETURNING 0x8000

#define CLASS_PORT_INFO 0x01
#define NODE_INFO 0x11
#define PORT_INFO 0x15
#define SM_INFO 0x20
#define PORT_INFO_EXTENDED 0x33

/* Offsets in those attributes. */
#define NODE_PORT_GUID_END 27
#define NODE_LOCAL_PORT 36
#define PORT_LOCAL_PORT 28
#define PORT_M_KEY_VIOLATIONS 44
#define SM_ACTIVITY 16
#define PORT_SELECT 1

#define PMA_DATA_SIZE 192
/* PortInfo's modifier has flags above the port's number. */
#define MODIFIER_PORT (MAD_MODIFIER + 3)

uint64_t count_read(const struct count *count, uint64_t now)
{
	return count->value +
	       (uint64_t)((__uint128_t)count->rate * (now - count->since_ns) / NS_PER_SECOND);
}

struct attribute *attribute_find(struct attribute *list, uint64_t mad_class, uint64_t id)
{
	while (list && (list->mad_class != mad_class || list->id != id))
		list = list->next;
	return list;
}

/* Writes a big-endian field, which saturates, into zeroed data. */
static void put_bits(uint8_t *data, uint64_t bit, uint64_t width, uint64_t value)
{
	uint64_t byte = (bit + width + 7) / 8, ceiling = UINT64_MAX >> (64 - width);

	value = value < ceiling ? value : ceiling;
	for (value <<= byte * 8 - bit - width; byte > bit / 8; value >>= 8)
		data[--byte] |= (uint8_t)value;
}

static bool has_m_key(const struct node *node, const uint8_t *mad)
{
	return !node->knobs.m_key || node->knobs.m_key == get_bytes(mad + MAD_M_KEY, 8);
}

static void finish_port_info(const struct port *entry, const struct port *port, uint8_t *mad)
{
	const struct node *node = entry->node;
	uint8_t *data = mad + MAD_DATA;

	data[PORT_LOCAL_PORT] = entry->number;
	if (!node->is_switch || port->number == 0)
		put_bits(data + PORT_M_KEY_VIOLATIONS, 0, 16, node->violations);
	if (node->knobs.m_key_level && !has_m_key(node, mad))
		memset(data, 0, sizeof(node->knobs.m_key));
}

/* Like answer_pma(), it returns the status. */
static uint16_t answer_smp(const struct port *entry, uint8_t *mad)
{
	const struct node *node = entry->node;
	uint64_t id = get_bytes(mad + MAD_ATTRIBUTE, 2);
	const struct attribute *attribute;
	const struct port *port = entry;
	uint8_t *data = mad + MAD_DATA;

	if (id == PORT_INFO || id == PORT_INFO_EXTENDED) {
		if (mad[MODIFIER_PORT] > node->port_count)
			return STATUS_INVALID_FIELD;
		if (mad[MODIFIER_PORT] || node->is_switch)
			port = &node->ports[mad[MODIFIER_PORT]];
	}
	attribute = attribute_find(id == PORT_INFO ? port->attributes : node->attributes, CLASS_SMP,
				   id);
	if (!attribute || mad[MAD_METHOD] != METHOD_GET)
		return STATUS_UNSUPPORTED;
	memcpy(data, attribute->data, ATTRIBUTE_SIZE);
	if (id == NODE_INFO) {
		data[NODE_LOCAL_PORT] = entry->number;
		data[NODE_PORT_GUID_END] |= node->is_switch ? 0 : entry->number;
	} else if (id == PORT_INFO) {
		finish_port_info(entry, port, mad);
	} else if (id == SM_INFO) {
		put_bits(data + SM_ACTIVITY, 0, 32, ++fabric.sm_activity);
	}
	return 0;
}

/* The sum of one register over some ports, each of which it first clears if told to. */
static uint64_t read_register(struct port *first, const struct port *last, size_t index, bool clear,
			      uint64_t now)
{
	uint64_t sum = 0;

	for (struct port *port = first; port <= last; port++) {
		uint64_t count = count_read(&port->counts[fabric.registers[index].counter], now);

		if (clear)
			port->bases[index] = count;
		if (__builtin_add_overflow(sum, count - port->bases[index], &sum))
			sum = UINT64_MAX;
	}
	return sum;
}

static uint16_t answer_counters(const struct node *node, const uint8_t *request, uint8_t *data)
{
	uint64_t id = get_bytes(request + MAD_ATTRIBUTE, 2), now = now_ns();
	const uint8_t *asked = request + MAD_DATA;
	bool all = asked[PORT_SELECT] == ALL_PORTS;
	struct port *first = &node->ports[all ? 1 : asked[PORT_SELECT]];
	struct port *last = all ? &node->ports[node->port_count] : first;
	uint16_t status = STATUS_UNSUPPORTED;

	for (size_t i = 0; i < fabric.register_count; i++) {
		const struct counter_register *field = &fabric.registers[i];
		bool clear = request[MAD_METHOD] == METHOD_SET && field->select_bit &&
			     (asked[field->select_bit / 8] & 0x80 >> field->select_bit % 8);

		if (field->attribute != id || !(field->feature & node->knobs.features))
			continue;
		put_bits(data, field->bit, field->width, read_register(first, last, i, clear, now));
		status = 0;
	}
	return status;
}

static bool is_selectable(const struct node *node, uint8_t port)
{
	return port == 0 || port == ALL_PORTS ? node->is_switch : port <= node->port_count;
}

static uint16_t answer_pma(const struct node *node, uint8_t *mad, bool redirect)
{
	uint64_t id = redirect ? CLASS_PORT_INFO : get_bytes(mad + MAD_ATTRIBUTE, 2);
	const struct attribute *attribute = attribute_find(node->attributes, CLASS_PMA, id);
	uint8_t data[PMA_DATA_SIZE] = { 0 }, port = mad[MAD_DATA + PORT_SELECT];
	uint16_t status = redirect ? STATUS_REDIRECT : 0;

	if (node->knobs.pma_status)
		return (uint16_t)node->knobs.pma_status;
	if (id != CLASS_PORT_INFO && !is_selectable(node, port))
		return STATUS_INVALID_FIELD;
	if (attribute)
		memcpy(data, attribute->data, ATTRIBUTE_SIZE);
	else
		status = answer_counters(node, mad, data);
	if (id != CLASS_PORT_INFO)
		data[PORT_SELECT] = port;
	memcpy(mad + MAD_DATA, data, sizeof(data));
	return status;
}

enum outcome agents_answer(struct port *entry, struct wire_packet *packet)
{
	struct node *node = entry->node;
	const struct knobs *knobs = &node->knobs;
	bool moved_here = packet->far_lid == knobs->pma_lid && packet->far_qp == knobs->pma_qp;
	uint8_t *mad = packet->mad;
	uint16_t status;

	if (mad[MAD_METHOD] != METHOD_GET && mad[MAD_METHOD] != METHOD_SET)
		return UNROUTABLE;
	if (class_of(mad) == CLASS_SMP) {
		if (!has_m_key(node, mad) &&
		    (knobs->m_key_level >= 2 || mad[MAD_METHOD] == METHOD_SET)) {
			node->violations++;
			return REFUSED;
		}
		status = answer_smp(entry, mad);
	} else if (class_of(mad) == CLASS_PMA && (packet->far_qp == 1 || moved_here)) {
		status = answer_pma(node, mad, knobs->redirects && !moved_here);
	} else {
		return UNROUTABLE;
	}

	mad[MAD_METHOD] = METHOD_GET_RESPONSE;
	put_bits(mad + MAD_STATUS, 0, 16, status);
	if (mad[MAD_CLASS] == CLASS_DIRECTED_SMP) {
		put_bits(mad + MAD_STATUS, 0, 16, STATUS_RETURNING);
		/* Where the last switch on the way back leaves it. */
		mad[MAD_HOP_POINTER] = 1;
	}
	if (status == STATUS_REDIRECT)
		return REDIRECTED;
	return status ? FAILED : ANSWERED;
}
