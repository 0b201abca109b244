/* SPDX-License-Identifier: MIT */
/* Text, errors, clocks and memory, for every layer. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* The structure around a member. A pointer of any other type than the member's does not compile. */
#define container_of(pointer, type, member) \
	_Generic((pointer), __typeof__(((type *)NULL)->member) * \
		 : (type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)

uint64_t clock_monotonic_ns(void);
uint64_t clock_wall_ns(void);

/* A condition that is waited for until a time on the monotonic clock. False once that has come. */
void monotonic_condition_init(pthread_cond_t *condition);
bool monotonic_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t until_ns);

/* A detached thread that takes no signals. */
int thread_start(void *(*run)(void *arg), void *arg);

/* Why input was refused, in words for the person who wrote it. */
struct error {
	char text[768];
};

/* Always returns -EINVAL, so that a refusal is one statement. */
int error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* No errno means this, so it takes one that no file gives. */
#define EMPTY_FILE ENOMSG

/* The description of a negative errno; safe in any thread. */
const char *errno_text(int error);

/* Both truncate, always terminate, and return false if the text did not fit. */
bool text_copy(char *out, size_t size, const char *text);
bool text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds an item to the comma-separated list in @out, as far as it fits. */
void text_list_add(char *out, size_t size, const char *item);
bool text_ends_with(const char *text, const char *end);

/* The position of @word in @words ignoring case, or a refusal that lists them all. */
int keyword_parse(const char *word, const char *const words[], size_t count, struct error *error);

/* The length of the UTF-8 character at @text, or 0 if there is none. */
size_t text_decode(const char *text, uint32_t *code);
/* Whether a character could break a line or steer a terminal. */
bool character_is_control(uint32_t code);
/* Puts a question mark for each byte that is not UTF-8, or is part of a control character. */
void text_make_printable(char *text);

/*
 * Memory. A failure costs some part of a reading, deep in any thread, so each is also counted: a
 * host that must give a whole report or none asks allocation_failures().
 */
unsigned int allocation_failures(void);
/* Returns @result, and counts a failure if that is NULL. */
void *allocation_note(void *result);
/* Zeroed. */
void *allocate(size_t size);
char *text_duplicate(const char *text);

/*
 * Makes room for @needed items. Returns the array, which may have moved, or NULL with the old
 * array and @capacity unchanged.
 */
void *array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size);
