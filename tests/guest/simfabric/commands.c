/* SPDX-License-Identifier: MIT */
/* The commands on standard input. Each is a line of words; nodes are numbered from 0. */
#include "simfabric.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KNOB(member)                                                      \
	{                                                                 \
		.name = #member, .offset = offsetof(struct knobs, member) \
	}

static const struct {
	const char *name;
	size_t offset;
} knob_names[] = {
	KNOB(delay_ns),	      KNOB(queue),     KNOB(loss_percent), KNOB(loss_class),
	KNOB(loss_attribute), KNOB(m_key),     KNOB(m_key_level),  KNOB(features),
	KNOB(pma_status),     KNOB(redirects), KNOB(pma_lid),	   KNOB(pma_qp),
};

static char *next_word(char **line)
{
	char *word = strsep(line, " ");

	if (!word)
		errx(1, "a command ends too soon");
	return word;
}

static uint64_t next_number(char **line, uint64_t most)
{
	char *word = next_word(line), *end;
	uint64_t number;

	errno = 0;
	number = strtoull(word, &end, 10);
	if (errno || *end || *word < '0' || number > most)
		errx(1, "'%s' is no number up to %" PRIu64, word, most);
	return number;
}

static struct node *next_node(char **line)
{
	uint64_t index = next_number(line, MAX_NODES);

	if (index >= fabric.node_count)
		errx(1, "there is no node %" PRIu64, index);
	return &fabric.nodes[index];
}

static struct port *next_port(char **line)
{
	struct node *node = next_node(line);

	return &node->ports[next_number(line, node->port_count)];
}

/* IS_SWITCH PORTS */
static void add_node(char **line)
{
	struct node *node = &fabric.nodes[fabric.node_count];

	if (fabric.node_count++ == MAX_NODES)
		errx(1, "more than %d nodes", MAX_NODES);
	node->is_switch = next_number(line, 1);
	node->port_count = (uint8_t)next_number(line, MAX_PORTS);
	node->wire = -1;
	node->ports = calloc(node->port_count + 1U, sizeof(*node->ports));
	if (!node->ports)
		err(1, "ports");
	for (uint8_t number = 0; number <= node->port_count; number++) {
		node->ports[number].node = node;
		node->ports[number].number = number;
	}
}

/* ATTRIBUTE BIT WIDTH COUNTER SELECT_BIT FEATURE */
static void add_register(char **line)
{
	struct counter_register *field = &fabric.registers[fabric.register_count];
	const uint64_t last_bit = (sizeof(((struct wire_packet *)0)->mad) - MAD_DATA) * 8 - 1;

	if (fabric.register_count++ == MAX_REGISTERS)
		errx(1, "more than %d registers", MAX_REGISTERS);
	field->attribute = next_number(line, UINT16_MAX);
	field->bit = next_number(line, last_bit - 64);
	field->width = next_number(line, 64);
	field->counter = next_number(line, MAX_COUNTERS - 1);
	field->select_bit = next_number(line, last_bit);
	field->feature = next_number(line, UINT64_MAX);
}

/* NODE, then pairs of KNOB VALUE */
static void set_knobs(char **line)
{
	struct node *node = next_node(line);

	while (*line) {
		const char *name = next_word(line);
		size_t i = 0;

		while (strcmp(knob_names[i].name, name) != 0)
			if (++i == COUNT_OF(knob_names))
				errx(1, "there is no knob %s", name);
		*(uint64_t *)((char *)&node->knobs + knob_names[i].offset) =
			next_number(line, UINT64_MAX);
	}
}

/* NODE PORT, then IS_ACTIVE FAR_NODE FAR_PORT unless it is down. The far end is told apart. */
static void set_link(char **line)
{
	struct port *port = next_port(line);

	port->is_active = *line && next_number(line, 1);
	port->far = *line ? next_port(line) : NULL;
	fabric.search_origin = NULL;
}

/* LID, then NODE PORT unless it is free */
static void set_lid(char **line)
{
	uint64_t lid = next_number(line, LIDS - 1);

	fabric.lid_owners[lid] = *line ? next_port(line) : NULL;
}

static uint8_t hex_digit(char digit)
{
	return (uint8_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

/* CLASS ID, then the data in hexadecimal unless there is no such attribute */
static void set_attribute(struct attribute **list, char **line)
{
	uint64_t mad_class = next_number(line, UINT8_MAX), id = next_number(line, UINT16_MAX);
	struct attribute *attribute = attribute_find(*list, mad_class, id);

	if (attribute) {
		while (*list != attribute)
			list = &(*list)->next;
		*list = attribute->next;
		free(attribute);
	}
	if (!*line)
		return;
	if (strlen(*line) != 2 * sizeof(attribute->data))
		errx(1, "an attribute has %d bytes", ATTRIBUTE_SIZE);
	attribute = malloc(sizeof(*attribute));
	if (!attribute)
		err(1, "attribute");
	*attribute = (struct attribute){ .next = *list, .mad_class = mad_class, .id = id };
	for (size_t i = 0; i < ATTRIBUTE_SIZE; i++)
		attribute->data[i] =
			(uint8_t)(hex_digit((*line)[2 * i]) << 4 | hex_digit((*line)[2 * i + 1]));
	*list = attribute;
}

static void set_node_attribute(char **line)
{
	set_attribute(&next_node(line)->attributes, line);
}

static void set_port_attribute(char **line)
{
	set_attribute(&next_port(line)->attributes, line);
}

/* NODE PORT COUNTER set|add|rate VALUE. To set a count also forgets its clears. */
static void change_count(char **line)
{
	struct port *port = next_port(line);
	uint64_t counter = next_number(line, MAX_COUNTERS - 1), now = now_ns();
	struct count *count = &port->counts[counter];
	const char *verb = next_word(line);
	uint64_t value = next_number(line, UINT64_MAX);

	count->value = count_read(count, now);
	count->since_ns = now;
	if (strcmp(verb, "rate") == 0) {
		count->rate = value;
	} else if (strcmp(verb, "add") == 0) {
		count->value += value;
	} else {
		count->value = value;
		for (size_t i = 0; i < fabric.register_count; i++)
			if (fabric.registers[i].counter == counter)
				port->bases[i] = 0;
	}
}

/* NODE PORT ATTRIBUTE, which is 0 for all */
static void clear_registers(char **line)
{
	struct port *port = next_port(line);
	uint64_t attribute = next_number(line, UINT16_MAX), now = now_ns();

	for (size_t i = 0; i < fabric.register_count; i++)
		if (!attribute || fabric.registers[i].attribute == attribute)
			port->bases[i] =
				count_read(&port->counts[fabric.registers[i].counter], now);
}

/* NODE PORT */
static void print_counts(char **line)
{
	const struct port *port = next_port(line);

	for (size_t i = 0; i < MAX_COUNTERS; i++)
		printf("%" PRIu64 " ", count_read(&port->counts[i], now_ns()));
}

/* NODE */
static void print_violations(char **line)
{
	printf("%" PRIu64 " ", next_node(line)->violations);
}

/* SMPS */
static void add_sm_activity(char **line)
{
	fabric.sm_activity += (uint32_t)next_number(line, UINT32_MAX);
}

/* NODE PATH */
static void open_wire(char **line)
{
	struct node *node = next_node(line);
	const char *path = next_word(line);

	if (node->wire >= 0)
		close(node->wire);
	node->wire = open(path, O_RDWR);
	if (node->wire < 0)
		err(1, "%s", path);
}

/* Nothing to start it, and PATH to end it. */
static void switch_log(char **line)
{
	if (*line)
		traffic_write_log(*line);
	else
		traffic_start_log();
}

/* Ends the line of what the commands before have printed. */
static void end_batch(char **line)
{
	(void)line;
	if (putchar('\n') == EOF || fflush(stdout))
		err(1, "standard output");
}

static const struct {
	const char *name;
	void (*run)(char **line);
} commands[] = {
	{ "port_attribute", set_port_attribute },
	{ "link", set_link },
	{ "attribute", set_node_attribute },
	{ "node", add_node },
	{ "knobs", set_knobs },
	{ "lid", set_lid },
	{ "register", add_register },
	{ "count", change_count },
	{ "clear", clear_registers },
	{ "counts", print_counts },
	{ "violations", print_violations },
	{ "activity", add_sm_activity },
	{ "wire", open_wire },
	{ "log", switch_log },
	{ "end", end_batch },
};

void command_run(char *line)
{
	const char *name = next_word(&line);

	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (strcmp(commands[i].name, name) == 0) {
			commands[i].run(&line);
			return;
		}
	errx(1, "there is no command %s", name);
}
