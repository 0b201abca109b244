/* SPDX-License-Identifier: MIT */
/* Names that are safe in every back end, and names with blanks to fill in. */
#pragma once

#include "base.h"
#include "bounds.h"

/*
 * Reduces @name to [A-Za-z0-9_]. If it @collides with another, is empty or does not fit, it ends
 * in an underscore and the hash of @name. @size must be at least 10.
 */
void name_reduce(char *out, size_t size, const char *name, bool collides);

/* FNV-1a. */
uint32_t name_hash(const char *text);

/* The size that name_reduce() needs for a part of a flat name, with or without a hash. */
size_t name_safe_size(const char *name);

/* Whether reducing @name leaves its characters alone. */
bool name_is_plain(const char *name);

/*
 * The rule for names that reduce to the same text: a safe name that is in use stays, and among
 * newcomers a name that needs no change goes first. Returns whether @name must take a hash because
 * of @other, whose safe name is NULL while it has none. @is_changed: @name is not as it was given.
 */
bool name_gives_way(const char *name, bool is_changed, const char *other, const char *other_safe);

/*
 * Fills each blank of a template such as "mad_tx_{class}_{method}" with the value at its key's
 * position. @keys is NULL, or ends with that.
 */
void template_fill(char *out, size_t size, const char *template, const char *const keys[],
		   const char *const values[]);
bool template_has_blank(const char *template, const char *key);
