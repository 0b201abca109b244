/* SPDX-License-Identifier: MIT */
/* Small helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)

/* Why input was refused, in words for the person who wrote it. */
struct error {
	char text[512];
};

/* Always returns -EINVAL, so that a refusal is one statement. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

uint64_t clock_monotonic_ns(void);
uint64_t clock_wall_ns(void);

/* Both truncate, always terminate, and return false if the text did not fit. */
bool text_copy(char *out, size_t size, const char *text);
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds an item to the comma-separated list in @out, as far as it fits. */
void text_list_add(char *out, size_t size, const char *item);

/* The position of @word in @words ignoring case, or a refusal that lists them all. */
int keyword_parse(const char *word, const char *const words[], size_t count, struct error *error);

/* The description of a negative errno; safe in any thread. */
const char *errno_text(int error);

/*
 * Makes room for @needed items. Returns the array, which may have moved, or NULL with the old
 * array and @capacity unchanged.
 */
void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);
