/* SPDX-License-Identifier: MIT */
/* The parts of the group jobs. */
#pragma once

#include "port_totals.h"

/* In the order of enum job_gauge, and then of enum port_total_id. */
extern const struct family job_families[JOB_GAUGE_COUNT + FIRST_PORT_FAULT];
extern const struct source jobs_source;
extern const struct source port_recorder_source;

/* The group whose readings begin and end the intervals of a job's traffic and time. */
const struct group *traffic_group(const struct options *options);
