/* SPDX-License-Identifier: MIT */
#include "pma_agent.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <string.h>

#include "mad_port.h"

#define PERF_CLASS_VERSION 1
#define ATTRIBUTE_PORT_COUNTERS 0x12
#define ATTRIBUTE_PORT_COUNTERS_EXTENDED 0x1d
#define GENERAL_SERVICES_QP 1
#define RETRIES 1
/* The kernel reports a timeout itself, but says nothing of a send that failed. */
#define TIMEOUT_SLACK_MS 100

/* Offsets in the data of both counter attributes. */
#define PORT_SELECT 1
#define COUNTER_SELECT 2
#define COUNTER_SELECT2 18

struct perf_mad {
	struct umad_hdr header;
	uint8_t reserved[40];
	uint8_t data[PMA_DATA_SIZE];
};

/* The library's header has one of two sizes, so the MAD is found with umad_get_mad(). */
struct mad_buffer {
	_Alignas(uint64_t) uint8_t bytes[sizeof(struct ib_user_mad) + sizeof(struct perf_mad)];
};

/* A request's data goes out from here and its reply's comes back. */
struct exchange {
	uint8_t method;
	uint16_t attribute;
	uint8_t data[PMA_DATA_SIZE];
	uint64_t answered_ns;
};

int pma_agent_open(struct pma_agent *agent, const char *device, unsigned int port)
{
	int fd = mad_port_open(device, port), id;

	if (fd < 0)
		return fd;
	id = mad_port_register(fd, UMAD_CLASS_PERF_MGMT);
	if (id < 0) {
		umad_close_port(fd);
		return id;
	}
	agent->is_open = true;
	agent->fd = fd;
	agent->id = id;
	agent->port = (uint8_t)port;
	return 0;
}

void pma_agent_close(struct pma_agent *agent)
{
	if (agent->is_open)
		umad_close_port(agent->fd);
	agent->is_open = false;
}

static int send_request(struct pma_agent *agent, const struct exchange *exchange)
{
	struct mad_buffer buffer = { 0 };
	struct perf_mad *mad = umad_get_mad(&buffer);

	mad->header = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_PERF_MGMT,
		.class_version = PERF_CLASS_VERSION,
		.method = exchange->method,
		.tid = htobe64(++agent->transaction),
		.attr_id = htobe16(exchange->attribute),
	};
	memcpy(mad->data, exchange->data, sizeof(mad->data));
	if (exchange->attribute != UMAD_ATTR_CLASS_PORT_INFO)
		mad->data[PORT_SELECT] = agent->port;
	umad_set_addr(&buffer, agent->lid, GENERAL_SERVICES_QP, 0, (int)UMAD_QKEY);
	umad_set_pkey(&buffer, agent->pkey_index);
	errno = 0;
	if (umad_send(agent->fd, agent->id, &buffer, sizeof(*mad), agent->timeout_ms, RETRIES) == 0)
		return 0;
	/* All that the kernel can find wrong with this request is an address without a GRH. */
	if (errno == EINVAL)
		return -EDESTADDRREQ;
	return errno ? -errno : -EIO;
}

int pma_agent_longest_wait_ms(const struct pma_agent *agent)
{
	return agent->timeout_ms * (RETRIES + 1) + TIMEOUT_SLACK_MS;
}

/* Returns the MAD's length. The last of several replies is often there already, saving a poll. */
static int receive(const struct pma_agent *agent, struct mad_buffer *buffer, bool probably_waiting)
{
	int length = sizeof(struct perf_mad);
	int status = probably_waiting ? umad_recv(agent->fd, buffer, &length, 0) : -EAGAIN;

	if (status == -EAGAIN) {
		length = sizeof(struct perf_mad);
		status = umad_recv(agent->fd, buffer, &length, pma_agent_longest_wait_ms(agent));
	}
	return status < 0 ? status : length;
}

static int accept_reply(struct mad_buffer *buffer, int length, struct exchange *exchange)
{
	const struct perf_mad *mad = umad_get_mad(buffer);

	if (umad_status(buffer))
		return -umad_status(buffer);
	if (mad->header.status)
		return -EREMOTEIO;
	if (length != sizeof(*mad) || mad->header.method != UMAD_METHOD_GET_RESP ||
	    be16toh(mad->header.attr_id) != exchange->attribute)
		return -EBADMSG;
	memcpy(exchange->data, mad->data, sizeof(exchange->data));
	return 0;
}

static int run_exchanges(struct pma_agent *agent, struct exchange exchanges[], uint32_t count)
{
	uint32_t first = agent->transaction + 1, answered = 0;

	for (uint32_t i = 0; i < count; i++) {
		int status = send_request(agent, &exchanges[i]);

		if (status)
			return status;
	}
	while (answered < count) {
		struct mad_buffer buffer = { 0 };
		const struct perf_mad *mad = umad_get_mad(&buffer);
		int status = receive(agent, &buffer, answered > 0);
		/* The kernel owns the upper half of the id. */
		uint32_t position = (uint32_t)be64toh(mad->header.tid) - first;

		if (status < 0)
			return status;
		/* Left over from an exchange that was given up. */
		if (position >= count)
			continue;
		status = accept_reply(&buffer, status, &exchanges[position]);
		if (status)
			return status;
		exchanges[position].answered_ns = clock_monotonic_ns();
		answered++;
	}
	return 0;
}

int pma_agent_get_capabilities(struct pma_agent *agent, unsigned int *capabilities)
{
	struct exchange exchange = { .method = UMAD_METHOD_GET,
				     .attribute = UMAD_ATTR_CLASS_PORT_INFO };
	int status = run_exchanges(agent, &exchange, 1);

	if (status == 0)
		*capabilities = pma_parse_capabilities(exchange.data);
	return status;
}

int pma_agent_read(struct pma_agent *agent, bool narrow, unsigned int capabilities,
		   struct pma_reading *reading)
{
	/*
	 * The narrow registers are read first. The other way round, a counter's first event could
	 * fall between the two and make its wide register look wired to zero.
	 */
	struct exchange exchanges[] = {
		{ .method = UMAD_METHOD_GET, .attribute = ATTRIBUTE_PORT_COUNTERS },
		{ .method = UMAD_METHOD_GET, .attribute = ATTRIBUTE_PORT_COUNTERS_EXTENDED },
	};
	bool wide = capabilities & PMA_WIDE_TRAFFIC;
	int status =
		run_exchanges(agent, narrow ? exchanges : exchanges + 1, (uint32_t)narrow + wide);

	if (status)
		return status;
	if (narrow)
		pma_parse_counters(exchanges[0].data, reading);
	pma_parse_extended(exchanges[1].data, capabilities, reading);
	reading->answered_ns = exchanges[wide].answered_ns;
	return 0;
}

int pma_agent_clear(struct pma_agent *agent, uint32_t fields)
{
	struct exchange exchange = { .method = UMAD_METHOD_SET,
				     .attribute = ATTRIBUTE_PORT_COUNTERS };
	uint32_t select = 0;

	for (size_t i = 0; i < PMA_FIELD_COUNT; i++)
		if (fields & PMA_BIT(i))
			select |= UINT32_C(1) << pma_fields[i].select_bit;
	exchange.data[COUNTER_SELECT] = (uint8_t)(select >> 8);
	exchange.data[COUNTER_SELECT + 1] = (uint8_t)select;
	exchange.data[COUNTER_SELECT2] = (uint8_t)(select >> 16);
	return run_exchanges(agent, &exchange, 1);
}
