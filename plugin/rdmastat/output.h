/* SPDX-License-Identifier: MIT */
/* A report is put together in memory and written in one piece. */
#pragma once

#include <stdio.h>

/* It must stay where it is while it is open. */
struct output {
	FILE *stream;
	char *text;
	size_t size;
	size_t capacity;
};

/* All three say on standard error why they failed. */
int output_open(struct output *output);
/* Writes to standard output or, if @path is not NULL, replaces that file. Releases @output. */
int output_finish(struct output *output, const char *path);
/* Keeps a socket or a counter's file from being given the number of a closed standard stream. */
int output_reserve_standard_streams(void);

/* All that was written so far, or NULL if memory ran out. */
const char *output_text(struct output *output);
/* In all that was written so far: Nagios takes whatever follows a bar for performance data. */
void output_hide_bars(struct output *output);
void output_discard(struct output *output);
