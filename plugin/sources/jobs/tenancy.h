/* SPDX-License-Identifier: MIT */
/* Which job has one device to itself, and so is given what the device counts. It asks no kernel. */
#pragma once

#include "objects.h"
#include "port_feed.h"
#include "shares.h"

/* What the devices' tenancies have in common. */
struct port_accounts {
	struct job_table *table;
	/* For port_total_id(). */
	struct counter_set faults;
	/* How many records have been taken. */
	uint64_t records;
	/* When this cycle began, on the clock of procfs_ticks(). */
	uint64_t now_ticks;
};

/* Zeroed, it is new. It pins the jobs that it points to. */
struct tenancy {
	/* In order of id. A context stays until the records have caught up with its closing. */
	struct context_owner *owners;
	size_t owner_count;

	/* The last job to be found alone, if no other has been seen since; and when that was. */
	struct job *tenant;
	uint64_t tenant_seen_ns;
	/* It was there at the last reading of the traffic. */
	bool is_tenants_time;

	/* By position in the records. */
	struct account *accounts;
	size_t account_count;
	size_t account_capacity;

	/* When the last record that had the traffic's turn was counted; and it lacked some. */
	uint64_t traffic_ns;
	bool lacks_traffic;
	struct share share;
};

/* Notes the jobs of the contexts that the group's thread had listed by @listed_ns. */
void tenancy_learn_owners(struct tenancy *tenancy, const struct object_list *contexts,
			  uint64_t listed_ns);

/* Gives each increase since the earlier records to the tenant, or else to job-other. */
void tenancy_take(struct tenancy *tenancy, struct port_accounts *accounts, struct visit *visit,
		  const struct port_record *record);

/* In each cycle, after its records. One that stays stuck loses its tenant. */
void tenancy_note_stuck(struct tenancy *tenancy, bool is_stuck, uint64_t now_ns);

/* Calls port_totals_depend_on() for those that the next traffic would go to. */
void tenancy_tell_dependents(const struct tenancy *tenancy, struct job_table *table);

void tenancy_release(struct tenancy *tenancy);
