/* SPDX-License-Identifier: MIT */
/* How a port is set up, as far as the samples of other groups than port have told. */
#pragma once

#include "sample.h"

enum setup_item {
	SETUP_MTU,
	/* A bit for each priority. */
	SETUP_PFC,
	/* As eth_roce_v2_gid. */
	SETUP_GID,
	/* Of the slowest link to the processor; where that is hidden, of the adapter's own. */
	SETUP_PCIE_SPEED,
	SETUP_PCIE_LANES,
	SETUP_COUNT,
};

struct setup_kind {
	/* In a profile, and in a sentence. */
	const char *key;
	const char *title;
	/* A port may have more than the profile. */
	bool is_minimum;
};
extern const struct setup_kind setup_kinds[SETUP_COUNT];

/* Zeroed, it asks for nothing. */
struct wanted_setup {
	bool has[SETUP_COUNT];
	double values[SETUP_COUNT];
};

struct setup_value {
	double value;
	/* The member of a bond that has it, or "". */
	char member[NETDEV_NAME_SIZE];
	/* How much longer it is believed without a new sample; 0 if it is not known. */
	uint64_t left_ns;
};

/* Zeroed, nothing is known. */
struct port_setup {
	struct setup_value mtu, gid, own_speed, own_lanes, slowest_speed, slowest_lanes;
	struct setup_value pfc[MAX_BOND_MEMBERS];
};

bool setup_is_told_by(const struct family *family);
void setup_take(struct port_setup *setup, const struct sample *sample,
		const struct sample_time *time);
void setup_let_pass(struct port_setup *setup, uint64_t ns);

/* Returns how many are known: for PFC one for each working member, and otherwise at most one. */
size_t setup_values(const struct port_setup *setup, const struct port_status *status,
		    enum setup_item item, const struct setup_value *values[MAX_BOND_MEMBERS]);
/* The PFC mask of one member, or with "" of the port's own interface; 0 if it is not known. */
unsigned int setup_pfc_of(const struct port_setup *setup, const char *member);

bool member_is_lost(const struct port_status *status, const char *member);

struct setup_text {
	char text[48];
};

/* "9000", "on priorities 3, 4", "off", "32 GT/s": to follow the kind's title and "is". */
struct setup_text setup_text(enum setup_item item, double value);
/* The priorities of a mask, as "3, 4". */
struct setup_text priorities_text(unsigned int mask);
/* Adds what one text of a profile asks for. */
int setup_parse(struct wanted_setup *wanted, enum setup_item item, const char *text,
		struct error *error);
/* The value as a profile has it. */
struct setup_text setup_profile_text(enum setup_item item, double value);
