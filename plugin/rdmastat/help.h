/* SPDX-License-Identifier: MIT */
/* The text of --help. */
#pragma once

#include "command.h"

void print_help(FILE *out, const struct options *options);
