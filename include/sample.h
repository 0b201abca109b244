/* SPDX-License-Identifier: MIT */
/* What the core hands to its host. Every pointer is valid only during the call that gives it. */
#pragma once

#include "metric.h"
#include "names.h"
#include "pma.h"

struct sample {
	const struct subject *subject;
	const struct metric *metric;
	/* A counter's total after scaling, masked to 63 bits; or a gauge. */
	uint64_t value;
};

/* When a batch of samples was read, and how long until the next of its group. */
struct sample_time {
	uint64_t wall_ns;
	uint64_t interval_ns;
};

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

enum counter_source {
	SOURCE_NONE = 0,
	SOURCE_MAD = 1,
	SOURCE_SYSFS = 2,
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
struct source_reason {
	const char *why;
	/* The step that would bring MADs into use, or NULL if nothing is amiss. */
	const char *remedy;
};

/* A port as last read, raw: for diagnosis, and for the stock plugin's series. */
struct port_status {
	const struct subject *subject;
	/* The catalog's name for the driver, or "". */
	const char *driver;
	enum link_layer link_layer;
	bool is_virtual_function;

	/* ATTRIBUTE_BITs of the attributes that are known. */
	unsigned int has_attribute;
	uint64_t attributes[PORT_ATTRIBUTE_COUNT];
	/* Below this many bits per second the link is degraded. */
	uint64_t expected_rate;

	enum counter_source source;
	const struct source_reason *reason;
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

static inline bool port_state_is_active(uint64_t state)
{
	return state == PORT_ACTIVE || state == PORT_ACTIVE_DEFER;
}

enum severity {
	/* Information, or a return to normal. */
	SEVERITY_OKAY,
	SEVERITY_WARNING,
	SEVERITY_FAILURE,
};

/* A change that an operator may want to be told about. */
struct event {
	enum severity severity;
	/* The series that shows the same thing. */
	const struct subject *subject;
	const struct metric *metric;
	const char *text;
};

/* Called only in the thread that called the collector. Any function may be NULL. */
struct sink {
	void (*sample)(void *host, const struct sample *sample, const struct sample_time *time);
	/* Once per port and reading of the port group, before that port's samples. */
	void (*port)(void *host, const struct port_status *status, const struct sample_time *time);
	/* Text is one line without control characters. */
	void (*event)(void *host, const struct event *event);
	void (*log)(void *host, enum severity severity, const char *text);
	void *host;
};
