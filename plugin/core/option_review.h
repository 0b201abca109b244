/* SPDX-License-Identifier: MIT */
/* Tells the operator about options that are well formed but match nothing on this host. */
#pragma once

#include "report.h"

/* Start with only @options set. */
struct option_review {
	const struct options *options;
	bool any_selected;
	char devices[256];
	char optional_counters[4096];
};

/* @device is NULL if it cannot be looked at now. */
void option_review_add(struct option_review *review, const char *name, const struct device *device);
void option_review_finish(const struct option_review *review, const struct sink *sink);
