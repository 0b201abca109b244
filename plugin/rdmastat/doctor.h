/* SPDX-License-Identifier: MIT */
/* What is wrong with each port, why, and what would fix it. */
#pragma once

#include <stdio.h>

#include "board.h"
#include "options.h"

/* Nagios's exit statuses. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN,
};

/* Judges two readings and the messages of both, on standard output. */
enum health doctor_report(const struct board *board, const struct options *options,
			  bool has_colour);
/* The report when there can be no other. */
enum health doctor_give_up(const char *reason);
