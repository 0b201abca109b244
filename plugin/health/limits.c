/* SPDX-License-Identifier: MIT */
/* How many faults are too many. docs/doctor.md gives the source of each default. */
#include "profile.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "alarm_levels.h"
#include "groups.h"
#include "peer_group.h"

const struct default_limit default_limits[] = {
	{ "link_downed", .limit = { .critical = 3 }, .counts_drops = true },
	{ CARRIER_LOSSES, .limit = { .critical = 3 }, .counts_drops = true },
	{ "hw_link_downed", .limit = { .critical = 3 }, .counts_drops = true },
	{ "SwLinkDown,32", .limit = { .critical = 3 }, .counts_drops = true },
	{ BIT_ERROR_RATE, .limit = { .warning = 1e-12, .critical = 1e-9 }, .family = "symbol_error",
	  .sources = "symbol_error", .fraction = "1e-12" },
	/* It is judged as that rate. */
	{ "symbol_error", .limit = { .warning = 0 } },
	{ "link_error_recovery", .limit = { .warning = 10 } },
	{ "port_rcv_errors", .limit = { .warning = 10 } },
	{ "local_link_integrity_errors", .limit = { .warning = 10 } },
	{ "excessive_buffer_overrun_errors", .limit = { .warning = 10 } },
	/* Omni-Path's: those that cannot be corrected, those of the link, and corrected ones. */
	{ "*Unc*", .limit = { .warning = 1 } },
	{ "Dc*", .limit = { .warning = 10 } },
	{ "*Cor*Err", .limit = { .warning = 10 } },
	{ "port_rcv_remote_physical_errors", .limit = { .warning = 100 } },
	{ "port_rcv_switch_relay_errors", .limit = { .warning = 100 } },
	{ "port_xmit_discards", .limit = { .warning = 100 } },
	{ "port_xmit_constraint_errors", .limit = { .warning = 100 } },
	{ "port_rcv_constraint_errors", .limit = { .warning = 100 } },
	{ "VL15_dropped", .limit = { .warning = 100 } },
	{ RX_PAUSE_SHARE, .limit = { .warning = RX_PAUSE_LEVEL },
	  .family = "eth_pause_microseconds", .sources = "eth_*pause_microseconds_rx*",
	  .fraction = "0.5", .needs_pfc = true },
	{ TX_PAUSE_SHARE, .limit = { .warning = TX_PAUSE_LEVEL },
	  .family = "eth_pause_microseconds", .sources = "eth_*pause_microseconds_tx*",
	  .fraction = "0.5", .needs_pfc = true },
	{ LOSSLESS_DISCARDS, .limit = { .warning = LOSSLESS_DISCARDS_LEVEL }, .is_optional = true,
	  .family = "eth_discards", .sources = "eth_discards_*", .needs_pfc = true },
	{ "eth_fec_uncorrectable", .limit = { .warning = FEC_UNCORRECTABLE_LEVEL },
	  .is_optional = true },
	{ "eth_pcs_errors", .limit = { .warning = SYMBOL_ERRORS_LEVEL }, .is_optional = true },
	{ "eth_symbol_errors", .limit = { .warning = SYMBOL_ERRORS_LEVEL }, .is_optional = true },
	{ "eth_crc_errors", .limit = { .warning = CRC_ERRORS_LEVEL }, .is_optional = true },
	/* The reporters other than the firmware's recover by themselves. */
	{ "eth_health_errors_fw*", .limit = { .warning = 1 } },
	{ "eth_health_errors_*", .limit = { .warning = 0 } },
	{ "pcie_*correctable_errors", .limit = { .warning = PCIE_CORRECTABLE_LEVEL } },
	{ "pcie_*nonfatal_errors", .limit = { .warning = 1 } },
	{ "pcie_*fatal_errors", .limit = { .critical = 1 } },
	{ NULL, .limit = { .warning = 1 } },
};

const struct default_limit *derived_limit(const char *name)
{
	for (const struct default_limit *row = default_limits; row->counter; row++)
		if (row->sources && strcasecmp(row->counter, name) == 0)
			return row;
	return NULL;
}

static bool is_name_in(const struct family *family, const char *counter)
{
	size_t length = strlen(family->name);

	return metric_type_is_counter(family->type) &&
	       strncasecmp(counter, family->name, length) == 0 &&
	       (!counter[length] || (family->flat && counter[length] == '_'));
}

const struct family *counter_family(const char *counter)
{
	for (size_t i = 0; i < builtin_groups.count; i++) {
		const struct group *group = builtin_groups.groups[i];

		for (size_t n = 0; n < group->family_count; n++)
			if (is_name_in(&group->families[n], counter))
				return &group->families[n];
	}
	return NULL;
}

static bool names_counter(const struct matcher *name, const char *counter,
			  const struct family *family)
{
	return matcher_matches(name, counter) || (family && matcher_matches(name, family->name));
}

bool limit_rests_on(const struct matcher *name, const char *counter, const struct family *family)
{
	const struct default_limit *derived = derived_limit(name->text);

	return derived ? fnmatch(derived->sources, counter, 0) == 0
		       : names_counter(name, counter, family);
}

static const struct counter_limit *find_row(const struct profile *profile, const char *counter)
{
	const struct family *family = profile->limit_count ? counter_family(counter) : NULL;
	const struct default_limit *derived = derived_limit(counter);

	for (size_t i = profile->limit_count; i > 0; i--) {
		const struct selection *names = &profile->limits[i - 1].counters;

		/* An expression is meant for counts, which would make no sense as a fraction. */
		for (size_t n = 0; n < names->count; n++)
			if (names_counter(&names->matchers[n], counter, family) &&
			    !(names->matchers[n].is_regex && derived && derived->fraction))
				return &profile->limits[i - 1];
	}
	return NULL;
}

bool profile_has_limit(const struct profile *profile, const char *counter)
{
	return find_row(profile, counter);
}

int64_t profile_window(const struct profile *profile)
{
	return profile->window_ms ? profile->window_ms : DEFAULT_WINDOW_MS;
}

static const struct default_limit *find_default(const char *counter)
{
	const struct default_limit *row = default_limits;

	while (row->counter && fnmatch(row->counter, counter, 0) != 0)
		row++;
	return row;
}

bool counter_counts_drops(const char *counter)
{
	return find_default(counter)->counts_drops;
}

static struct limit find_limit(const struct profile *profile, const char *counter, enum role role)
{
	const struct counter_limit *row = find_row(profile, counter);

	/* A far end has the port's own limits, unless a row names it. */
	if (!row && counter_is_of_peer(counter))
		row = find_row(profile, counter_local_name(counter));
	if (row)
		return row->limit;
	/* A driver may count something harmless under a standard name, as hfi1 does. */
	return role == ROLE_FAULT ? find_default(counter_local_name(counter))->limit
				  : (struct limit){ 0 };
}

struct limit profile_limit(const struct profile *profile, const char *counter, enum role role)
{
	struct limit limit = find_limit(profile, counter, role);

	if (!limit.window_ms)
		limit.window_ms = profile_window(profile);
	return limit;
}
