/* SPDX-License-Identifier: MIT */
/* The command line. */
#pragma once

#include <stdio.h>

#include "formats.h"
#include "listen_address.h"
#include "profile.h"

#define EXIT_USAGE 2

enum action {
	ACTION_REPORT,
	ACTION_DOCTOR,
	ACTION_FABRIC,
	ACTION_TOP,
	ACTION_PROFILE,
	ACTION_EXPLAIN,
	ACTION_SERIES,
	ACTION_SNAPSHOT,
	ACTION_HELP,
	ACTION_VERSION,
};

/* Which series are listed under the table of ports. */
enum detail {
	DETAIL_NONE,
	DETAIL_MOVED,
	DETAIL_ALL,
};

/* How much doctor and fabric say. */
enum verbosity {
	BRIEF,
	QUIET,
	VERBOSE,
};

/* The flags that are not the plugin's options. The last row has no name. */
struct own_flag {
	/* Its letter, or a number from FIRST_CODE_WITHOUT_LETTER on. */
	int code;
	/* A bit for each action that takes it. */
	unsigned int actions;
	const char *name;
	const char *value;
	const char *help;
};
extern const struct own_flag own_flags[];
#define FIRST_CODE_WITHOUT_LETTER 256

struct command {
	enum action action;
	/* NULL for the table. */
	const struct format *format;
	enum detail detail;
	/* NULL for standard output. */
	const char *output;
	struct listen_address listen;
	bool on_stdin;
	bool ends_with_stdin;
	bool shows_events;
	bool collects_ports;
	/* GROUP_BITs, as the options chose them; `explain` and `series` read other ones. */
	uint32_t chosen_groups;
	bool has_colour;
	uint64_t timeout_ns;
	uint64_t interval_ns;
	/* Reports to make; 0 for no end. */
	uint64_t count;

	struct profile profile;
	/* For doctor: NULL without --state; a bit for each blame of --judge, or 0. */
	const char *state_path;
	unsigned int judged_blames;
	enum verbosity verbosity;
	bool reads_once;

	/* The words that are neither flags nor the action. */
	char **operands;
	size_t operand_count;
	/* NULL once a collector has taken them over. */
	struct options *options;
};

/* A refusal too sets the action, on which the exit status depends, and needs releasing. */
int command_parse(struct command *command, int argc, char **argv, struct error *error);
void command_release(struct command *command);
