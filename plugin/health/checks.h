/* SPDX-License-Identifier: MIT */
/* What a check is given, and how it tells what it finds. */
#pragma once

#include "expectations.h"
#include "health.h"

#define CHECK_CABLE "reseat the cable at both ends, then replace it; check the switch's port"
#define CHECK_SLOT "reseat the card and its riser, and check the slot's settings in the BIOS"
#define CHECK_AIRFLOW "check the fans, and that air reaches the adapter"
#define SEE_KERNEL_LOG "see the kernel's log for what the driver says"

/* A counter whose rise can mean trouble. */
struct counter_view {
	const struct subject *subject;
	/* NULL unless the subject is a port, or a device that has one. */
	const struct seen_port *port;
	const struct port_history *history;
	/* With its labels; and the same with its member of a bond, if it has one. */
	char name[COUNTER_NAME_SIZE];
	char title[COUNTER_NAME_SIZE];
	char member[NETDEV_NAME_SIZE];
	/* NULL unless it is a built-in group's own. */
	const struct family *family;
	const char *help;
	enum role role;
	enum blame blame;
	uint64_t total;
	/* Its series, unless it is saturated or was not read. */
	const struct stored_series *series;
	/* It was read in this run, and is not only remembered. */
	bool is_current;
	struct limit limit;
	struct window_count window;
};

struct examination {
	const struct evidence *evidence;
	struct verdict *verdict;
	/* The one that is running. */
	const struct check *check;
	struct counter_view *counters;
	size_t counter_count;
	size_t counter_capacity;

	/* Of the fabric, and not virtual functions unless there are no others. */
	size_t active_ports;
	bool are_devices_listed;
	bool lacks_expected_port;
	/* Devices and ports found stuck or gone, less the profile's missing ports that they
	 * explain. */
	uint64_t named_losses;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument. */
#define for_each_counter(each, exam)                             \
	for (const struct counter_view *each = (exam)->counters; \
	     each && each < (exam)->counters + (exam)->counter_count; (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* It has one of the functions. */
struct check {
	const char *id;
	enum blame blame;
	void (*of_node)(struct examination *exam);
	void (*of_port)(struct examination *exam, const struct seen_port *port);
	void (*of_counter)(struct examination *exam, const struct counter_view *counter);
	void (*of_shortfall)(struct examination *exam, const struct shortfall *shortfall);
	void (*of_notice)(struct examination *exam, const struct notice *notice);
};

/* In the order in which they explain each other. It ends with a row that has no id. */
extern const struct check checks[];

/*
 * Adds a finding about @port, or about the node if that is NULL, with the check's id and blame.
 * The caller may change the rest until it adds another; a note is a detail unless it says
 * otherwise.
 */
struct finding *find(struct examination *exam, enum health severity, const struct seen_port *port,
		     const char *format, ...) PRINTF_LIKE(4, 5);
/* The same for a notice, whose subject is the port or device that its text begins with. */
struct finding *find_in_notice(struct examination *exam, enum health severity,
			       const struct notice *notice);
void advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void add_evidence(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Named by an option, or expected by the profile. */
bool port_is_required(const struct examination *exam, const struct seen_port *port);
/* Whether jobs would miss it: it is active or required, or the evidence says that it should be. */
bool port_matters(const struct examination *exam, const struct seen_port *port);

bool counter_is_selected(const struct options *options, const char *name);
/* Fills in the examination's counters, for its caller to free. */
void list_counters(struct examination *exam);
/* What it did between this run's two readings, if there were two. */
bool count_in_run(const struct counter_view *counter, struct window_count *run);

/* Gives a finding the counter's subject, blame and meaning. */
struct finding *about_counter(struct finding *finding, const struct counter_view *counter);
enum health severity_at(double value, struct limit limit);
/* As a bit error rate, on a link of @rate bits a second. */
enum health judge_symbol_errors(const struct window_count *window, double rate, struct limit limit);
enum health counter_severity(const struct examination *exam, const struct counter_view *counter);

/* Without a profile, two working ports of one board and link layer. */
bool are_siblings(const struct examination *exam, const struct seen_port *a,
		  const struct seen_port *b);

static inline bool profile_states(const struct seen_port *port, enum setup_item item)
{
	return port->is_expected && port->wanted->has[item];
}

/* Those of a port or device; never NULL. */
const struct stored_subject *samples_of(const struct evidence *evidence,
					const struct subject *subject);
const struct stored_subject *samples_of_port(const struct evidence *evidence,
					     const struct seen_port *port);
/* These go by the name of a family. */
bool series_is_gauge_named(const struct stored_series *series, const char *name);
const struct stored_series *find_gauge(const struct stored_subject *stored, const char *name);
bool flag_is_set(const struct stored_subject *stored, const char *name);

/* presence.c */
void check_stuck_devices(struct examination *exam, const struct notice *notice);
void check_departures(struct examination *exam, const struct notice *notice);
void check_remembered_ports(struct examination *exam);
void check_named_ports(struct examination *exam);
void check_absent_ports(struct examination *exam, const struct shortfall *shortfall);
void check_any_port(struct examination *exam);
void check_extra_port(struct examination *exam, const struct seen_port *port);

/* links.c */
void check_link_down(struct examination *exam, const struct seen_port *port);
void check_link_inactive(struct examination *exam, const struct seen_port *port);
void check_link_dropped(struct examination *exam, const struct notice *notice);
void check_unused_port(struct examination *exam, const struct seen_port *port);
void check_bond_members(struct examination *exam, const struct seen_port *port);
void check_link_degraded(struct examination *exam, const struct seen_port *port);
void check_profile_mismatch(struct examination *exam, const struct shortfall *shortfall);

/* siblings.c */
void check_fewer_lanes(struct examination *exam, const struct seen_port *port);
void check_lower_speed(struct examination *exam, const struct seen_port *port);
void check_slower_than_before(struct examination *exam, const struct seen_port *port);
void check_other_firmware(struct examination *exam, const struct seen_port *port);

/* faults.c */
void check_flapping(struct examination *exam, const struct counter_view *counter);
void check_bit_error_rate(struct examination *exam, const struct counter_view *counter);
void check_fault_limit(struct examination *exam, const struct counter_view *counter);
void check_unplaced_rise(struct examination *exam, const struct counter_view *counter);
void check_earlier_errors(struct examination *exam, const struct counter_view *counter);
void check_saturation(struct examination *exam, const struct seen_port *port);

/* applications.c */
void check_application_errors(struct examination *exam, const struct notice *notice);

/* far_end.c */
void check_peer_saturation(struct examination *exam, const struct seen_port *port);
/* Ends the evidence with the far end of the finding's port, if one is known. */
void name_far_end(struct finding *finding);
/* Whether a series says that a far end's counter is saturated, and if so its local name. */
bool peer_counter_is_full(const struct stored_series *series, const char **counter);

/* blind_spots.c */
void check_devices_listed(struct examination *exam);
void check_state_known(struct examination *exam, const struct seen_port *port);
void check_rate_known(struct examination *exam, const struct seen_port *port);
void check_profile_unchecked(struct examination *exam, const struct shortfall *shortfall);
void check_limits_apply(struct examination *exam);
void check_counter_selection(struct examination *exam);
void check_groups(struct examination *exam);
void check_state_file(struct examination *exam);
void check_log(struct examination *exam, const struct notice *notice);
void check_counters_seen(struct examination *exam, const struct seen_port *port);
