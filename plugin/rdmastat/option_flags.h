/* SPDX-License-Identifier: MIT */
/* The plugin's options, as they are written on a command line. */
#pragma once

#include "options.h"

/* As typed: PORT[,...], PORT=GBPS. */
void option_flag_describe(const struct option_spec *spec, char *out, size_t size);
/* @value is NULL for a switch that has none. */
int option_flag_set(struct options *options, const struct option_spec *spec, const char *value,
		    struct error *error);
