/* SPDX-License-Identifier: MIT */
/* Writing down a verdict, for people and for programs. */
#pragma once

#include "command.h"
#include "health.h"
#include "terminal.h"

#define DIAGNOSIS_TAG_WIDTH 10

extern const enum colour health_colours[HEALTH_UNKNOWN + 1];
/* For JSON. */
extern const char *const severity_names[HEALTH_UNKNOWN + 1];

/* @evidence is NULL if nothing could be read. */
void print_diagnosis(FILE *out, const struct verdict *verdict, const struct evidence *evidence,
		     const struct command *command);
void print_diagnosis_json(FILE *out, const struct verdict *verdict,
			  const struct evidence *evidence);
