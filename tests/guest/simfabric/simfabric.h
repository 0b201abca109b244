/* SPDX-License-Identifier: MIT */
/*
 * The fabric behind simulated adapters: the part that must be quick under emulation. It routes,
 * delays, drops and answers MADs. tests/lab/simfabric.py tells it all that the answers contain.
 */
#ifndef SIMFABRIC_H
#define SIMFABRIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "../simhca/wire_packet.h"

#define NS_PER_SECOND 1000000000
#define MAX_NODES 4096
#define MAX_PORTS 254
#define MAX_COUNTERS 48
#define MAX_REGISTERS 80
#define LIDS 0x10000
/* Stands for all ports, as in PortSelect. */
#define ALL_PORTS 255

#define CLASS_SMP 0x01
#define CLASS_PMA 0x04
#define CLASS_DIRECTED_SMP 0x81

/* Offsets in a MAD. */
#define MAD_CLASS 1
#define MAD_METHOD 3
#define MAD_STATUS 4
#define MAD_HOP_POINTER 6
#define MAD_HOP_COUNT 7
#define MAD_ATTRIBUTE 16
#define MAD_MODIFIER 20
#define MAD_M_KEY 24
#define MAD_DATA 64
#define MAD_PATH 128
#define MAD_RETURN_PATH 192
#define ATTRIBUTE_SIZE 64

/* In the order of OUTCOMES in simfabric.py. */
enum outcome {
	ANSWERED,
	FAILED,
	REDIRECTED,
	REFUSED,
	LOST,
	QUEUE_FULL,
	UNROUTABLE
};

/* An answer that changes only when a test says so. */
struct attribute {
	struct attribute *next;
	uint64_t mad_class, id;
	uint8_t data[ATTRIBUTE_SIZE];
};

/* It was `value` at `since_ns`, and has risen by `rate` a second from then on. */
struct count {
	uint64_t value, rate, since_ns;
};

/* A field of a PMA attribute. Places are bits of the data; a `select_bit` of 0 is none. */
struct counter_register {
	uint64_t attribute, bit, width, counter, select_bit, feature;
};

struct port {
	struct node *node;
	uint8_t number;
	struct port *far;
	/* Without this, the link carries only SMPs. */
	bool is_active;
	struct attribute *attributes;
	struct count counts[MAX_COUNTERS];
	/* Each register's count when it was last cleared. */
	uint64_t bases[MAX_REGISTERS];
	/* The number of the last search that came here. */
	uint64_t search;
};

struct knobs {
	uint64_t delay_ns, queue;
	/* A class or attribute of 0 is any. */
	uint64_t loss_percent, loss_class, loss_attribute;
	uint64_t m_key, m_key_level;
	/* The registers that it has, and the status that its PMA gives instead of answering. */
	uint64_t features, pma_status;
	/* Where the PMA is, if it redirects. */
	uint64_t redirects, pma_lid, pma_qp;
};

struct node {
	bool is_switch;
	uint8_t port_count;
	/* From port 0, which only a switch uses. */
	struct port *ports;
	struct attribute *attributes;
	struct knobs knobs;
	uint64_t queued, loss_credit, violations;
	/* A switch's port on the way from the last search's origin. */
	struct port *entry;
	/* A simulated adapter's debugfs file, or -1. */
	int wire;
};

struct fabric {
	struct node nodes[MAX_NODES];
	size_t node_count;
	struct port *lid_owners[LIDS];
	struct counter_register registers[MAX_REGISTERS];
	size_t register_count;
	uint32_t sm_activity;
	/* A search holds until a cable changes, which sets its origin to NULL. */
	struct port *search_origin;
	bool search_was_for_smps;
	uint64_t search;
};

extern struct fabric fabric;

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t get_bytes(const uint8_t *data, size_t count)
{
	uint64_t value = 0;

	while (count--)
		value = value << 8 | *data++;
	return value;
}

/* A directed SMP is of the same class as any other. */
static inline uint8_t class_of(const uint8_t *mad)
{
	return mad[MAD_CLASS] == CLASS_DIRECTED_SMP ? CLASS_SMP : mad[MAD_CLASS];
}

/* agents.c */
uint64_t count_read(const struct count *count, uint64_t now);
struct attribute *attribute_find(struct attribute *list, uint64_t mad_class, uint64_t id);
/* Turns a request that came in by `entry` into its reply, unless the outcome is beyond that. */
enum outcome agents_answer(struct port *entry, struct wire_packet *packet);

/* commands.c. A bad command ends the process. */
void command_run(char *line);

/* routes.c. Returns the port by which a packet enters its target, or NULL. */
struct port *route(struct port *origin, struct wire_packet *packet);

/* traffic.c */
void traffic_take(struct node *adapter);
/* Delivers the replies that are due. Returns the nanoseconds until the next, or -1. */
int64_t traffic_deliver(void);
void traffic_start_log(void);
/* Ends the log. */
void traffic_write_log(const char *path);

#endif
