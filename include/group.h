/* SPDX-License-Identifier: MIT */
/*
 * A group is what the Collect option names: its families, its options and the sources that read it.
 * The core knows groups only through a table of these, and everything else follows from them.
 */
#pragma once

#include "catalog.h"
#include "sample.h"

/* Sets of groups are masks, with a bit for each position in the table. */
#define MAX_GROUPS 32
#define GROUP_BIT(position) (UINT32_C(1) << (position))
#define MAX_FAMILIES_PER_GROUP 64

struct device;
struct options;
struct visit;

struct option_spec {
	/* "PortCounterSource" in collectd.conf, "port-counter-source" on a command line. */
	const char *key;
	const char *flag;
	/* The values for usage text. */
	const char *arguments;
	/* The one description, from which --help and the manuals are made. */
	const char *help;
	/* The value that it is set to at the start, or NULL. */
	const char *preset;
	/* How many values it takes; 0 for a list of one or more. */
	size_t arity;
	/* Takes true or false, and means true with no value. */
	bool is_switch;
	/* Called once with all the values, or once for each of a list. */
	int (*set)(void *settings, const char *const values[], struct error *error);
};

/*
 * A source runs in one of the collector's threads, one call at a time, and may block there. Its
 * samples reach the host after it returns, so what they point to must last until its next call.
 */
struct source {
	/* It is called for each port, for each device, or once for the host. */
	enum scope scope;
	/* The collector keeps this much zeroed state for each. */
	size_t state_size;
	/* It is called for representors in use too, and not only for ports that are links. */
	bool reads_representors;
	/* It calls visit_list_devices(). */
	bool needs_devices;
	/* Another group for which it has samples, so that it is called when either is due. */
	const struct group *also_serves;
	/*
	 * While its group is collected, it is called in every cycle, whatever the group's interval;
	 * for a device, in each in which another group is read. visit_is_due() tells the host's
	 * turn.
	 */
	bool runs_every_cycle;

	/* Optional: queues netlink requests, which go out with the port's others. */
	void (*request)(void *state, struct visit *visit);
	/* Gives samples, once the replies are in; optional for one that only changes settings. */
	void (*read)(void *state, struct visit *visit);
	/* Optional: releases what the state holds. It may never have been read. */
	void (*close)(void *state, struct visit *visit);
};

/* A family that a group can publish, for `explain` and `series`. */
struct family_entry {
	/* Without values for its labels, it stands for the whole family. */
	struct metric metric;
	/* NULL unless the catalog describes it. */
	const struct counter_info *info;
	/* The one driver for which this holds, or NULL. */
	const char *driver;
	/* What the kernel and other tools call the same counter; any may be NULL. */
	const char *other_names[3];
	/* It is only a file or counter behind a family that has an entry of its own. */
	bool is_behind_family;
	/* The width at which its register stops, or 0. */
	unsigned int ceiling_bits;
	/* A further sentence, or NULL. */
	const char *note;
};

/* @entry is valid during the call. */
typedef void (*family_entry_fn)(void *arg, const struct family_entry *entry);

struct group {
	const char *name;
	/* One sentence. */
	const char *help;
	bool by_default;
	/* 0 for the host's own interval. */
	uint64_t default_interval_ns;
	/* Past this, or half its interval, a reading of one device or of the host is slow. */
	uint64_t budget_ns;
	/* For the host: unless it is asked for by name, it sleeps until this exists in sysfs. */
	const char *wakes_with;
	/* It is read out of turn when a device is renamed, or is no longer stuck. */
	bool describes_devices;
	/* It sends MADs to other nodes, and so is never read just to learn its names. */
	bool asks_other_nodes;
	/* Its totals begin at zero with the collector, and a series with its first event. */
	bool counts_from_zero;
	/*
	 * For the host: a reading may take many seconds and give a million samples, so it has a
	 * thread and a callback apart. Its families without labels must last until it is closed.
	 */
	bool runs_apart;

	/* In the order in which they are called, up to a NULL. */
	const struct source *const *sources;
	/* Optional: makes what visit_shared() gives, or NULL without memory; and frees it. */
	void *(*new_shared)(void);
	void (*free_shared)(void *shared);

	const struct family *families;
	size_t family_count;
	/*
	 * Optional: further entries, as for the families that it makes from the catalog. The host
	 * is read for a name that no entry has only in such a group.
	 */
	void (*list_entries)(const struct catalog *catalog, family_entry_fn visit, void *arg);
	/* Its scope in the labelled formats, if that is not its name; and for a device's samples.
	 */
	const char *scope_name;
	const char *device_scope_name;
	/* The kernel names its counters, and may have both x and <scope>_x. */
	bool has_kernel_names;

	/* They are set in this many zeroed bytes, which options_settings() gives. */
	const struct option_spec *options;
	size_t option_count;
	size_t settings_size;
	void (*release_settings)(void *settings);
	/* Optional: warns of options that match nothing, once the devices have been read. */
	void (*review_options)(const struct options *options, const struct device *const devices[],
			       size_t count, const struct sink *sink);
};

/* A group's members for a list of sources, and for arrays of families and of options. */
#define SOURCES(...) .sources = ((const struct source *const[]){ __VA_ARGS__, NULL })
#define FAMILIES(array) .families = (array), .family_count = ARRAY_SIZE(array)
#define OPTIONS(array) .options = (array), .option_count = ARRAY_SIZE(array)

/* A device's groups are read in this order. */
struct group_table {
	const struct group *const *groups;
	size_t count;
};
