/* SPDX-License-Identifier: MIT */
/* libconfig's syntax, as people save it, and with nothing passed over in silence. */
#pragma once

#include <libconfig.h>

#include "base.h"

/* Fills an initialised @config. A refusal sets @line and @cause. */
int config_text_read(config_t *config, const char *text, unsigned int *line, struct error *cause);
/* The same, but a value needs no quotes and is always text, and a list may end in a comma. */
int config_text_read_loosely(config_t *config, const char *text, unsigned int *line,
			     struct error *cause);

/* A file's text, for free(); or NULL with @error set. */
char *config_file_read(const char *path, struct error *error);
char *config_file_read_up_to(const char *path, size_t limit, struct error *error);

/* In quotes, and in ASCII. */
void config_text_print_string(FILE *out, const char *text);
