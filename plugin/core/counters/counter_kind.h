/* SPDX-License-Identifier: MIT */
/* Making a counter, with its family. */
#pragma once

#include "counter_set.h"

/* Both return NULL without memory. The flat name is as it would be with no collision. */
struct counter *counter_new(const struct catalog *catalog, const struct counter_kind *kind,
			    const char *key);
struct counter *counter_new_member(const struct family *family, const char *const values[],
				   const char *key);
void counter_free(struct counter *counter);
