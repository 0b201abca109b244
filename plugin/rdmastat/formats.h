/* SPDX-License-Identifier: MIT */
/* The ways to write a board down. */
#pragma once

#include "board.h"
#include "command.h"

void print_table(FILE *out, const struct board *board, const struct command *command);
void print_json(FILE *out, const struct board *board);
void print_influx(FILE *out, const struct board *board);
int print_prometheus(FILE *out, const struct board *board);
