// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The text of the debugfs files: descriptions, settings and status of devices and interfaces. */
#include "simhca.h"

#define MAX_PORTS 1024

#define CONFIG(member) SIM_KEY(struct sim_config, member)
#define KNOB(member) SIM_KEY(struct sim_knobs, member)
#define INTERFACE(member) SIM_KEY(struct sim_interface_config, member)
#define LINK(member) SIM_KEY(struct sim_link, member)

static const struct sim_member config_strings[] = {
	CONFIG(name), CONFIG(driver), CONFIG(function), CONFIG(physfn), CONFIG(lag_partner), {},
};

static const struct sim_member config_numbers[] = {
	CONFIG(ports),
	CONFIG(roce),
	CONFIG(has_pma),
	CONFIG(capability_mask),
	CONFIG(capability_mask2),
	CONFIG(sriov),
	CONFIG(user_verbs),
	CONFIG(query_qp),
	CONFIG(no_protocol),
	CONFIG(grh_required),
	CONFIG(takes_rtnl),
	CONFIG(planes),
	CONFIG(uplink),
	{},
};

static const struct sim_member knob_keys[] = {
	KNOB(state),
	KNOB(phys_state),
	KNOB(lid),
	KNOB(width),
	KNOB(speed),
	KNOB(sm_lid),
	KNOB(sm_sl),
	KNOB(lmc),
	KNOB(cap_mask),
	KNOB(full_pkey_index),
	KNOB(wrap),
	KNOB(clear_both),
	KNOB(ignore_sets),
	KNOB(delay_us),
	KNOB(hang),
	KNOB(drop_mads),
	KNOB(mad_status),
	KNOB(fail_port),
	KNOB(fail_stats),
	KNOB(fail_qp),
	KNOB(fail_counters),
	KNOB(fail_extended),
	KNOB(fail_class_port_info),
	{},
};

static const struct sim_member interface_strings[] = {
	INTERFACE(name),     INTERFACE(driver),	   INTERFACE(ethtool_driver),
	INTERFACE(function), INTERFACE(port_name), {},
};

static const struct sim_member interface_numbers[] = {
	INTERFACE(reports_lanes),
	INTERFACE(lacks),
	INTERFACE(ipoib_port),
	{},
};

static const struct sim_member link_keys[] = {
	LINK(carrier),		 LINK(speed),	      LINK(lanes),
	LINK(down_reason),	 LINK(down_detail),   LINK(delayed),
	LINK(delay_us),		 LINK(hang),	      LINK(fail),
	LINK(stats_growth),	 LINK(pause_autoneg), LINK(rx_pause),
	LINK(tx_pause),		 LINK(pfc),	      LINK(fec),
	LINK(module_read_limit), LINK(ignores_page),  {},
};

/* The settings that are no knobs. Each is given what follows its prefix in the key. */
static const struct {
	const char *prefix;
	int (*apply)(struct sim_interface *interface, char *key, char *value);
} interface_requests[] = {
	{ "counter/", sim_change_interface_counter },
	{ "layout/start", sim_add_layout },
	{ "layout/name", sim_add_to_layout },
	{ "module/start", sim_start_module },
	{ "module/half/", sim_load_module_half },
	{ "module/swap", sim_swap_module },
	{ "module/forget_reads", sim_forget_module_reads },
};

static const char *const query_names[SIM_QUERY_KINDS] = {
	[SIM_PORT] = "port",
	[SIM_PMA] = "pma",
	[SIM_CLASS_PORT_INFO] = "class_port_info",
	[SIM_STATS] = "stats",
	[SIM_PKEY] = "pkey",
	[SIM_QP] = "qp",
	[SIM_SETS] = "sets",
	[SIM_QP1_MADS] = "qp1_mads",
	[SIM_SET_STATS] = "set_stats",
	[SIM_OPTIONAL_SWITCHES] = "optional_switches",
	[SIM_VPD] = "vpd",
};

static void *find_member(const struct sim_member *key, const char *name, void *object)
{
	for (; key && key->name; key++)
		if (!strcmp(key->name, name))
			return object + key->offset;
	return NULL;
}

static int find_name(const struct sim_names *names, const char *name)
{
	unsigned int i;

	for (i = 0; i < names->count; i++)
		if (!strcmp(names->descs[i].name, name))
			return i;
	return -ENOENT;
}

static int add_name(struct sim_names *names, const char *name, unsigned int flags)
{
	struct rdma_stat_desc *descs = names->descs;

	/* The core warns of a repeated file name, and of an optional counter before a fixed one. */
	if (!*name || find_name(names, name) >= 0 || !strcmp(name, "lifespan") ||
	    (names->count && descs[names->count - 1].flags > flags))
		return -EINVAL;
	descs = krealloc_array(descs, names->count + 1, sizeof(*descs), GFP_KERNEL);
	if (!descs)
		return -ENOMEM;
	descs[names->count++] = (struct rdma_stat_desc){ .name = name, .flags = flags };
	names->descs = descs;
	return 0;
}

static int add_interface(struct sim_config *config, const char *name)
{
	const char **names = krealloc_array(config->interfaces, config->interface_count + 1,
					    sizeof(*names), GFP_KERNEL);

	if (!names)
		return -ENOMEM;
	names[config->interface_count++] = name;
	config->interfaces = names;
	return 0;
}

static int decode_vpd(struct sim_config *config, char *digits)
{
	config->vpd = digits;
	config->vpd_size = strlen(digits) / 2;
	return hex2bin(digits, digits, config->vpd_size);
}

int sim_parse_lines(char *text, int (*parse)(void *object, char *key, char *value), void *object)
{
	char *line;

	while ((line = strsep(&text, "\n"))) {
		char *key = strsep(&line, "=");
		int err;

		if (!*key)
			continue;
		err = line ? parse(object, key, line) : -EINVAL;
		if (err) {
			pr_warn("bad line at '%s'\n", key);
			return err;
		}
	}
	return 0;
}

int sim_set_member(const struct sim_member *strings, const struct sim_member *numbers, void *object,
		   const char *key, const char *value)
{
	const char **string = find_member(strings, key, object);
	u32 *number = find_member(numbers, key, object);

	if (string) {
		*string = value;
		return *value && strlen(value) < IB_DEVICE_NAME_MAX ? 0 : -EINVAL;
	}
	return number ? kstrtou32(value, 0, number) : -ENOENT;
}

static int parse_config_line(void *object, char *key, char *value)
{
	struct sim_config *config = object;

	if (!strcmp(key, "counter"))
		return add_name(&config->port_names, value, 0);
	if (!strcmp(key, "optional_counter"))
		return add_name(&config->port_names, value, IB_STAT_FLAG_OPTIONAL);
	if (!strcmp(key, "device_counter"))
		return add_name(&config->device_names, value, 0);
	if (!strcmp(key, "interface"))
		return add_interface(config, value);
	if (!strcmp(key, "vpd"))
		return decode_vpd(config, value);
	return sim_set_member(config_strings, config_numbers, config, key, value);
}

static bool is_possible(const struct sim_config *config)
{
	bool needs_interfaces = config->uplink || config->lag_partner || config->takes_rtnl;

	if (!config->name || !config->ports || config->ports > MAX_PORTS)
		return false;
	if (config->interface_count > config->ports || config->uplink > config->ports)
		return false;
	if (config->planes && (config->ports != 1 || config->roce))
		return false;
	return config->interface_count ? config->roce : !needs_interfaces;
}

int sim_parse_config(struct sim_config *config)
{
	int err;

	config->ports = 1;
	config->query_qp = true;
	config->driver = "simhca";
	err = sim_parse_lines(config->text, parse_config_line, config);
	if (err)
		return err;
	if (!config->function)
		config->function = config->name;
	return is_possible(config) ? 0 : -EINVAL;
}

static int parse_interface_line(void *config, char *key, char *value)
{
	return sim_set_member(interface_strings, interface_numbers, config, key, value);
}

int sim_parse_interface_config(struct sim_interface_config *config)
{
	int err;

	config->driver = "simhca";
	err = sim_parse_lines(config->text, parse_interface_line, config);
	if (err)
		return err;
	if (!config->function)
		config->function = config->name;
	if (!config->ethtool_driver)
		config->ethtool_driver = config->driver;
	return config->name && strlen(config->name) < IFNAMSIZ ? 0 : -EINVAL;
}

int sim_count_change(struct sim_count *count, const char *verb, u64 value)
{
	u64 now = ktime_get_ns();

	count->value = sim_count_read(count, now);
	count->since = now;
	if (!strcmp(verb, "set"))
		count->value = value;
	else if (!strcmp(verb, "add"))
		count->value += value;
	else if (!strcmp(verb, "rate"))
		count->rate = value;
	else
		return -ENOENT;
	return 0;
}

static int change_pma(struct sim_port *port, const char *verb, const char *name, u64 value)
{
	struct sim_pma_field *field = NULL;
	unsigned int i;

	for (i = 0; i < SIM_PMA_FIELDS; i++)
		if (!strcmp(sim_pma_name(i), name))
			field = &port->pma[i];
	if (!field)
		return -ENOENT;

	if (!strcmp(verb, "wired_to_zero")) {
		field->wired_to_zero = value;
		return 0;
	}
	if (!strcmp(verb, "qp1_offset")) {
		field->qp1_offset = value;
		return 0;
	}
	if (!strcmp(verb, "set")) {
		field->narrow_base = 0;
		field->wide_base = 0;
	}
	return sim_count_change(&field->count, verb, value);
}

/* `key` is GROUP/VERB/NAME, where the group is "pma", "hw" or the number of a counter set. */
static int change_counter(struct sim_device *sim, u32 port, char *key, u64 value)
{
	const char *group = strsep(&key, "/"), *verb = strsep(&key, "/");
	struct sim_count *counts = NULL;
	int index;
	u32 id;

	if (!key)
		return -EINVAL;
	if (!strcmp(group, "pma"))
		return change_pma(&sim->ports[port], verb, key, value);
	if (!strcmp(group, "hw"))
		counts = sim->ports[port].stats;
	else if (port && !kstrtou32(group, 10, &id))
		counts = xa_load(&sim->counter_sets, id);
	index = find_name(sim_names_of(sim, port), key);
	return counts && index >= 0 ? sim_count_change(&counts[index], verb, value) : -ENOENT;
}

/* `line` is PORT:KEY=VALUE. */
static int apply_setting(struct sim_device *sim, char *line)
{
	char *key = strchr(line, ':'), *equals = strrchr(line, '=');
	u32 port, *knob;
	u64 value;

	if (!key || !equals || equals < key)
		return -EINVAL;
	*key++ = '\0';
	*equals = '\0';
	if (kstrtou32(line, 10, &port) || port > sim->config.ports ||
	    kstrtou64(equals + 1, 0, &value))
		return -EINVAL;
	if (strchr(key, '/'))
		return change_counter(sim, port, key, value);

	if (!strcmp(key, "sriov_numvfs"))
		knob = sim->config.sriov ? &sim->sriov_numvfs : NULL;
	else
		knob = find_member(knob_keys, key, &sim->ports[port].knobs);
	if (!knob)
		return -ENOENT;
	if (value > U32_MAX)
		return -ERANGE;
	WRITE_ONCE(*knob, value);
	return 0;
}

/* No query sees some of the lines without the others. A bad line stops the rest. */
int sim_apply_settings(struct sim_device *sim, char *text)
{
	char *line;
	int err = 0;

	spin_lock_irq(&sim->lock);
	while (!err && (line = strsep(&text, "\n")))
		if (*line)
			err = apply_setting(sim, line);
	spin_unlock_irq(&sim->lock);
	wake_up_all(&sim->released);
	return err;
}

void sim_show_status(struct sim_device *sim, struct seq_file *file)
{
	unsigned int port, i;
	u64 now;

	for (i = 0; i < SIM_QUERY_KINDS; i++)
		seq_printf(file, "queries/%s=%lld\n", query_names[i],
			   atomic64_read(&sim->queries[i]));
	for (port = 1; port <= sim->config.ports; port++)
		for (i = 0; i <= SIM_QP; i++)
			seq_printf(file, "%u:queries/%s=%lld\n", port, query_names[i],
				   atomic64_read(&sim->ports[port].queries[i]));
	seq_printf(file, "waiting=%d\n", atomic_read(&sim->waiting));

	spin_lock_irq(&sim->lock);
	now = ktime_get_ns();
	seq_printf(file, "mad_pkey_index=%u\n", sim->mad_pkey_index);
	for (port = 1; port <= sim->config.ports; port++)
		for (i = 0; i < SIM_PMA_FIELDS; i++)
			seq_printf(file, "%u:pma/%s=%llu\n", port, sim_pma_name(i),
				   sim_count_read(&sim->ports[port].pma[i].count, now));
	spin_unlock_irq(&sim->lock);
}

static int apply_interface_setting(void *object, char *key, char *value)
{
	struct sim_interface *interface = object;
	unsigned int i;
	u32 *knob;

	for (i = 0; i < ARRAY_SIZE(interface_requests); i++) {
		size_t length = str_has_prefix(key, interface_requests[i].prefix);

		if (length)
			return interface_requests[i].apply(interface, key + length, value);
	}
	knob = find_member(link_keys, key, &interface->link);
	return knob ? kstrtou32(value, 0, knob) : -ENOENT;
}

/* The carrier changes last, so that a link comes up at its new speed. */
int sim_apply_interface_settings(struct sim_interface *interface, char *text)
{
	int err;

	mutex_lock(&interface->lock);
	err = sim_parse_lines(text, apply_interface_setting, interface);
	mutex_unlock(&interface->lock);
	sim_interface_update(interface);
	return err;
}

void sim_show_interface_status(struct sim_interface *interface, struct seq_file *file)
{
	unsigned int call;

	mutex_lock(&interface->lock);
	for (call = 0; call < SIM_CALL_KINDS; call++)
		seq_printf(file, "calls/%u=%lld\n", call, atomic64_read(&interface->calls[call]));
	seq_printf(file, "waiting=%d\n", atomic_read(&interface->waiting));
	sim_show_module_reads(&interface->cage, file);
	mutex_unlock(&interface->lock);
}
