/* SPDX-License-Identifier: MIT */
#pragma once

#include "source.h"

extern const struct source link_counters_source;
extern const struct source health_reporters_source;
extern const struct source roce_gids_source;
