// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The performance management agent, which serves both sysfs and MADs that arrive on QP1. */
#include "simhca.h"

#include <rdma/ib_pma.h>

#define CAP_EXTENDED BIT(9)
#define CAP_EXTENDED_NO_IETF BIT(10)
#define CAP2_WIDE_ERRORS BIT(1)

/* Offsets in PortCountersExtended. */
#define FIRST_IETF_BYTE 40
#define FIRST_ERROR_BYTE 72

/*
 * Each field's place in PortCounters and in PortCountersExtended. `select` is its bit in
 * PortCounters' CounterSelect, where CounterSelect2 continues from bit 16.
 */
static const struct layout {
	const char *name;
	u16 bit;
	u8 width;
	u8 select;
	u8 wide_byte;
} layouts[SIM_PMA_FIELDS] = {
	{ "symbol_error", 32, 16, 0, 72 },
	{ "link_error_recovery", 48, 8, 1, 80 },
	{ "link_downed", 56, 8, 2, 88 },
	{ "port_rcv_errors", 64, 16, 3, 96 },
	{ "port_rcv_remote_physical_errors", 80, 16, 4, 104 },
	{ "port_rcv_switch_relay_errors", 96, 16, 5, 112 },
	{ "port_xmit_discards", 112, 16, 6, 120 },
	{ "port_xmit_constraint_errors", 128, 8, 7, 128 },
	{ "port_rcv_constraint_errors", 136, 8, 8, 136 },
	{ "local_link_integrity_errors", 152, 4, 9, 144 },
	{ "excessive_buffer_overrun_errors", 156, 4, 10, 152 },
	{ "qp1_dropped", 160, 16, 17, 176 },
	{ "VL15_dropped", 176, 16, 11, 160 },
	{ "port_xmit_data", 192, 32, 12, 8 },
	{ "port_rcv_data", 224, 32, 13, 16 },
	{ "port_xmit_packets", 256, 32, 14, 24 },
	{ "port_rcv_packets", 288, 32, 15, 32 },
	{ "port_xmit_wait", 320, 32, 16, 168 },
	{ "unicast_xmit_packets", .wide_byte = 40 },
	{ "unicast_rcv_packets", .wide_byte = 48 },
	{ "multicast_xmit_packets", .wide_byte = 56 },
	{ "multicast_rcv_packets", .wide_byte = 64 },
};

struct request {
	const struct sim_config *config;
	struct sim_port *port;
	const u8 *in;
	u8 *out;
	bool is_set;
	bool from_qp1;
	/* The plane that was asked, from 0, and how many share the traffic. */
	u32 plane, planes;
};

const char *sim_pma_name(unsigned int field)
{
	return layouts[field].name;
}

static u32 get_bytes(const u8 *data, unsigned int count)
{
	u32 value = 0;

	while (count--)
		value = value << 8 | *data++;
	return value;
}

/* Writes a big-endian field into zeroed data. Only 4-bit fields do not fill whole bytes. */
static void put_bits(u8 *data, unsigned int bit, unsigned int width, u64 value)
{
	unsigned int byte = DIV_ROUND_UP(bit + width, 8);

	for (value <<= byte * 8 - bit - width; byte > bit / 8; value >>= 8)
		data[--byte] |= value & 0xff;
}

/* What a field shows, after clearing it if the request says so. `base` is one of its two. */
static u64 read_field(const struct request *request, struct sim_pma_field *field, u64 *base,
		      bool selected, u64 now)
{
	u64 count = sim_count_read(&field->count, now);

	if (request->is_set && selected && !request->port->knobs.ignore_sets) {
		*base = count;
		if (request->port->knobs.clear_both) {
			field->narrow_base = count;
			field->wide_base = count;
		}
	}
	return count - *base + (request->from_qp1 ? field->qp1_offset : 0);
}

static void answer_counters(const struct request *request, u64 now)
{
	u32 select = get_bytes(request->in + 2, 2) | request->in[18] << 16;
	unsigned int i;

	for (i = 0; i < SIM_PMA_FIELDS; i++) {
		struct sim_pma_field *field = &request->port->pma[i];
		const struct layout *layout = &layouts[i];
		u64 ceiling = BIT_ULL(layout->width) - 1, value;

		if (!layout->width)
			continue;
		value = read_field(request, field, &field->narrow_base,
				   select & BIT(layout->select), now);
		put_bits(request->out, layout->bit, layout->width,
			 request->port->knobs.wrap ? value & ceiling : min(value, ceiling));
	}
}

static bool has_wide_field(const struct sim_config *config, unsigned int byte)
{
	if (byte >= FIRST_ERROR_BYTE)
		return config->capability_mask2 & CAP2_WIDE_ERRORS;
	return byte < FIRST_IETF_BYTE || (config->capability_mask & CAP_EXTENDED);
}

/* The planes' shares add up to the port's count. */
static u64 share_of(const struct request *request, u64 count)
{
	return count / request->planes + (request->plane < count % request->planes);
}

static void answer_extended(const struct request *request, u64 now)
{
	/* Here the eight bits of CounterSelect, then CounterSelect2, follow the fields' order. */
	u32 select = request->in[3] | get_bytes(request->in + 4, 4) << 8;
	unsigned int i;

	for (i = 0; i < SIM_PMA_FIELDS; i++) {
		struct sim_pma_field *field = &request->port->pma[i];
		unsigned int byte = layouts[i].wide_byte;
		u64 value;

		if (!has_wide_field(request->config, byte) || field->wired_to_zero)
			continue;
		value = read_field(request, field, &field->wide_base, select & BIT(byte / 8 - 1),
				   now);
		put_bits(request->out, byte * 8, 64,
			 byte < FIRST_ERROR_BYTE ? share_of(request, value) : value);
	}
}

/* Returns the MAD status. */
static u16 answer(struct sim_device *sim, __be16 attribute, struct request *request)
{
	const struct sim_config *config = request->config;
	bool extended = attribute == IB_PMA_PORT_COUNTERS_EXT &&
			(config->capability_mask & (CAP_EXTENDED | CAP_EXTENDED_NO_IETF));
	/* In switchdev mode every port answers with the physical function's counts. */
	u32 port = sim_physical_port(config, request->in[1]);

	if (attribute == IB_PMA_CLASS_PORT_INFO) {
		request->out[0] = IB_MGMT_BASE_VERSION;
		request->out[1] = 1;
		put_bits(request->out, 16, 16, config->capability_mask);
		put_bits(request->out, 32, 32, config->capability_mask2 << 5);
		return 0;
	}
	if (!extended && attribute != IB_PMA_PORT_COUNTERS)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	if (!port || port > config->ports)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	/* A plane has no counts of its own. */
	if (sim->parent) {
		request->plane = port - 1;
		request->planes = config->ports;
		sim = sim->parent;
		port = 1;
	}
	request->port = &sim->ports[port];
	memcpy(request->out, request->in, 4);
	spin_lock_irq(&sim->lock);
	if (extended)
		answer_extended(request, ktime_get_ns());
	else
		answer_counters(request, ktime_get_ns());
	spin_unlock_irq(&sim->lock);
	return 0;
}

static bool must_fail(const struct sim_knobs *knobs, __be16 attribute)
{
	return (attribute == IB_PMA_CLASS_PORT_INFO && knobs->fail_class_port_info) ||
	       (attribute == IB_PMA_PORT_COUNTERS && knobs->fail_counters) ||
	       (attribute == IB_PMA_PORT_COUNTERS_EXT && knobs->fail_extended);
}

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	struct sim_device *sim = to_sim(ib);
	__be16 attribute = in->mad_hdr.attr_id;
	struct request request = {
		.config = &sim->config,
		.in = ((const struct ib_pma_mad *)in)->data,
		.out = ((struct ib_pma_mad *)out)->data,
		.is_set = in->mad_hdr.method == IB_MGMT_METHOD_SET,
		.from_qp1 = wc,
		.planes = 1,
	};
	struct sim_knobs knobs;
	u16 status;

	if (in->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE &&
	    !(in->mad_hdr.method & IB_MGMT_METHOD_RESP))
		return sim_wire_ask_own_port(sim, port, in, out);
	/* Anything else, our own replies included, is for the agents. */
	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    (in->mad_hdr.method != IB_MGMT_METHOD_GET && !request.is_set))
		return IB_MAD_RESULT_SUCCESS;

	if (request.is_set)
		atomic64_inc(&sim->queries[SIM_SETS]);
	knobs = sim_query(sim, port,
			  attribute == IB_PMA_CLASS_PORT_INFO ? SIM_CLASS_PORT_INFO : SIM_PMA);
	memset(out, 0, sizeof(*out));
	if (must_fail(&knobs, attribute)) {
		/* Sysfs ignores the status, and QP1 has no other way to show a failure. */
		if (!request.from_qp1)
			return IB_MAD_RESULT_FAILURE;
		status = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	} else if (request.from_qp1 && knobs.mad_status) {
		status = knobs.mad_status;
	} else {
		status = answer(sim, attribute, &request);
	}
	out->mad_hdr = in->mad_hdr;
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	out->mad_hdr.status = cpu_to_be16(status);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops sim_pma_ops = { .process_mad = process_mad };
