/* SPDX-License-Identifier: MIT */
/* Which remembered port each of a reading's is, and the clock that they share. */
#include "history.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "counter_history.h"
#include "peer_group.h"
#include "port_group.h"
#include "profile.h"
#include "sysfs.h"

#define MAX_ABSENT_PORTS 256
/* Without a PMA, the driver's counters tell of use. */
#define USED_PACKETS 1000

struct moment moment_now(void)
{
	struct sysfs_dir random = sysfs_dir_under("/proc/sys/kernel", "random");
	struct moment moment = { .wall_ms = (int64_t)(clock_wall_ns() / NS_PER_MS) };
	struct timespec uptime;

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	moment.uptime_ms = (int64_t)uptime.tv_sec * 1000 + uptime.tv_nsec / (long)NS_PER_MS;
	if (sysfs_read_text(&random, "boot_id", moment.boot_id, sizeof(moment.boot_id)))
		moment.boot_id[0] = '\0';
	return moment;
}

/* Only the wall clock spans a reboot. Whatever it says, no less than the uptime has passed. */
static void advance_clock(struct history *history, const struct moment *now)
{
	const struct moment *then = &history->now;

	if (!then->wall_ms) {
		history->now_ms = now->uptime_ms;
	} else if (strcmp(then->boot_id, now->boot_id) == 0 && now->uptime_ms >= then->uptime_ms) {
		history->now_ms += now->uptime_ms - then->uptime_ms;
	} else {
		history->now_ms += MAX_OF(now->wall_ms - then->wall_ms, now->uptime_ms);
		for (size_t i = 0; i < history->count; i++)
			counter_histories_restart(&history->ports[i]);
	}
	history->now = *now;
}

/* In the order in which they are tried. Two software devices can share a GUID, and names move. */
enum likeness {
	SAME_IN_ALL,
	SAME_BUT_RENAMED,
	SAME_BUT_MOVED,
	/* Another adapter in the same place, or a function that was given another GUID. */
	REPLACED,
	/* A new adapter of the same kind elsewhere, as after a repair or on another host. */
	SUCCEEDED,
	/* Tried last, so that the spare port of a new card is not taken for the cabled one. */
	SUCCEEDED_AS_OTHER_FUNCTION,
	UNLIKE,
};

static const char *function_number(const struct adapter_facts *adapter)
{
	const char *dot = strrchr(adapter->pci_address, '.');

	return dot ? dot : "";
}

/* A port that this run leaves out may well be there still. */
static bool awaits_successor(const struct port_history *known, const struct options *options)
{
	return known->was_used && !known->is_transient &&
	       options_select_port(options, &known->device, (unsigned int)known->number);
}

static enum likeness likeness_of(const struct port_history *known, const struct seen_port *port,
				 const struct options *options)
{
	const struct adapter_facts *was = &known->adapter, *is = &port->adapter;
	bool same_function = strcmp(was->function, is->function) == 0;
	bool same_name = strcmp(known->device.kernel, port->device.kernel) == 0;
	bool has_guids = was->guid[0] && is->guid[0];
	bool same_guid = has_guids && strcmp(was->guid, is->guid) == 0;

	if (same_function && has_guids && !same_guid && (is->function[0] || same_name))
		return REPLACED;
	if (same_function && same_name)
		return SAME_IN_ALL;
	if (same_function &&
	    (is->function[0] || same_guid || (is->inode && is->inode == was->inode)))
		return SAME_BUT_RENAMED;
	if (same_guid)
		return SAME_BUT_MOVED;
	if (!awaits_successor(known, options) || seen_port_is_virtual(port) ||
	    !(is->board[0] ? strcmp(was->board, is->board) == 0 : same_name))
		return UNLIKE;
	return strcmp(function_number(was), function_number(is)) == 0 ? SUCCEEDED
								      : SUCCEEDED_AS_OTHER_FUNCTION;
}

static int64_t number_of(const struct subject *subject)
{
	return subject->scope == SCOPE_PORT ? (int64_t)subject->port : NOT_KNOWN;
}

struct port_history *history_find(const struct history *history, const struct subject *subject)
{
	for (size_t i = 0; subject->device && i < history->count; i++)
		if (history->ports[i].registration == subject->device->registration &&
		    history->ports[i].number == number_of(subject))
			return &history->ports[i];
	return NULL;
}

static void recognise(struct history *history, const struct subject *subject,
		      const struct seen_port *port, const struct options *options,
		      enum likeness likeness)
{
	for (size_t i = 0; i < history->count; i++) {
		struct port_history *known = &history->ports[i];

		if (known->registration || known->number != number_of(subject) ||
		    likeness_of(known, port, options) != likeness)
			continue;
		known->registration = port->device.registration;
		if (likeness >= REPLACED) {
			known->count = 0;
			known->best_rate = known->best_lanes = 0;
			known->peer_guid[0] = '\0';
		}
		/* A reload restarts some counters and not others, and drops the link itself. */
		if (known->adapter.inode != port->adapter.inode)
			counter_histories_restart(known);
		return;
	}
}

static void add_port(struct history *history, const struct subject *subject)
{
	struct port_history *ports = array_reserve(history->ports, &history->capacity,
						   history->count + 1, sizeof(*ports));

	if (!ports)
		return;
	history->ports = ports;
	ports[history->count++] =
		(struct port_history){ .number = number_of(subject),
				       .registration = subject->device->registration };
}

static void match_ports(struct history *history, const struct observation *observation)
{
	for (size_t i = 0; i < history->count; i++)
		history->ports[i].registration = 0;
	for (enum likeness likeness = SAME_IN_ALL; likeness <= UNLIKE; likeness++) {
		for_each_subject(stored, observation->store) {
			const struct seen_port *port =
				inventory_find(observation->inventory, &stored->subject);

			if (!port || history_find(history, &stored->subject))
				continue;
			if (likeness == UNLIKE)
				add_port(history, &stored->subject);
			else
				recognise(history, &stored->subject, port, observation->options,
					  likeness);
		}
	}
}

static bool has_carried_packets(const struct stored_subject *stored)
{
	for (enum traffic traffic = TRAFFIC_RX_PACKETS; traffic <= TRAFFIC_TX_PACKETS; traffic++) {
		const struct stored_series *series = subject_find(stored, &port_families[traffic]);

		if (series && series->now.value.integer >= USED_PACKETS)
			return true;
	}
	return false;
}

/* Not for a port that works, whose firmware would then be checked against memory. */
static void recall_identity(struct adapter_facts *now, const struct adapter_facts *known)
{
	char *const texts[] = { now->guid, now->board, now->firmware };
	const char *const remembered[] = { known->guid, known->board, known->firmware };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (!texts[i][0])
			text_copy(texts[i], DEVICE_NAME_SIZE, remembered[i]);
}

static void note_identity(struct port_history *known, struct seen_port *port,
			  const struct stored_subject *stored)
{
	known->device = port->device;
	if (!port_is_active(&port->status))
		recall_identity(&port->adapter, &known->adapter);
	known->adapter = port->adapter;
	known->is_transient = seen_port_is_virtual(port) || known->number == NOT_KNOWN;
	if (known->number == NOT_KNOWN)
		return;
	if (port_has_rate(&port->status))
		known->bits_per_second = (int64_t)port->status.attributes[ATTRIBUTE_RATE];
	if (known->bits_per_second > known->best_rate) {
		known->best_rate = known->bits_per_second;
		known->best_lanes = (int64_t)port_status_value(&port->status, ATTRIBUTE_LANES);
	}
	port->was_used |= known->was_used || (!(port->status.has_raw & PMA_BIT(PMA_RCV_DATA)) &&
					      has_carried_packets(stored));
	known->was_used = port->was_used;
}

static const struct register_reading not_read = { NOT_KNOWN, NOT_KNOWN };

/* In a run's first reading, a total is what the register holds. */
static struct register_reading reading_of(const struct stored_series *series)
{
	struct register_reading reading = { (int64_t)series->now.value.integer, NOT_KNOWN };
	uint64_t increase;

	if (series_increase(series, &increase))
		reading.run_increase = (int64_t)increase;
	return reading;
}

static struct register_reading wide_reading(const struct stored_subject *stored, const char *name)
{
	for_each_series(series, stored)
		if (series->group == &port_group && series->fresh &&
		    strcmp(metric_name(series->metric), name) == 0)
			return reading_of(series);
	return not_read;
}

/* From the registers, since one that has filled up since the last run has no series. */
static void observe_pma(struct port_history *known, const struct stored_subject *stored,
			const struct catalog *catalog, struct counter_reading reading)
{
	const struct port_status *status = &stored->status;

	for (size_t field = PMA_SYMBOL_ERROR; field < PMA_FIELD_COUNT; field++) {
		const char *name = pma_fields[field].name;

		/* A register that the driver never fills has no size. */
		if (!status->bits[field] ||
		    !role_tells_of_health(catalog_describe(catalog, status->driver, name).role))
			continue;
		reading.narrow = not_read;
		if (status->has_raw & PMA_BIT(field) && status->raw[field] <= INT64_MAX)
			reading.narrow.value = (int64_t)status->raw[field];
		reading.wide = status->bits[field] == 64 ? wide_reading(stored, name) : not_read;
		if (reading.narrow.value != NOT_KNOWN || reading.wide.value != NOT_KNOWN)
			counter_history_take(known, name, &reading);
	}
}

static void observe_counters(struct port_history *known, const struct stored_subject *stored,
			     struct seen_port *port, const struct options *options,
			     struct counter_reading reading)
{
	const struct port_status *status = &stored->status;
	const struct catalog *catalog = options->catalog;
	bool has_peer_registers = known->number != NOT_KNOWN &&
				  observe_peer(known, stored, port, options, reading.ended_ms);

	for (size_t i = 0; i < known->count; i++)
		known->counters[i].is_current = false;
	observe_pma(known, stored, catalog, reading);
	reading.wide = not_read;
	for_each_series(series, stored) {
		struct counter_reading own = reading;

		if (series->group == &peer_group && !has_peer_registers)
			continue;
		own.narrow = reading_of(series);
		if (series->fresh && prepare_reading(&own, series, port))
			counter_history_take(known, series_key(series).text, &own);
	}
	reading.narrow = (struct register_reading){ (int64_t)(status->carrier_losses & INT64_MAX),
						    NOT_KNOWN };
	reading.origin = (int64_t)(status->carrier_origin & INT64_MAX);
	reading.is_continuous = false;
	if (status->carrier_origin)
		counter_history_take(known, CARRIER_LOSSES, &reading);
}

/* When mlx5 forms a bond, the devices of an adapter's other functions go. */
static bool has_joined_bond(const struct port_history *known, const struct inventory *inventory)
{
	const char *address = known->adapter.pci_address;

	for_each_port(port, inventory)
		if (address[0] && port->status.members &&
		    strncmp(address, port->adapter.pci_address, strlen(address) - 1) == 0)
			return true;
	return false;
}

/* Ports are in the order in which they came, so the oldest of too many absent ones go. */
static void forget_ports(struct history *history, const struct inventory *inventory)
{
	size_t kept = 0, absent = 0;

	for (size_t i = 0; i < history->count; i++)
		absent += !history->ports[i].registration;
	for (size_t i = 0; i < history->count; i++) {
		struct port_history *known = &history->ports[i];
		bool is_stale =
			known->is_transient && history->now_ms - known->seen_ms > MAX_WINDOW_MS;

		if (!known->registration &&
		    (absent > MAX_ABSENT_PORTS || is_stale || has_joined_bond(known, inventory))) {
			free(known->counters);
			absent--;
			continue;
		}
		counter_histories_prune(known, history->now_ms - MAX_WINDOW_MS);
		history->ports[kept++] = *known;
	}
	history->count = kept;
}

void history_observe(struct history *history, const struct observation *observation,
		     const struct moment *now)
{
	struct counter_reading reading = { .origin = 0 };

	advance_clock(history, now);
	reading.began_ms = history->now_ms - (now->uptime_ms - observation->began.uptime_ms);
	reading.ended_ms = history->now_ms - (now->uptime_ms - observation->ended.uptime_ms);
	match_ports(history, observation);
	for_each_subject(stored, observation->store) {
		struct port_history *known = history_find(history, &stored->subject);
		struct seen_port *port = inventory_find(observation->inventory, &stored->subject);

		if (!known || !port)
			continue;
		known->seen_ms = history->now_ms;
		note_identity(known, port, stored);
		/* A saved tree shows no reload, so there only a run's own readings are sure to
		 * belong together. */
		reading.is_continuous = port->adapter.inode || observation->store->readings > 1;
		observe_counters(known, stored, port, observation->options, reading);
	}
	forget_ports(history, observation->inventory);
}

void history_keep_resting(struct history *history, const struct moment *now,
			  struct options *options)
{
	advance_clock(history, now);
	for (size_t i = 0; i < history->count; i++)
		port_history_keep_resting(&history->ports[i], history->now_ms, options);
}

void history_release(struct history *history)
{
	for (size_t i = 0; i < history->count; i++)
		free(history->ports[i].counters);
	free(history->ports);
	*history = (struct history){ 0 };
}
