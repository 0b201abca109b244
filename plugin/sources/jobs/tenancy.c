/* SPDX-License-Identifier: MIT */
#include "tenancy.h"

#include <stdlib.h>
#include <string.h>

#include "driver_group.h"
#include "places.h"
#include "port_group.h"
#include "port_totals.h"

struct context_owner {
	uint32_t id;
	/* It was open at the last reading of the traffic, as far as that could tell. */
	bool was_timed;
	struct job *job;
	uint64_t listed_ns;
};

/* One counter. Its interval runs from one of its own readings to the next, over any records
 * between. */
struct account {
	size_t id;
	bool has_total;
	/* The tenant was there when @total was read. */
	bool is_tenants;
	uint64_t total;
	uint64_t read_ns;
};

/* Who had the device open at one reading. */
struct company {
	/* More than one job, or something that is not known to be any one job's. */
	bool is_shared;
	/* NULL if it is shared, or there is nobody. */
	struct job *job;
};

void tenancy_learn_owners(struct tenancy *tenancy, const struct object_list *contexts,
			  uint64_t listed_ns)
{
	const struct context_owner *old = tenancy->owners;
	size_t next = 0, count = 0;
	struct context_owner *owners;

	if (!contexts->count)
		return;
	owners = allocate((tenancy->owner_count + contexts->count) * sizeof(*owners));
	if (!owners)
		return;
	for (size_t i = 0; i < contexts->count; i++) {
		const struct held_object *context = &contexts->items[i];
		struct context_owner owner = { context->id, false, context->job, listed_ns };

		while (next < tenancy->owner_count && old[next].id < context->id)
			owners[count++] = old[next++];
		if (!context->job)
			continue;
		if (next < tenancy->owner_count && old[next].id == context->id) {
			owner.was_timed = old[next].was_timed;
			old[next++].job->pins--;
		}
		owners[count++] = owner;
		context->job->pins++;
	}
	while (next < tenancy->owner_count)
		owners[count++] = old[next++];
	free(tenancy->owners);
	tenancy->owners = owners;
	tenancy->owner_count = count;
}

/* One that an earlier record lacks may have been opened after it. */
static void forget_closed(struct tenancy *tenancy, const struct port_record *record)
{
	size_t kept = 0;

	for (size_t i = 0; i < tenancy->owner_count; i++) {
		const struct context_owner *owner = &tenancy->owners[i];

		if (owner->listed_ns >= record->span.began_ns ||
		    id_list_has(&record->contexts, owner->id))
			tenancy->owners[kept++] = *owner;
		else
			owner->job->pins--;
	}
	tenancy->owner_count = kept;
}

static int compare_owners(const void *a, const void *b)
{
	const struct context_owner *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

/* NULL if it is not known, or is in no job. */
static struct job *job_of(const struct tenancy *tenancy, const struct job_table *table, uint32_t id)
{
	struct context_owner key = { .id = id }, *owner = NULL;

	if (tenancy->owner_count)
		owner = bsearch(&key, tenancy->owners, tenancy->owner_count, sizeof(key),
				compare_owners);
	return owner && owner->job != &table->other ? owner->job : NULL;
}

/* A user who could take such a name would hide in another job's totals. */
static bool is_background(struct job *job, const struct visit *visit)
{
	const struct job_settings *settings = visit_settings(visit);
	char unit[PATH_MAX];
	const char *const names[] = { job->subject.job_id, unit };

	if (job->ports.is_judged)
		return job->ports.is_background;
	text_copy(unit, sizeof(unit), job->subject.job_id);
	if (text_ends_with(unit, ".service"))
		*strrchr(unit, '.') = '\0';
	job->ports.is_judged = true;
	job->ports.is_background =
		settings->background.count && job->origin.standing == STANDING_SYSTEM &&
		selection_admits(&settings->background, names, ARRAY_SIZE(names));
	return job->ports.is_background;
}

static struct company find_company(const struct tenancy *tenancy, const struct job_table *table,
				   const struct visit *visit, const struct port_record *record)
{
	struct job *found = NULL;

	if (record->is_blind)
		return (struct company){ .is_shared = true };
	for (size_t i = 0; i < record->contexts.count; i++) {
		struct job *job = job_of(tenancy, table, record->contexts.items[i]);

		if (job && is_background(job, visit))
			continue;
		if (!job || (found && job != found))
			return (struct company){ .is_shared = true };
		found = job;
	}
	return (struct company){ .job = found };
}

/* No interval that is under way becomes the new tenant's. */
static void set_tenant(struct tenancy *tenancy, struct job *job)
{
	if (tenancy->tenant)
		tenancy->tenant->pins--;
	tenancy->tenant = job;
	if (job)
		job->pins++;
	tenancy->is_tenants_time = false;
	for (size_t i = 0; i < tenancy->account_count; i++)
		tenancy->accounts[i].is_tenants = false;
}

static void open_accounts(struct tenancy *tenancy, struct port_accounts *all, struct visit *visit,
			  const struct port_record *record)
{
	struct account *accounts = array_reserve(tenancy->accounts, &tenancy->account_capacity,
						 record->count, sizeof(*accounts));

	if (!accounts)
		return;
	tenancy->accounts = accounts;
	while (tenancy->account_count < record->count) {
		const struct fed_counter *counter = record->totals[tenancy->account_count].counter;

		accounts[tenancy->account_count++] =
			(struct account){ .id = port_total_id(&all->faults, visit, counter->name,
							      &counter->info) };
	}
}

static void take_total(const struct tenancy *tenancy, struct job *other, struct account *account,
		       const struct fed_total *fed, uint64_t counted_ns, struct job *alone)
{
	if (fed->state == TOTAL_UNREAD || account->id == NO_PORT_TOTAL)
		return;
	port_total_begin(other, account->id);
	if (alone)
		port_total_begin(alone, account->id);
	/* What it counts until it is really read may be from any time since it last was. */
	if (fed->state == TOTAL_REPEATED) {
		account->is_tenants &= alone != NULL;
		return;
	}
	/* Totals never fall, but have only 63 bits. */
	if (account->has_total &&
	    !port_total_add(account->is_tenants ? tenancy->tenant : other, account->id,
			    (fed->total - account->total) & INT64_MAX,
			    (struct time_span){ account->read_ns, counted_ns }))
		return;
	*account = (struct account){ account->id, true, alone != NULL, fed->total, counted_ns };
}

static void take_time(struct tenancy *tenancy, struct port_accounts *all,
		      const struct port_record *record)
{
	struct job *credited = tenancy->is_tenants_time ? tenancy->tenant : &all->table->other;
	struct time_span interval = { tenancy->traffic_ns, record->counted_ns };
	uint64_t length_ns = interval.ended_ns - interval.began_ns;

	port_total_begin(credited, PORT_TIME);
	if (interval.began_ns)
		port_total_add(credited, PORT_TIME, length_ns, interval);
	for (size_t i = 0; i < tenancy->owner_count; i++) {
		struct context_owner *owner = &tenancy->owners[i];
		bool is_open = id_list_has(&record->contexts, owner->id);

		/* One that has just closed counts too, so a job shows that its end went to others.
		 */
		if (owner->job == &all->table->other || !(owner->was_timed || is_open))
			continue;
		port_total_begin(owner->job, PORT_TIME);
		port_total_begin(owner->job, PORT_SHARED_TIME);
		/* Once for the job, however many contexts it has. */
		if (owner->was_timed && owner->job != credited &&
		    owner->job->ports.last_record != all->records) {
			owner->job->ports.last_record = all->records;
			port_total_add(owner->job, PORT_SHARED_TIME, length_ns, interval);
		}
		owner->was_timed = is_open || record->is_blind;
	}
	tenancy->traffic_ns = record->counted_ns;
	tenancy->lacks_traffic = false;
	for (size_t i = 0; i < record->count; i++)
		tenancy->lacks_traffic |= record->totals[i].counter->info.feeds != FEEDS_NOTHING &&
					  record->totals[i].state == TOTAL_UNREAD;
}

/* A tenant that has left waits for the counters that are read rarely, or that have failed. */
static bool tenant_waits(const struct tenancy *tenancy, const struct context *context,
			 uint64_t now_ns)
{
	const struct options *options = context->options;
	uint64_t longest_ns =
		MAX_OF(options->group_interval_ns[options_group_position(options, &port_group)],
		       options->group_interval_ns[options_group_position(options, &driver_group)]);
	bool is_owed = tenancy->is_tenants_time;

	for (size_t i = 0; i < tenancy->account_count; i++)
		is_owed |= tenancy->accounts[i].is_tenants;
	return is_owed && now_ns - tenancy->tenant_seen_ns <
				  longest_ns + context->interval_ns + SHARE_PATIENCE_NS;
}

void tenancy_take(struct tenancy *tenancy, struct port_accounts *accounts, struct visit *visit,
		  const struct port_record *record)
{
	struct company company = find_company(tenancy, accounts->table, visit, record);
	struct job *alone = company.job;

	accounts->records++;
	if (company.is_shared || (alone && alone != tenancy->tenant))
		set_tenant(tenancy, alone);
	open_accounts(tenancy, accounts, visit, record);
	for (size_t i = 0; i < MIN_OF(record->count, tenancy->account_count); i++)
		take_total(tenancy, &accounts->table->other, &tenancy->accounts[i],
			   &record->totals[i], record->counted_ns, alone);
	if (record->is_traffics_turn) {
		take_time(tenancy, accounts, record);
		tenancy->is_tenants_time = alone != NULL;
	}
	if (alone)
		tenancy->tenant_seen_ns = record->counted_ns;
	else if (!tenant_waits(tenancy, visit->context, record->counted_ns))
		set_tenant(tenancy, NULL);
	/* It may have ended by the group's next turn, and is then still due its series. */
	if (alone && job_is_of_age(alone, visit_settings(visit), accounts->now_ticks))
		job_hold(alone);
	forget_closed(tenancy, record);
}

void tenancy_note_stuck(struct tenancy *tenancy, bool is_stuck, uint64_t now_ns)
{
	if (!is_stuck)
		tenancy->share.state = SHARE_GIVEN;
	else if (share_miss(&tenancy->share, now_ns, SHARE_PATIENCE_NS))
		set_tenant(tenancy, NULL);
}

void tenancy_tell_dependents(const struct tenancy *tenancy, struct job_table *table)
{
	bool is_overdue = tenancy->lacks_traffic || tenancy->share.state != SHARE_GIVEN;
	struct job *tenant = job_or_other(table, tenancy->tenant);
	bool feeds_tenant = tenancy->is_tenants_time, feeds_other = !feeds_tenant;

	if (!tenancy->traffic_ns)
		return;
	for (size_t i = 0; i < tenancy->account_count; i++) {
		const struct account *account = &tenancy->accounts[i];

		if (account->id < TRAFFIC_COUNT)
			*(account->is_tenants ? &feeds_tenant : &feeds_other) = true;
	}
	if (feeds_tenant)
		port_totals_depend_on(tenant, is_overdue ? 0 : tenancy->traffic_ns);
	if (feeds_other && !(feeds_tenant && tenant == &table->other))
		port_totals_depend_on(&table->other, is_overdue ? 0 : tenancy->traffic_ns);
}

void tenancy_release(struct tenancy *tenancy)
{
	set_tenant(tenancy, NULL);
	for (size_t i = 0; i < tenancy->owner_count; i++)
		tenancy->owners[i].job->pins--;
	free(tenancy->owners);
	free(tenancy->accounts);
}
