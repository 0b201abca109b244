/* SPDX-License-Identifier: MIT */
/* What a counter means, by any of the names under which it is shown. */
#pragma once

#include <stdio.h>

#include "catalog.h"

/* If nothing is known of @typed, says so on standard error and returns -ENOENT. */
int explain(FILE *out, const struct catalog *catalog, const char *typed);
