/* SPDX-License-Identifier: MIT */
/* Rates and spans of time, as people write them. */
#pragma once

#include "base.h"

/* "400G", "400 Gb/s", "1.6T"; a bare number is of Gb/s. */
int rate_parse(const char *text, uint64_t *bits_per_second, struct error *error);
/* "1h", "10 min", "2 days"; a bare number is of seconds. */
int duration_parse(const char *text, int64_t most_ms, int64_t *ms, struct error *error);

struct duration_text {
	char text[32];
};

/* "0.2 s", "45 s", "12 min", "3.5 h", "2 days" */
struct duration_text duration_text(int64_t ms);
/* To follow "in the last": as that, but "hour" for one. */
struct duration_text span_text(int64_t ms);
