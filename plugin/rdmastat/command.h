/* SPDX-License-Identifier: MIT */
/* The command line. */
#pragma once

#include <stdio.h>

#include "options.h"

#define EXIT_USAGE 2

enum action {
	ACTION_REPORT,
	ACTION_DOCTOR,
	ACTION_EXPLAIN,
	ACTION_HELP,
	ACTION_VERSION,
};

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_INFLUX,
	FORMAT_PROMETHEUS,
};

/* Which series are listed under the table of ports. */
enum listing {
	LIST_NONE,
	LIST_MOVED,
	LIST_ALL,
};

struct command {
	enum action action;
	enum format format;
	enum listing listing;
	/* NULL for standard output. */
	const char *output;
	bool on_stdin;
	bool shows_events;
	bool collects_ports;
	bool has_colour;
	uint64_t timeout_ns;
	uint64_t interval_ns;
	/* Reports to make; 0 for no end. */
	uint64_t count;

	/* The words that are neither flags nor the action. */
	char **operands;
	size_t operand_count;
	/* NULL once a collector has taken them over. */
	struct options *options;
};

/* A refusal too sets the action, on which the exit status depends, and needs releasing. */
int command_parse(struct command *command, int argc, char **argv, struct error *error);
void command_release(struct command *command);
void command_print_help(FILE *out);
