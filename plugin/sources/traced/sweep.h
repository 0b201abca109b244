/* SPDX-License-Identifier: MIT */
/* Removes the trace instances that a crash left behind, even if no group traces any more. */
#pragma once

#include "source.h"

extern const struct source trace_sweep_source;
