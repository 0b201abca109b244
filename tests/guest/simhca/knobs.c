// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The text of the debugfs files: a device's description, its settings and its status. */
#include "simhca.h"

#define MAX_PORTS 32

struct member {
	const char *name;
	size_t offset;
};

#define KEY(type, member)                                         \
	{                                                         \
		.name = #member, .offset = offsetof(type, member) \
	}
#define CONFIG(member) KEY(struct sim_config, member)
#define KNOB(member) KEY(struct sim_knobs, member)

static const struct member config_strings[] = {
	CONFIG(name), CONFIG(driver), CONFIG(function), CONFIG(physfn), {},
};

static const struct member config_numbers[] = {
	CONFIG(ports),
	CONFIG(roce),
	CONFIG(has_pma),
	CONFIG(capability_mask),
	CONFIG(capability_mask2),
	CONFIG(sriov),
	CONFIG(user_verbs),
	{},
};

static const struct member knob_keys[] = {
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
	KNOB(fail_counters),
	KNOB(fail_extended),
	KNOB(fail_class_port_info),
	{},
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
};

static void *find_member(const struct member *key, const char *name, void *object)
{
	for (; key->name; key++)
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

static int parse_config_line(struct sim_config *config, const char *key, const char *value)
{
	const char **string = find_member(config_strings, key, config);
	u32 *number = find_member(config_numbers, key, config);

	if (!value)
		return -EINVAL;
	if (string) {
		*string = value;
		return *value && strlen(value) < IB_DEVICE_NAME_MAX ? 0 : -EINVAL;
	}
	if (number)
		return kstrtou32(value, 0, number);
	if (!strcmp(key, "counter"))
		return add_name(&config->port_names, value, 0);
	if (!strcmp(key, "optional_counter"))
		return add_name(&config->port_names, value, IB_STAT_FLAG_OPTIONAL);
	if (!strcmp(key, "device_counter"))
		return add_name(&config->device_names, value, 0);
	return -ENOENT;
}

int sim_parse_config(struct sim_config *config)
{
	char *text = config->text, *line;

	config->ports = 1;
	config->driver = "simhca";
	while ((line = strsep(&text, "\n"))) {
		const char *key = strsep(&line, "=");
		int err = *key ? parse_config_line(config, key, line) : 0;

		if (err) {
			pr_warn("bad description at '%s'\n", key);
			return err;
		}
	}
	if (!config->function)
		config->function = config->name;
	return config->name && config->ports && config->ports <= MAX_PORTS ? 0 : -EINVAL;
}

static int change_count(struct sim_count *count, const char *verb, u64 value)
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
	return change_count(&field->count, verb, value);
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
	return counts && index >= 0 ? change_count(&counts[index], verb, value) : -ENOENT;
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
