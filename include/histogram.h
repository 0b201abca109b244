/* SPDX-License-Identifier: MIT */
/* The kernel's histogram triggers: how one is asked for, and the text in which it answers. */
#pragma once

#include "base.h"

/* The kernel's limit. */
#define HISTOGRAM_MAX_KEYS 3
#define HISTOGRAM_TRIGGER_SIZE 256

struct histogram {
	/* As "system/event". */
	const char *event;
	/* Numeric fields of the event, separated by commas. */
	const char *keys;
	/* Combinations of keys that fit: a power of two, from 128. Further ones are dropped. */
	unsigned int size;
	/* Tells it from the event's other histograms, so it is never empty. */
	char filter[96];
};

struct histogram_row {
	/* In the order asked for; the rest are 0. */
	uint64_t keys[HISTOGRAM_MAX_KEYS];
	uint64_t hits;
};

typedef void (*histogram_row_fn)(void *arg, const struct histogram_row *row);

/* Spelt as the kernel prints it back. */
void histogram_trigger(const struct histogram *histogram, char text[HISTOGRAM_TRIGGER_SIZE]);

/*
 * Visits the rows of @histogram in @text, an event's hist file, and adds its dropped events to
 * @dropped. -ESRCH if it is absent or paused; -EAGAIN if the kernel left its rows out; -EPROTO,
 * perhaps after some rows, if it is malformed.
 */
int histogram_parse(const struct histogram *histogram, const char *text, histogram_row_fn visit,
		    void *arg, uint64_t *dropped);
