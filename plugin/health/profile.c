/* SPDX-License-Identifier: MIT */
/* Reading a profile. */
#include "profile.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config_text.h"
#include "counter_history.h"
#include "port_group.h"
#include "peer_group.h"
#include "quantities.h"

#define MAX_KEYS 16

struct parser {
	const struct catalog *catalog;
	/* Of the setting that is being read. */
	unsigned int line;
	const struct key *key;
	struct error cause;
};

struct key {
	const char *name;
	/* One of these: for each text, which may be a list if @takes_list; or for anything else. */
	int (*take_text)(struct parser *parser, const char *text, void *field);
	int (*take_setting)(struct parser *parser, const config_setting_t *setting, void *whole);
	size_t offset;
	bool takes_list;
	/* For take_setup(). */
	enum setup_item item;
};

static int take_texts(struct parser *parser, const struct key *key, const config_setting_t *setting,
		      void *field)
{
	bool is_list = config_setting_is_array(setting) || config_setting_is_list(setting);
	int count = is_list ? config_setting_length(setting) : 1;

	if ((is_list && !key->takes_list) || count == 0)
		return error_set(&parser->cause, "takes one value%s",
				 key->takes_list ? " or more" : "");
	for (int i = 0; i < count; i++) {
		const char *text = is_list ? config_setting_get_string_elem(setting, i)
					   : config_setting_get_string(setting);

		if (!text || !text[0])
			return error_set(&parser->cause, "needs a value, in quotes if it is text");
		if (key->take_text(parser, text, field))
			return -EINVAL;
	}
	return 0;
}

static int take_group(struct parser *parser, const config_setting_t *group, const struct key keys[],
		      size_t key_count, void *whole)
{
	const char *names[MAX_KEYS];
	unsigned int given = 0;

	for (size_t i = 0; i < key_count; i++)
		names[i] = keys[i].name;
	for (int i = 0; i < config_setting_length(group); i++) {
		const config_setting_t *setting = config_setting_get_elem(group, (unsigned int)i);
		int position = keyword_parse(config_setting_name(setting), names, key_count,
					     &parser->cause);
		const struct key *key;

		parser->line = config_setting_source_line(setting);
		if (position < 0)
			return position;
		parser->key = key = &keys[position];
		if (given & 1U << position)
			return error_set(&parser->cause, "%s is given twice", key->name);
		given |= 1U << position;
		if (key->take_setting && key->take_setting(parser, setting, whole))
			return -EINVAL;
		if (key->take_text &&
		    take_texts(parser, key, setting, (char *)whole + key->offset)) {
			struct error cause = parser->cause;

			return error_set(&parser->cause, "%s: %.700s", key->name, cause.text);
		}
	}
	parser->line = config_setting_source_line(group);
	return 0;
}

static int take_count(struct parser *parser, const char *text, void *field)
{
	return option_parse_number(text, (struct number_range){ 1, MAX_DEVICES, 1, "" }, field,
				   &parser->cause);
}

static int take_name(struct parser *parser, const char *text, void *field)
{
	return selection_add(field, text, &parser->cause);
}

static int take_link_layer(struct parser *parser, const char *text, void *field)
{
	static const char *const words[] = { "other", "InfiniBand", "Ethernet", "IB", "RoCE" };
	static const enum link_layer layers[] = { LINK_OTHER, LINK_INFINIBAND, LINK_ETHERNET,
						  LINK_INFINIBAND, LINK_ETHERNET };
	int word = keyword_parse(text, words, ARRAY_SIZE(words), &parser->cause);
	struct expected_ports *ports = field;

	if (word < 0)
		return word;
	ports->has_link_layer = true;
	ports->link_layer = layers[word];
	return 0;
}

static int take_rate(struct parser *parser, const char *text, void *field)
{
	return rate_parse(text, field, &parser->cause);
}

/* Diagnostics write "4X". */
static int take_lanes(struct parser *parser, const char *text, void *field)
{
	char number[32];

	text_copy(number, sizeof(number), text);
	if (strlen(number) > 1 && strchr("xX", number[strlen(number) - 1]))
		number[strlen(number) - 1] = '\0';
	return take_count(parser, number, field);
}

static int take_setup(struct parser *parser, const char *text, void *field)
{
	return setup_parse(field, parser->key->item, text, &parser->cause);
}

static int take_window(struct parser *parser, const char *text, void *field)
{
	return duration_parse(text, MAX_WINDOW_MS, field, &parser->cause);
}

static int take_threshold(struct parser *parser, const char *text, void *field)
{
	double *threshold = field;
	char *end;

	*threshold = strtod(text, &end);
	if (strcasecmp(text, "never") == 0)
		return 0;
	/* Some would mean by 0 that none is allowed, and others that there is no limit. */
	if (*end || !isfinite(*threshold) || *threshold <= 0)
		return error_set(
			&parser->cause,
			"\"%.100s\" is neither a number above 0 nor \"never\"; 1 allows no fault",
			text);
	return 0;
}

static int take_counter(struct parser *parser, const char *text, void *field)
{
	const struct family *family;
	bool is_known;

	for (size_t i = 0; i < PMA_FIELD_COUNT; i++)
		if (pma_fields[i].standard_name &&
		    strcasecmp(pma_fields[i].standard_name, text) == 0)
			text = pma_fields[i].name;
	if (strcasecmp(text, "eth_" CARRIER_LOSSES) == 0)
		text = CARRIER_LOSSES;
	family = counter_family(text);
	is_known = text[0] == '/' || pma_find_field(counter_local_name(text)) < PMA_FIELD_COUNT ||
		   catalog_has_counter(parser->catalog, text) ||
		   (family && role_tells_of_health(family_role(family)));

	for (const struct default_limit *row = default_limits; row->counter; row++)
		is_known |= strcasecmp(row->counter, text) == 0;
	if (!is_known)
		return error_set(
			&parser->cause,
			"the catalog has no \"%.100s\"; `rdmastat series` lists the names, and any other needs an /expression/",
			text);
	return take_name(parser, text, field);
}

static int take_format(struct parser *parser, const char *text, void *field)
{
	uint64_t format;

	(void)field;
	if (take_count(parser, text, &format))
		return -EINVAL;
	if (format > PROFILE_FORMAT)
		return error_set(&parser->cause, "%.20s is of a later release; this one reads %d",
				 text, PROFILE_FORMAT);
	return 0;
}

#define PORTS(member) .offset = offsetof(struct expected_ports, member)
static const struct key port_keys[] = {
	{ "count", take_count, PORTS(count) },
	{ "port", take_name, PORTS(names), .takes_list = true },
	{ "link_layer", take_link_layer, .offset = 0 },
	{ "driver", take_name, PORTS(drivers), .takes_list = true },
	{ "board", take_name, PORTS(boards), .takes_list = true },
	{ "rate", take_rate, PORTS(bits_per_second) },
	{ "lanes", take_lanes, PORTS(lanes) },
	{ "members", take_count, PORTS(members) },
	{ "firmware", take_name, PORTS(firmware), .takes_list = true },
	{ "mtu", take_setup, PORTS(setup), .item = SETUP_MTU },
	{ "pfc", take_setup, PORTS(setup), .item = SETUP_PFC, .takes_list = true },
	{ "gid", take_setup, PORTS(setup), .item = SETUP_GID },
	{ "pcie_speed", take_setup, PORTS(setup), .item = SETUP_PCIE_SPEED },
	{ "pcie_lanes", take_setup, PORTS(setup), .item = SETUP_PCIE_LANES },
};

#define LIMIT(member) .offset = offsetof(struct counter_limit, member)
static const struct key limit_keys[] = {
	{ "counter", take_counter, LIMIT(counters), .takes_list = true },
	{ "warning", take_threshold, LIMIT(limit.warning) },
	{ "critical", take_threshold, LIMIT(limit.critical) },
	{ "window", take_window, LIMIT(limit.window_ms) },
};

/* Zeroed room for the rows of a list, or NULL after a refusal. */
static void *make_rows(struct parser *parser, const config_setting_t *list, size_t row_size)
{
	bool has_rows = config_setting_is_list(list);
	void *rows;

	for (int i = 0; has_rows && i < config_setting_length(list); i++)
		has_rows = config_setting_is_group(config_setting_get_elem(list, (unsigned int)i));
	if (!has_rows) {
		error_set(&parser->cause, "%s must be a list of rows: ( { ... }, { ... } )",
			  config_setting_name(list));
		return NULL;
	}
	rows = allocate(((size_t)config_setting_length(list) + 1) * row_size);
	if (!rows)
		error_set(&parser->cause, "out of memory");
	return rows;
}

static int take_ports(struct parser *parser, const config_setting_t *list, void *whole)
{
	struct profile *profile = whole;

	profile->ports = make_rows(parser, list, sizeof(*profile->ports));
	if (!profile->ports)
		return -EINVAL;
	for (unsigned int i = 0; i < (unsigned int)config_setting_length(list); i++) {
		struct expected_ports *ports = &profile->ports[profile->port_count++];

		if (take_group(parser, config_setting_get_elem(list, i), port_keys,
			       ARRAY_SIZE(port_keys), ports))
			return -EINVAL;
		if (!ports->count)
			return error_set(&parser->cause, "this row of ports has no count");
	}
	return 0;
}

static int check_limit(struct parser *parser, struct counter_limit *row)
{
	struct limit *limit = &row->limit;
	bool has_threshold = !isnan(limit->warning) || !isnan(limit->critical);
	const struct default_limit *rate = NULL;

	if (!row->counters.count || !has_threshold)
		return error_set(&parser->cause,
				 "a limit needs a counter, and a warning or critical level");
	limit->warning = isnan(limit->warning) ? 0 : limit->warning;
	limit->critical = isnan(limit->critical) ? 0 : limit->critical;
	for (size_t i = 0; i < row->counters.count; i++) {
		const struct default_limit *derived = derived_limit(row->counters.matchers[i].text);

		rate = derived && derived->fraction ? derived : rate;
	}
	if (rate && (row->counters.count > 1 || limit->warning >= 1 || limit->critical >= 1))
		return error_set(&parser->cause,
				 "%s needs a row of its own, with levels such as %s", rate->counter,
				 rate->fraction);
	if (!rate && ((limit->warning > 0 && limit->warning < 1) ||
		      (limit->critical > 0 && limit->critical < 1)))
		return error_set(
			&parser->cause,
			"a counter's levels are counts; a rate belongs to " BIT_ERROR_RATE);
	if (limit->critical > 0 && limit->warning > limit->critical)
		return error_set(&parser->cause, "the warning level is above the critical one");
	return 0;
}

static int take_limits(struct parser *parser, const config_setting_t *list, void *whole)
{
	struct profile *profile = whole;

	profile->limits = make_rows(parser, list, sizeof(*profile->limits));
	if (!profile->limits)
		return -EINVAL;
	for (unsigned int i = 0; i < (unsigned int)config_setting_length(list); i++) {
		struct counter_limit *row = &profile->limits[profile->limit_count++];

		row->limit.warning = row->limit.critical = NAN;
		if (take_group(parser, config_setting_get_elem(list, i), limit_keys,
			       ARRAY_SIZE(limit_keys), row) ||
		    check_limit(parser, row))
			return -EINVAL;
		row->line = parser->line;
	}
	return 0;
}

static const struct key profile_keys[] = {
	{ "format", take_format, .offset = 0 },
	{ "ports", .take_setting = take_ports },
	{ "window", take_window, .offset = offsetof(struct profile, window_ms) },
	{ "limits", .take_setting = take_limits },
};

int profile_parse(struct profile *profile, const char *text, const char *origin,
		  const struct catalog *catalog, struct error *error)
{
	struct parser parser = { .catalog = catalog };
	config_t config;
	int status;

	*profile = (struct profile){ 0 };
	config_init(&config);
	status = config_text_read_loosely(&config, text, &parser.line, &parser.cause);
	if (status == 0)
		status = take_group(&parser, config_root_setting(&config), profile_keys,
				    ARRAY_SIZE(profile_keys), profile);
	config_destroy(&config);
	/* As is left by a failed `rdmastat profile > FILE`. It would let every node pass. */
	if (status == 0 && !profile->port_count && !profile->limit_count)
		status = error_set(&parser.cause, "it has neither ports nor limits");
	return status ? error_set(error, "%.200s, line %u: %.540s", origin, MAX_OF(parser.line, 1),
				  parser.cause.text)
		      : 0;
}

int profile_load(struct profile *profile, const struct options *options, struct error *error)
{
	const char *path = port_settings_of(options)->profile;
	char *text;
	int status;

	*profile = (struct profile){ 0 };
	if (!path)
		return 0;
	if (!options_collect(options, &port_group))
		return error_set(error, "a profile needs the group port to be collected");
	text = config_file_read(path, error);
	status = text ? profile_parse(profile, text, path, options->catalog, error) : -EINVAL;
	free(text);
	return status;
}

void profile_release(struct profile *profile)
{
	for (size_t i = 0; i < profile->port_count; i++) {
		selection_release(&profile->ports[i].names);
		selection_release(&profile->ports[i].drivers);
		selection_release(&profile->ports[i].boards);
		selection_release(&profile->ports[i].firmware);
	}
	for (size_t i = 0; i < profile->limit_count; i++)
		selection_release(&profile->limits[i].counters);
	free(profile->ports);
	free(profile->limits);
	*profile = (struct profile){ 0 };
}
