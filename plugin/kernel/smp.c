/* SPDX-License-Identifier: MIT */
#include "smp.h"

#include <string.h>

#include "big_endian.h"

#define CAP_EXTENDED_SPEEDS (1U << 14)
#define CAP_MASK2 (1U << 15)
#define CAP2_PORT_INFO_EXTENDED (1U << 1)
#define CAP2_EXTENDED_SPEEDS_2 (1U << 11)
#define EXTENDED_SPEEDS_DISABLED 30
#define EXTENDED_CAP_FEC_MODE 1U
#define FEC_REED_SOLOMON 2
#define FEC_REED_SOLOMON_2 4
/* Port 255 stands for all of them. */
#define MAX_PORTS 254

static const struct {
	const char *name;
	uint32_t megabits;
} speeds[LANE_SPEED_COUNT] = {
	{ "SDR", 2500 },  { "DDR", 5000 },  { "QDR", 10000 },  { "FDR", 14000 },
	{ "EDR", 25000 }, { "HDR", 50000 }, { "NDR", 100000 }, { "XDR", 200000 },
};

static uint8_t get_byte(const uint8_t *data, unsigned int first, unsigned int count)
{
	return (uint8_t)get_bits(data, first, count);
}

bool smp_parse_node(const uint8_t data[SMP_DATA_SIZE], struct smp_node *node)
{
	*node = (struct smp_node){
		.type = data[2],
		.port_count = data[3],
		.guid = get_bits(data, 96, 64),
		.device = (uint16_t)get_bits(data, 240, 16),
		.entry_port = data[36],
		.vendor = (uint32_t)get_bits(data, 296, 24),
	};
	return node->guid && node->type >= SMP_ADAPTER && node->type <= SMP_ROUTER &&
	       node->port_count <= MAX_PORTS && node->entry_port <= node->port_count &&
	       (node->entry_port || node->type == SMP_SWITCH);
}

void smp_parse_description(const uint8_t data[SMP_DATA_SIZE], char text[NODE_DESCRIPTION_SIZE])
{
	size_t start = 0, end = strnlen((const char *)data, SMP_DATA_SIZE);

	/* A description that was set with echo ends in a newline. */
	while (end > 0 && data[end - 1] <= ' ')
		end--;
	while (start < end && data[start] <= ' ')
		start++;
	memcpy(text, data + start, end - start);
	text[end - start] = '\0';
	text_make_printable(text);
}

unsigned int smp_parse_capabilities(const uint8_t data[SMP_DATA_SIZE])
{
	uint64_t mask = get_bits(data, 160, 32);
	uint64_t mask2 = mask & CAP_MASK2 ? get_bits(data, 480, 16) : 0;
	unsigned int capabilities = 0;

	if (mask & CAP_EXTENDED_SPEEDS)
		capabilities |= SMP_HAS_EXTENDED_SPEEDS;
	if (mask & CAP_EXTENDED_SPEEDS && mask2 & CAP2_EXTENDED_SPEEDS_2)
		capabilities |= SMP_HAS_EXTENDED_SPEEDS_2;
	if (mask2 & CAP2_PORT_INFO_EXTENDED)
		capabilities |= SMP_HAS_PORT_INFO_EXTENDED;
	return capabilities;
}

/* PortInfo has three generations of fields for each set of speeds. */
static uint8_t join_speeds(unsigned int capabilities, unsigned int first, unsigned int second,
			   unsigned int third)
{
	unsigned int joined = first & 7;

	if (capabilities & SMP_HAS_EXTENDED_SPEEDS)
		joined |= (second & 15) << SPEED_FDR;
	if (capabilities & SMP_HAS_EXTENDED_SPEEDS_2)
		joined |= (third & 1) << SPEED_XDR;
	return (uint8_t)joined;
}

static struct link_rate best_of(struct link_modes modes)
{
	/* The highest bit is not the widest. */
	static const struct {
		uint8_t bit;
		uint8_t lanes;
	} widths[] = { { 8, 12 }, { 4, 8 }, { 2, 4 }, { 16, 2 }, { 1, 1 } };

	for (size_t i = 0; modes.speeds && i < ARRAY_SIZE(widths); i++)
		if (modes.widths & widths[i].bit)
			return (struct link_rate){ widths[i].lanes,
						   (uint8_t)(31 - __builtin_clz(modes.speeds)) };
	return (struct link_rate){ 0 };
}

void smp_parse_port(const uint8_t data[SMP_DATA_SIZE], unsigned int capabilities,
		    struct smp_port *port)
{
	uint8_t extended = get_byte(data, 507, 5);
	struct link_modes active = { data[31],
				     join_speeds(capabilities, get_byte(data, 280, 4),
						 get_byte(data, 496, 4), get_byte(data, 449, 2)) };
	/* A speed from after XDR would pass for the older one that the other fields then show. */
	bool is_too_new = capabilities & SMP_HAS_EXTENDED_SPEEDS_2 && get_byte(data, 449, 2) > 1;

	*port = (struct smp_port){
		.lid = (uint16_t)get_bits(data, 128, 16),
		.state = get_byte(data, 260, 4),
		.physical_state = get_byte(data, 264, 4),
		.supported = { data[30],
			       join_speeds(capabilities, get_byte(data, 256, 4),
					   get_byte(data, 500, 4), get_byte(data, 451, 2)) },
		.enabled = { data[29],
			     join_speeds(capabilities, get_byte(data, 284, 4),
					 extended == EXTENDED_SPEEDS_DISABLED ? 0 : extended,
					 get_byte(data, 453, 3)) },
	};
	/* All ones stands for all that are supported. */
	port->enabled.widths &= port->supported.widths;
	port->enabled.speeds &= port->supported.speeds;
	if (port->physical_state == PHYSICAL_STATE_LINK_UP && !is_too_new)
		port->rate = best_of(active);
}

bool smp_parse_uses_rs_fec(const uint8_t data[SMP_DATA_SIZE])
{
	uint64_t mode = get_bits(data, 32, 16);

	return get_bits(data, 0, 32) & EXTENDED_CAP_FEC_MODE &&
	       (mode == FEC_REED_SOLOMON || mode == FEC_REED_SOLOMON_2);
}

struct link_rate link_best_rate(struct link_modes one, struct link_modes other)
{
	return best_of((struct link_modes){ one.widths & other.widths, one.speeds & other.speeds });
}

uint64_t link_bits_per_second(struct link_rate rate)
{
	return UINT64_C(1000000) * rate.lanes * speeds[rate.speed].megabits;
}

const char *lane_speed_name(enum lane_speed speed)
{
	return speeds[speed].name;
}
