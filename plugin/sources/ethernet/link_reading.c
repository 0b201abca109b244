/* SPDX-License-Identifier: MIT */
#include "link_reading.h"

#include <errno.h>
#include <string.h>

#include "saved_values.h"

#define MAX_TRIES 3

static int update_names(struct link_reading *reading, const struct port_interface *interface,
			struct ethtool *ethtool, size_t count)
{
	const struct statistic_name *names;
	int status = ethtool_get_names(ethtool, &interface->id, count, &names);

	return status ? status
		      : mapping_update(&reading->mapping, interface->options->catalog,
				       interface->driver, names, count);
}

/*
 * An equal count does not mean equal names: mlx5's move with the PFC mask. So values count only
 * between two equal lists of names, of which the first is usually the last reading's.
 */
static int try_statistics(struct link_reading *reading, const struct port_interface *interface,
			  struct ethtool *ethtool, struct registers *registers)
{
	int status = ethtool_count_statistics(ethtool, &interface->id);
	size_t count = (size_t)status;
	const uint64_t *values;

	if (status >= 0 && count != reading->mapping.name_count)
		status = update_names(reading, interface, ethtool, count);
	if (status < 0)
		return status;
	status = ethtool_get_values(ethtool, &interface->id, count, &values);
	if (status == 0)
		status = update_names(reading, interface, ethtool, count);
	if (status)
		return status < 0 ? status : -EAGAIN;
	return mapping_apply(&reading->mapping, values, registers) ? 0 : -ENODATA;
}

static void take_registers(struct link_reading *reading, const struct registers *registers)
{
	reading->has_moved_queue |= registers_show_moved_queue(&reading->registers, registers);
	reading->registers = *registers;
}

/*
 * When a query for that mask fails while mlx5 fills in the values, the later ones move up under
 * the right names. So what looks like that is read again.
 */
static int ask_statistics(struct link_reading *reading, const struct port_interface *interface,
			  struct ethtool *ethtool)
{
	bool is_second_look = false;
	struct registers registers;

	for (int tries = 0; tries < MAX_TRIES; tries++) {
		int status = try_statistics(reading, interface, ethtool, &registers);

		if (status == -EAGAIN)
			continue;
		if (status)
			return status;
		if (is_second_look ||
		    !registers_may_have_shifted(&reading->registers, &registers)) {
			take_registers(reading, &registers);
			return 0;
		}
		is_second_look = true;
	}
	return -EAGAIN;
}

int link_reading_ask(struct link_reading *reading, const struct port_interface *interface,
		     struct ethtool *ethtool)
{
	uint64_t earlier_names = reading->mapping.names_hash;
	int *results = reading->results;

	reading->values = (struct link_values){ 0 };
	if (results[QUERY_STATISTICS] == 0)
		results[QUERY_STATISTICS] = ask_statistics(reading, interface, ethtool);
	if (reading->mapping.names_hash != earlier_names)
		results[QUERY_PFC] = 0;
	if (reading->withholds_pfc)
		results[QUERY_PFC] = NOT_ASKED;
	for (size_t query = 0; query < QUERY_COUNT; query++) {
		if (query != QUERY_STATISTICS && results[query] == 0)
			results[query] = link_values_ask(ethtool, &interface->id,
							 (enum link_query)query, &reading->values);
		if (results[query] == -ENODEV)
			return -ENODEV;
	}
	return 0;
}

static int replay_statistics(struct link_reading *reading, const struct port_interface *interface,
			     const struct sysfs_dir *dir)
{
	struct saved_values saved;
	struct registers registers;
	int status = saved_values_read(&saved, dir, SAVED_STATISTICS);

	if (status == 0)
		status = mapping_update(&reading->mapping, interface->options->catalog,
					interface->driver, saved.names, saved.count);
	if (status >= 0)
		status = mapping_apply(&reading->mapping, saved.values, &registers) ? 0 : -ENODATA;
	if (status == 0)
		take_registers(reading, &registers);
	saved_values_release(&saved);
	return status;
}

int link_reading_replay(struct link_reading *reading, const struct port_interface *interface,
			const struct sysfs_dir *dir)
{
	int of_statistics = replay_statistics(reading, interface, dir);
	struct saved_values saved;
	int of_values = saved_values_read(&saved, dir, SAVED_LINK_VALUES);

	reading->values = (struct link_values){ 0 };
	for (enum link_value value = 0; value < LINK_VALUE_COUNT; value++)
		reading->values.has[value] = saved_values_find(&saved, link_value_name(value),
							       &reading->values.values[value]);
	saved_values_release(&saved);
	/* A copy by hand may well have only one of the files. */
	for (size_t query = 0; query < QUERY_COUNT; query++) {
		int status = query == QUERY_STATISTICS ? of_statistics : of_values;

		reading->results[query] = status == -ENOENT ? -EOPNOTSUPP : status;
	}
	return of_statistics == -ENOENT && of_values == -ENOENT ? -ENOENT : 0;
}
