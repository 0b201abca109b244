/* SPDX-License-Identifier: MIT */
/* A port as last read, raw: for diagnosis, and for the stock plugin's series. */
#pragma once

#include "pma.h"
#include "subject.h"

enum port_state {
	PORT_DOWN = 1,
	PORT_INIT = 2,
	PORT_ARMED = 3,
	PORT_ACTIVE = 4,
	PORT_ACTIVE_DEFER = 5,
};

enum link_layer {
	LINK_OTHER = 0,
	LINK_INFINIBAND = 1,
	LINK_ETHERNET = 2,
};
/* As sysfs spells them, and "other". */
extern const char *const link_layer_names[LINK_ETHERNET + 1];

enum port_kind {
	PORT_KIND_LINK,
	/* In switchdev mode, it stands for a virtual function or subfunction behind the uplink. */
	PORT_KIND_REPRESENTOR,
	/* A sub-device's view of one part of its parent's port. */
	PORT_KIND_PLANE,
	/* A link, but to an NVSwitch's management port and not to the fabric. */
	PORT_KIND_MANAGEMENT,
};

/* How a port's PMA counters are read. */
enum pma_access {
	ACCESS_NONE = 0,
	ACCESS_MAD = 1,
	ACCESS_SYSFS = 2,
};

/* From ATTRIBUTE_CAP_MASK on, they are sure to be read only for the stock plugin's names. */
enum port_attribute {
	ATTRIBUTE_STATE,
	ATTRIBUTE_PHYS_STATE,
	ATTRIBUTE_LID,
	/* Bits per second. */
	ATTRIBUTE_RATE,
	ATTRIBUTE_LANES,
	ATTRIBUTE_CAP_MASK,
	ATTRIBUTE_LMC,
	ATTRIBUTE_SM_LID,
	ATTRIBUTE_SM_SL,
	PORT_ATTRIBUTE_COUNT,
};
#define ATTRIBUTE_BIT(attribute) (1U << (attribute))

/* Why a port's PMA counters come from where they do. */
struct access_reason {
	const char *why;
	/* The step that would bring MADs into use, or NULL if nothing is amiss. */
	const char *remedy;
};

/* Each text is "" if it is not known. */
struct adapter_facts {
	/* The parent that it sits on, whether or not that is a PCI function. */
	char function[DEVICE_NAME_SIZE];
	char pci_address[DEVICE_NAME_SIZE];
	char guid[DEVICE_NAME_SIZE];
	/* Its board's identifier, or else its type. */
	char board[DEVICE_NAME_SIZE];
	char firmware[DEVICE_NAME_SIZE];
	/* Of its directory: new with each registration, and 0 in a saved tree. */
	int64_t inode;
};

struct port_status {
	const struct subject *subject;
	/* NULL unless the settings describe adapters. */
	const struct adapter_facts *adapter;
	/* The catalog's name for the driver, or "". */
	const char *driver;
	enum link_layer link_layer;
	enum port_kind kind;
	bool is_virtual_function;

	/* ATTRIBUTE_BITs of the attributes that are known. */
	unsigned int has_attribute;
	uint64_t attributes[PORT_ATTRIBUTE_COUNT];
	/* Below this many bits per second the link is degraded. */
	uint64_t expected_rate;
	/* While a port that stands for a bond is up: its members, those that work, and the rest. */
	unsigned int members;
	unsigned int members_up;
	char lost_members[64];
	/* With the adapter, on Ethernet: of its interface or all members, and a number for those,
	 * or 0. */
	uint64_t carrier_losses;
	uint64_t carrier_origin;

	enum pma_access access;
	const struct access_reason *reason;
	/* PMA_BITs of the fields that were read, and of those stuck at their ceiling. */
	uint32_t has_raw;
	uint32_t saturated;
	/* What counters/ shows, or would show, for each field: before the ledger, unscaled. */
	uint64_t raw[PMA_FIELD_COUNT];
	/* The width that serves each field; 0 if it is not read, or sysfs does not tell. */
	uint8_t bits[PMA_FIELD_COUNT];

	/* Comma-separated, on or off; NULL unless OptionalCounter is set and the port has some. */
	const char *optional_counters;
};

static inline bool port_status_has(const struct port_status *status, enum port_attribute attribute)
{
	return status->has_attribute & ATTRIBUTE_BIT(attribute);
}

/* 0 if it is not known. */
static inline uint64_t port_status_value(const struct port_status *status,
					 enum port_attribute attribute)
{
	return port_status_has(status, attribute) ? status->attributes[attribute] : 0;
}

static inline bool port_has_saturated_errors(const struct port_status *status)
{
	uint32_t not_errors = (PMA_BIT(PMA_SYMBOL_ERROR) - 1) | PMA_BIT(PMA_XMIT_WAIT);

	return status->saturated & ~not_errors;
}

static inline double gigabits(uint64_t bits)
{
	return (double)bits / 1e9;
}

static inline bool port_is_link(const struct port_status *status)
{
	return status->kind == PORT_KIND_LINK || status->kind == PORT_KIND_MANAGEMENT;
}

static inline bool port_state_is_active(uint64_t state)
{
	return state == PORT_ACTIVE || state == PORT_ACTIVE_DEFER;
}

/* A word for a port's state and, when it is down, for the reason. */
const char *port_state_word(const struct port_status *status);
bool port_is_active(const struct port_status *status);
/* Whether the link is up, and its rate known. */
bool port_has_rate(const struct port_status *status);
/* If so, that; else 0. */
uint64_t port_rate(const struct port_status *status);
/* Whether it is up, but slower than expected or short of a member. */
bool port_is_degraded(const struct port_status *status);
