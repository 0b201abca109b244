/* SPDX-License-Identifier: MIT */
/* The many ways in which an operator may have seen a series named. */
#pragma once

#include "known_series.h"

/* What was typed, without the host, instance and other parts that are about no one series. */
struct wanted_name {
	char text[2 * COUNTER_NAME_SIZE];
	/* collectd's type, if that was given; the text is then its type instance. */
	char type[32];
	/* The value of Prometheus's label "counter", if that was given. */
	char counter[COUNTER_NAME_SIZE];
};

/* The first reading of @typed is the text as it stands. Returns false if there is no such reading.
 */
bool wanted_name_read(struct wanted_name *wanted, const char *typed, unsigned int reading);

/*
 * Whether it is a name of @known. If it names one member of a family with labels, @labels is set to
 * that member's, for the caller to free.
 */
bool wanted_name_matches(const struct wanted_name *wanted, const struct known_series *known,
			 struct label_values **labels);
