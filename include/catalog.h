/* SPDX-License-Identifier: MIT */
/* What each counter is: the built-in conf/counters.cfg, under any site files. */
#pragma once

#include <regex.h>

#include "ethernet_families.h"
#include "port_status.h"

/* The four series that every adapter which counts traffic has. */
enum traffic {
	TRAFFIC_RX_BYTES,
	TRAFFIC_TX_BYTES,
	TRAFFIC_RX_PACKETS,
	TRAFFIC_TX_PACKETS,
	TRAFFIC_COUNT,
};
#define FEEDS_NOTHING (-1)
#define SCOPE_BIT(scope) (1U << (scope))

/* Whose events a driver's counter counts. */
enum counted {
	COUNTS_OWN,
	/* Of the function behind a switchdev representor; such a port has no other of its own. */
	COUNTS_REPRESENTED_FUNCTION,
	/* Of the physical port, which all of its virtual functions then repeat. */
	COUNTS_PHYSICAL_PORT,
};

/* Where the driver shows a counter but leaves it at 0. */
enum unfilled {
	UNFILLED_NOWHERE,
	UNFILLED_ON_ROCE_OR_VF,
	UNFILLED_EVERYWHERE,
};

struct counter_info {
	enum metric_type type;
	enum role role;
	enum blame blame;
	/* Published value = raw value x scale. */
	uint32_t scale;
	/* 0 if it does not wrap. */
	uint8_t wrap_bits;
	/* SCOPE_BITs of where a driver's counter is known to be shown. */
	uint8_t scopes;
	/* An enum traffic, or FEEDS_NOTHING. */
	int feeds;
	enum counted counts;
	enum unfilled unfilled;
	/* A healthy port's PMA field reaches its ceiling, and hides no fault there. */
	bool saturates_normally;
	/* Never NULL; lives as long as the catalog. */
	const char *help;
};

/* Whether a 0 in this field of the port's PMA says nothing. */
static inline bool port_leaves_unfilled(const struct port_status *status,
					const struct counter_info *info)
{
	return info->unfilled == UNFILLED_EVERYWHERE ||
	       (info->unfilled == UNFILLED_ON_ROCE_OR_VF &&
		(status->link_layer == LINK_ETHERNET || status->is_virtual_function));
}

/* When a port's sysfs file "rate" tells the truth. */
enum rate_file {
	RATE_FILE_TRUE,
	/* On Ethernet the driver makes it up, or caps it. */
	RATE_FILE_INFINIBAND_ONLY,
	RATE_FILE_FALSE,
};

/* How a driver behaves. All zero for one that the catalog does not know. */
struct driver_traits {
	enum rate_file rate;
	bool port_query_takes_rtnl;
	/* On Ethernet, all ports but one may be switchdev representors. */
	bool has_representors;
	/* The PMA of a virtual function or subfunction gives the errors of the whole physical port.
	 */
	bool functions_share_port_errors;
	/* Its Ethernet ports have a PMA too, so one that has never answered is at fault. */
	bool has_pma;
	/* The ports claim to be InfiniBand, but refuse its PMA Sets and its tools. */
	bool is_omni_path;
	/*
	 * All NULL, unless the driver can freeze its counters and still report success. It has when
	 * the witness stands while the reference rises. They live as long as the catalog.
	 */
	const char *freeze_witness;
	const char *freeze_reference;
	const regex_t *freeze_spares;
};

struct catalog;

/* The built-in catalog, or NULL with @error set. Once loaded, any thread may read it. */
struct catalog *catalog_new(struct error *error);
void catalog_free(struct catalog *catalog);

/* Lays entries over those so far. A refusal names the file and line, and changes nothing. */
int catalog_add_file(struct catalog *catalog, const char *path, struct error *error);
int catalog_add_text(struct catalog *catalog, const char *text, const char *origin,
		     struct error *error);

/* @driver is a name from catalog_identify(), "rds", "cm", or "" if unknown. */
struct counter_info catalog_describe(const struct catalog *catalog, const char *driver,
				     const char *name);

/* The driver of a device that is bound to the kernel driver @bound_to, or "". */
const char *catalog_identify(const struct catalog *catalog, const char *bound_to,
			     bool (*has_counter)(void *arg, const char *name), void *arg);

struct driver_traits catalog_traits(const struct catalog *catalog, const char *driver);

/* Whether an entry has this name, for any driver. */
bool catalog_has_counter(const struct catalog *catalog, const char *name);

/* Whether a device can have this driver, as against "rds" and its like. */
bool catalog_has_driver(const struct catalog *catalog, const char *driver);

/* Calls @visit once for each counter that an entry names; @driver is "" if it is for all. */
void catalog_list(const struct catalog *catalog,
		  void (*visit)(void *arg, const char *driver, const char *name), void *arg);

/* Beside the families, a string can be mapped to these. */
enum {
	/* It counts the port's frames. While it is 0, the driver may be filling in none of the
	 * rest. */
	ETH_WITNESS = ETH_MAPPED_COUNT,
	ETH_NOTHING,
};

/* A row of the section "ethernet". */
struct ethernet_row {
	/* It may have blanks for {direction} and {priority}. */
	char *string;
	/* The interface's kernel driver, or NULL for any. */
	char *driver;
	/* An ethernet_family, or one of the two above. */
	unsigned int family;
	/* For a label for which the string has no blank. */
	unsigned int direction;
	unsigned int priority;
	uint8_t wrap_bits;
	/* Priorities that share a queue all show that queue's count. */
	bool is_of_queue;
};

struct ethernet_match {
	/* It lives as long as the catalog. */
	const struct ethernet_row *row;
	/* Of several strings for one series, the one with the least counts. */
	size_t rank;
	/* Each is 0 if the family has no such label. */
	unsigned int direction;
	unsigned int priority;
};

/* What one of an interface's statistics is. False if it is none of our series. */
bool catalog_match_ethernet(const struct catalog *catalog, const char *driver, const char *string,
			    struct ethernet_match *match);
void catalog_list_ethernet(const struct catalog *catalog,
			   void (*visit)(void *arg, const struct ethernet_row *row), void *arg);
