/* SPDX-License-Identifier: MIT */
/* Which jobs have the places under MaxJobs, and so series of their own. */
#pragma once

#include "job_table.h"

/* How many series of names that one user can choose or multiply may begin in an hour. */
#define USER_JOBS_AN_HOUR 8

bool job_is_of_age(const struct job *job, const struct job_settings *settings, uint64_t now_ticks);

/* Call once this reading's jobs are held. It sorts the table's jobs. */
void places_give(struct job_table *table, struct visit *visit, uint64_t now_ticks);
