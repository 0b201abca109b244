/* SPDX-License-Identifier: MIT */
#include "counter_history.h"

#include <string.h>

#include "ethernet_families.h"
#include "ledger.h"
#include "peer_group.h"

bool role_tells_of_health(enum role role)
{
	return role != ROLE_NONE && role != ROLE_TRAFFIC;
}

bool series_tells_of_health(const struct stored_series *series)
{
	/* The port's own status has the same losses and drops, whatever is collected. */
	return metric_type_is_counter(series->metric.family->type) &&
	       series->origin != &ethernet_families[ETH_CARRIER_LOSSES] &&
	       strcmp(series->metric.family->name, PEER_PREFIX "link_downed") != 0 &&
	       !series->metric.family->repeats_devices &&
	       role_tells_of_health(family_role(series->metric.family));
}

bool series_is_remembered(const struct stored_series *series)
{
	return series_tells_of_health(series) && !series->group->counts_from_zero;
}

const char *series_counter_name(const struct stored_series *series)
{
	return series->metric.labels && !series->group->counts_from_zero
		       ? metric_flat(series->metric)
		       : metric_name(series->metric);
}

struct series_key series_key(const struct stored_series *series)
{
	const char *member = metric_member(series->metric);
	struct series_key key;

	text_format(key.text, sizeof(key.text), "%s%s%s", series_counter_name(series),
		    member[0] ? MEMBER_IN_KEY : "", member);
	return key;
}

bool series_has_key(const struct stored_series *series, const char *key)
{
	const char *name = series_counter_name(series);

	/* Most differ early, and are spared the formatting. */
	return strncmp(key, name, strlen(name)) == 0 && strcmp(series_key(series).text, key) == 0;
}

static struct counter_history *find_counter(const struct port_history *port, const char *name)
{
	for (size_t i = 0; port && i < port->count; i++)
		if (strcmp(port->counters[i].name, name) == 0)
			return &port->counters[i];
	return NULL;
}

struct counter_history *counter_history_add(struct port_history *port, const char *name)
{
	struct counter_history *counter;

	if (port->count == MAX_COUNTERS_PER_SET)
		return NULL;
	counter = array_reserve(port->counters, &port->capacity, port->count + 1, sizeof(*counter));
	if (!counter)
		return NULL;
	port->counters = counter;
	counter += port->count++;
	*counter = (struct counter_history){ .narrow.value = NOT_KNOWN, .wide.value = NOT_KNOWN };
	text_copy(counter->name, sizeof(counter->name), name);
	return counter;
}

static int64_t add_counts(int64_t a, int64_t b)
{
	return a + MIN_OF(b, INT64_MAX - a);
}

/* The two that are closest for their age, so that any window's start is placed to within a share of
 * it. */
static void merge_two_rises(struct counter_history *counter, int64_t now_ms)
{
	struct rise *rises = counter->rises;
	double least = 2;
	size_t best = 0;

	for (size_t i = 0; i + 1 < counter->rise_count; i++) {
		double share = (double)(rises[i + 1].to_ms - rises[i].from_ms) /
			       (double)MAX_OF(now_ms - rises[i].from_ms, 1);

		if (share < least) {
			least = share;
			best = i;
		}
	}
	rises[best + 1].count = add_counts(rises[best].count, rises[best + 1].count);
	rises[best + 1].from_ms = rises[best].from_ms;
	counter->rise_count--;
	memmove(&rises[best], &rises[best + 1], (counter->rise_count - best) * sizeof(*rises));
}

/* By the ledger's rule, a fall to under half is a clear, and a smaller one a dip. */
static int64_t step_register(struct register_history *known, struct register_reading reading,
			     bool is_continuous)
{
	struct ledger_track track = { .base = (uint64_t)known->value,
				      .low_readings = (uint8_t)known->low_readings,
				      .known = known->value != NOT_KNOWN };
	bool has_fallen = reading.value < known->value;
	int64_t rise;

	if (reading.value == NOT_KNOWN || (has_fallen && known->may_be_high)) {
		*known = (struct register_history){ .value = reading.value };
		return 0;
	}
	rise = (int64_t)ledger_track_step(&track, (struct ledger_rule){ 0 },
					  (uint64_t)reading.value);
	*known = (struct register_history){ (int64_t)track.base, track.low_readings,
					    reading.run_increase > 0 };
	if (reading.run_increase == NOT_KNOWN || rise <= reading.run_increase)
		return has_fallen && !is_continuous ? 0 : rise;
	/* Another run may have stored the register after a clear that this run's total went
	 * through. */
	known->may_be_high = true;
	return reading.run_increase;
}

static void restart(struct counter_history *counter)
{
	counter->narrow = counter->wide = (struct register_history){ .value = NOT_KNOWN };
}

void counter_histories_restart(struct port_history *port)
{
	for (size_t i = 0; i < port->count; i++)
		restart(&port->counters[i]);
}

static int64_t step(struct counter_history *counter, const struct counter_reading *reading)
{
	bool wide_serves = counter->wide.value != NOT_KNOWN && reading->wide.value != NOT_KNOWN;
	int64_t by_narrow, by_wide;

	if (!wide_serves &&
	    (counter->narrow.value == NOT_KNOWN || reading->narrow.value == NOT_KNOWN))
		counter->watched_from_ms = reading->ended_ms;
	by_narrow = step_register(&counter->narrow, reading->narrow, reading->is_continuous);
	by_wide = step_register(&counter->wide, reading->wide, reading->is_continuous);
	return wide_serves ? by_wide : by_narrow;
}

void counter_history_take(struct port_history *port, const char *name,
			  const struct counter_reading *reading)
{
	struct counter_history *counter = find_counter(port, name);
	int64_t count;

	if (!counter)
		counter = counter_history_add(port, name);
	if (!counter)
		return;
	counter->is_current = true;
	/* Another run has read it since we began to, and our value may be the older. */
	if (counter->read_ms >= reading->began_ms)
		return;
	if (counter->origin != reading->origin)
		restart(counter);
	if (counter->origin != reading->origin && reading->origin_ends_rises)
		counter->rise_count = 0;
	count = step(counter, reading);
	if (count && counter->rise_count == MAX_RISES)
		merge_two_rises(counter, reading->ended_ms);
	if (count)
		counter->rises[counter->rise_count++] =
			(struct rise){ count, counter->read_ms, reading->ended_ms };
	counter->origin = reading->origin;
	counter->read_ms = reading->ended_ms;
}

void counter_histories_prune(struct port_history *port, int64_t oldest_ms)
{
	size_t kept = 0;

	for (size_t i = 0; i < port->count; i++) {
		struct counter_history *counter = &port->counters[i];
		size_t old = 0;

		while (old < counter->rise_count && counter->rises[old].to_ms < oldest_ms)
			old++;
		counter->rise_count -= old;
		memmove(counter->rises, counter->rises + old,
			counter->rise_count * sizeof(*counter->rises));
		if (counter->read_ms >= oldest_ms)
			memmove(&port->counters[kept++], counter, sizeof(*counter));
	}
	port->count = kept;
}

bool history_count(const struct history *history, const struct port_history *port, const char *name,
		   int64_t window_ms, struct window_count *count)
{
	const struct counter_history *counter = find_counter(port, name);
	int64_t start_ms = history->now_ms - window_ms, watched_from_ms, sum = 0;

	*count = (struct window_count){ 0 };
	if (!counter)
		return false;
	watched_from_ms = MAX_OF(counter->watched_from_ms, start_ms);
	for (const struct rise *rise = counter->rises; rise < counter->rises + counter->rise_count;
	     rise++) {
		if (rise->from_ms >= start_ms) {
			sum = add_counts(sum, rise->count);
			/* It may be from before a new baseline. */
			watched_from_ms = MIN_OF(watched_from_ms, rise->from_ms);
		} else if (rise->to_ms > start_ms) {
			count->unplaced = (uint64_t)rise->count;
			count->unplaced_from_ms = history->now_ms - rise->from_ms;
			count->unplaced_to_ms = history->now_ms - rise->to_ms;
			watched_from_ms = MAX_OF(watched_from_ms, rise->to_ms);
		}
	}
	count->count = (uint64_t)sum;
	count->watched_ms = watched_from_ms == start_ms
				    ? window_ms
				    : MAX_OF(counter->read_ms - watched_from_ms, 0);
	return true;
}
