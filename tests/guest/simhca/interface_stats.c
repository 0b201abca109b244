// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * An interface's counters, and the layouts in which ETHTOOL_GSTATS shows them. As in hardware, a
 * counter keeps its value while no layout shows it.
 */
#include "simhca.h"

#include <linux/stringhash.h>

#define MAX_FILLERS (1 << 20)

struct counter {
	struct hlist_node node;
	struct sim_count count;
	bool unset;
	char name[];
};

/* The fillers come first, so that a change of their number moves every named counter. */
struct sim_layout {
	struct list_head node;
	u32 fillers, named;
	struct counter **counters;
	/* The layout is due after so many more calls of this kind. */
	u32 awaited_call, calls_left;
};

static const char *const filler_kinds[] = { "packets", "bytes", "dropped", "xdp_redirect" };

static u32 hash_of(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

static struct counter *find_counter(struct sim_interface *interface, const char *name)
{
	struct counter *counter;

	hash_for_each_possible(interface->counters, counter, node,
			       hash_of(name)) if (!strcmp(counter->name, name)) return counter;
	return NULL;
}

static struct counter *find_or_add_counter(struct sim_interface *interface, const char *name)
{
	struct counter *counter = find_counter(interface, name);

	if (counter)
		return counter;
	counter = kzalloc(struct_size(counter, name, strlen(name) + 1), GFP_KERNEL);
	if (!counter)
		return NULL;
	strcpy(counter->name, name);
	hash_add(interface->counters, &counter->node, hash_of(name));
	return counter;
}

int sim_change_interface_counter(struct sim_interface *interface, char *key, char *text)
{
	const char *verb = strsep(&key, "/");
	struct counter *counter;
	u64 value;

	if (!key || kstrtou64(text, 0, &value))
		return -EINVAL;
	counter = find_or_add_counter(interface, key);
	if (!counter)
		return -ENOMEM;
	counter->unset = !strcmp(verb, "unset");
	return counter->unset ? 0 : sim_count_change(&counter->count, verb, value);
}

void sim_read_standard(struct sim_interface *interface, u64 *value, const char *format, ...)
{
	char name[64] = "standard/";
	struct counter *counter;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name + strlen(name), sizeof(name) - strlen(name), format, arguments);
	va_end(arguments);

	mutex_lock(&interface->lock);
	counter = find_counter(interface, name);
	if (counter && !counter->unset)
		*value = sim_count_read(&counter->count, ktime_get_ns());
	mutex_unlock(&interface->lock);
}

static void free_layout(struct sim_layout *layout)
{
	list_del(&layout->node);
	kfree(layout->counters);
	kfree(layout);
}

static void drop_coming_layouts(struct sim_interface *interface)
{
	struct sim_layout *layout, *next;

	list_for_each_entry_safe(layout, next, &interface->coming_layouts, node)
		free_layout(layout);
}

/* `text` is FILLERS,CALL,CALLS. A layout that waits for no call overtakes those that do. */
int sim_add_layout(struct sim_interface *interface, char *key, char *text)
{
	u32 fillers, call, calls;
	struct sim_layout *layout;

	if (sscanf(text, "%u,%u,%u", &fillers, &call, &calls) != 3 || fillers > MAX_FILLERS ||
	    call >= SIM_CALL_KINDS)
		return -EINVAL;
	layout = kmalloc(sizeof(*layout), GFP_KERNEL);
	if (!layout)
		return -ENOMEM;
	*layout = (struct sim_layout){ .fillers = fillers,
				       .awaited_call = call,
				       .calls_left = calls };
	if (!calls)
		drop_coming_layouts(interface);
	list_add_tail(&layout->node, &interface->coming_layouts);
	return 0;
}

int sim_add_to_layout(struct sim_interface *interface, char *key, char *name)
{
	struct counter *counter, **counters;
	struct sim_layout *layout;

	if (list_empty(&interface->coming_layouts) || strlen(name) > ETH_GSTRING_LEN)
		return -EINVAL;
	layout = list_last_entry(&interface->coming_layouts, struct sim_layout, node);
	counter = find_or_add_counter(interface, name);
	if (!counter)
		return -ENOMEM;
	counters = krealloc_array(layout->counters, roundup_pow_of_two(layout->named + 1),
				  sizeof(*counters), GFP_KERNEL);
	if (!counters)
		return -ENOMEM;
	counters[layout->named++] = counter;
	layout->counters = counters;
	return 0;
}

void sim_count_down_layouts(struct sim_interface *interface, enum sim_call call)
{
	struct sim_layout *layout;

	list_for_each_entry(layout, &interface->coming_layouts, node) {
		if (layout->calls_left) {
			layout->calls_left -= layout->awaited_call == call;
			return;
		}
	}
}

static void show_due_layout(struct sim_interface *interface)
{
	struct sim_layout *layout, *next;

	list_for_each_entry_safe(layout, next, &interface->coming_layouts, node) {
		if (layout->calls_left)
			return;
		if (interface->layout)
			free_layout(interface->layout);
		list_del_init(&layout->node);
		interface->layout = layout;
	}
}

/*
 * The kernel sizes its buffer by this count and fills it in the same hold of the RTNL, so the
 * layout changes only here. It warns of a count of 0.
 */
int sim_get_sset_count(struct net_device *netdev, int set)
{
	struct sim_interface *interface = netdev_priv(netdev);
	struct sim_layout *layout;
	int count = 0, err;

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	mutex_lock(&interface->lock);
	show_due_layout(interface);
	layout = interface->layout;
	if (layout) {
		layout->fillers = min_t(u64, MAX_FILLERS,
					(u64)layout->fillers + interface->link.stats_growth);
		count = layout->fillers + layout->named;
	}
	mutex_unlock(&interface->lock);

	err = sim_interface_call(interface, SIM_GET_SSET_COUNT);
	if (err)
		return err;
	return count ? count : -EOPNOTSUPP;
}

void sim_get_strings(struct net_device *netdev, u32 set, u8 *data)
{
	struct sim_interface *interface = netdev_priv(netdev);
	const struct sim_layout *layout = interface->layout;
	const u32 kinds = ARRAY_SIZE(filler_kinds);
	u32 i;

	if (set != ETH_SS_STATS || sim_interface_call(interface, SIM_GET_STRINGS))
		return;
	for (i = 0; i < layout->fillers; i++)
		ethtool_sprintf(&data, "queue%u_%s", i / kinds, filler_kinds[i % kinds]);
	/* A name of the full length has no terminator. */
	for (i = 0; i < layout->named; i++, data += ETH_GSTRING_LEN)
		memcpy(data, layout->counters[i]->name, strlen(layout->counters[i]->name));
}

/* On failure the kernel's buffer stays all zeros, as with hns3_get_stats() during a reset. */
void sim_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *data)
{
	struct sim_interface *interface = netdev_priv(netdev);
	const struct sim_layout *layout = interface->layout;
	u64 now;
	u32 i;

	if (sim_interface_call(interface, SIM_GET_ETHTOOL_STATS))
		return;
	for (i = 0; i < layout->fillers; i++)
		*data++ = i + 1;
	mutex_lock(&interface->lock);
	now = ktime_get_ns();
	for (i = 0; i < layout->named; i++)
		*data++ = sim_count_read(&layout->counters[i]->count, now);
	mutex_unlock(&interface->lock);
}

void sim_free_interface_stats(struct sim_interface *interface)
{
	struct hlist_node *next;
	struct counter *counter;
	unsigned int bucket;

	drop_coming_layouts(interface);
	if (interface->layout)
		free_layout(interface->layout);
	hash_for_each_safe(interface->counters, bucket, next, counter, node) kfree(counter);
}
