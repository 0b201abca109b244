/* SPDX-License-Identifier: MIT */
/* A reply from another node: the first two bytes choose the request that it is taken to answer. */
#include "fuzz.h"
#include "smp.h"

static void parse_smp(const uint8_t *data)
{
	char text[NODE_DESCRIPTION_SIZE], again[NODE_DESCRIPTION_SIZE];
	struct smp_node node;
	struct smp_port port;

	if (smp_parse_node(data, &node) && node.entry_port > node.port_count)
		abort();
	smp_parse_description(data, text);
	text_copy(again, sizeof(again), text);
	text_make_printable(again);
	if (strcmp(text, again) != 0)
		abort();
	smp_parse_port(data, smp_parse_capabilities(data), &port);
	if (!lane_speed_name(port.rate.speed) ||
	    link_bits_per_second(link_best_rate(port.enabled, port.supported)) >
		    link_bits_per_second(link_best_rate(port.supported, port.supported)))
		abort();
	smp_parse_uses_rs_fec(data);
}

static void parse_optional_pma(const uint8_t *data)
{
	for (size_t cause = 0; cause < PMA_RCV_ERROR_CAUSES; cause++)
		pma_parse_cause(data, cause);
	for (enum pma_fec_field field = 0; field < PMA_FEC_COUNT; field++)
		pma_parse_fec_blocks(data, field);
	if (!pma_parse_tick_bytes(data))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t no_key[8];
	uint8_t mad[MAD_SIZE] = { 0 };
	struct mad_request request = { 0 };
	struct mad_redirection redirection;
	size_t length;

	if (size < 2)
		return 0;
	request.attribute = data[0] % MAD_ATTRIBUTE_COUNT;
	request.port = data[1];
	length = MIN_OF(size - 2, sizeof(mad));
	memcpy(mad, data + 2, length);
	mad_wipe_keys(mad);
	if (mad_check_reply(&request, mad, length, &redirection) == 0 &&
	    request.attribute == SMP_PORT_INFO &&
	    memcmp(mad_data(mad), no_key, sizeof(no_key)) != 0)
		abort();
	parse_smp(mad_data(mad));
	parse_optional_pma(mad_data(mad));
	return 0;
}
