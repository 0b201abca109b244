/* SPDX-License-Identifier: MIT */
/* What a node's subnet management agent says of it and of its ports. Pure. */
#pragma once

#include <inttypes.h>

#include "mad.h"

#define NODE_DESCRIPTION_SIZE (SMP_DATA_SIZE + 1)
/* "0x" and 16 digits. */
#define GUID_TEXT_SIZE 19
#define GUID_FORMAT "0x%016" PRIx64

enum smp_node_type {
	SMP_ADAPTER = 1,
	SMP_SWITCH = 2,
	SMP_ROUTER = 3,
};

struct smp_node {
	uint64_t guid;
	uint32_t vendor;
	uint16_t device;
	uint8_t type;
	uint8_t port_count;
	/* The one by which the SMP came in. It is 0 only where we run on a switch. */
	uint8_t entry_port;
};

/* False for what no node can be: without a GUID or a type, or entered by a port that it lacks. */
bool smp_parse_node(const uint8_t data[SMP_DATA_SIZE], struct smp_node *node);

/* Printable UTF-8 with no blank at either end; it may be empty. */
void smp_parse_description(const uint8_t data[SMP_DATA_SIZE], char text[NODE_DESCRIPTION_SIZE]);

enum lane_speed {
	SPEED_SDR,
	SPEED_DDR,
	/* FDR10 looks the same. */
	SPEED_QDR,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	LANE_SPEED_COUNT,
};

/* Widths are PortInfo's bits, and speeds have a bit for each lane_speed. */
struct link_modes {
	uint8_t widths;
	uint8_t speeds;
};

/* Without lanes, it is not known. */
struct link_rate {
	uint8_t lanes;
	uint8_t speed;
};

/* Which of PortInfo's fields count. */
enum smp_capability {
	SMP_HAS_EXTENDED_SPEEDS = 1 << 0,
	SMP_HAS_EXTENDED_SPEEDS_2 = 1 << 1,
	SMP_HAS_PORT_INFO_EXTENDED = 1 << 2,
};

#define PHYSICAL_STATE_LINK_UP 5

struct smp_port {
	/* Only port 0 of a switch has one. */
	uint16_t lid;
	/* The same codes as in sysfs. */
	uint8_t state;
	uint8_t physical_state;
	/* Not known unless the link is up. */
	struct link_rate rate;
	struct link_modes enabled;
	struct link_modes supported;
};

/* From a PortInfo. Those of a switch's port 0 hold for all its ports. */
unsigned int smp_parse_capabilities(const uint8_t data[SMP_DATA_SIZE]);
void smp_parse_port(const uint8_t data[SMP_DATA_SIZE], unsigned int capabilities,
		    struct smp_port *port);

/* From a PortInfoExtended: whether the link uses Reed-Solomon FEC. */
bool smp_parse_uses_rs_fec(const uint8_t data[SMP_DATA_SIZE]);

/* The best that both ends allow. */
struct link_rate link_best_rate(struct link_modes one, struct link_modes other);
/* The nominal rate, as sysfs gives it: 200 Gb/s for 4x HDR. 0 if it is not known. */
uint64_t link_bits_per_second(struct link_rate rate);
/* "HDR". */
const char *lane_speed_name(enum lane_speed speed);
