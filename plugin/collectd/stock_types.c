/* SPDX-License-Identifier: MIT */
/* The types of collectd's own infiniband plugin, for a daemon whose types.db is older than it. */
#include "dispatch.h"
#include "series_names.h"

/* Room for the names of all of them. */
#define TYPE_LIST_SIZE 256

static bool has_same_layout(const data_set_t *one, const data_set_t *other)
{
	if (one->ds_num != other->ds_num)
		return false;
	for (size_t i = 0; i < one->ds_num; i++)
		if (one->ds[i].type != other->ds[i].type)
			return false;
	return true;
}

/* Adds the type to the list @added if it was missing. */
static int define_type(const char *type, int kind, bool is_pair, char added[TYPE_LIST_SIZE],
		       struct error *error)
{
	data_source_t single[] = { { "value", kind, 0, NAN } };
	data_source_t pair[] = { { "rx", kind, 0, NAN }, { "tx", kind, 0, NAN } };
	data_set_t ours = { .ds = is_pair ? pair : single, .ds_num = is_pair ? 2 : 1 };
	const data_set_t *known = plugin_get_ds(type);
	size_t used = strlen(added);

	/* The daemon would take a counter's bits for a gauge's, or the other way round. */
	if (known && !has_same_layout(known, &ours))
		return error_set(
			error,
			"option Naming: the type %s needs %s of the kind %s, but TypesDB defines it otherwise",
			type, is_pair ? "two data sources" : "one data source",
			DS_TYPE_TO_STRING(kind));
	if (known)
		return 0;
	text_copy(ours.type, sizeof(ours.type), type);
	if (plugin_register_data_set(&ours))
		return error_set(error, "out of memory");
	text_format(added + used, TYPE_LIST_SIZE - used, "%s%s", used ? ", " : "", type);
	return 0;
}

int stock_define_types(struct error *error)
{
	char added[TYPE_LIST_SIZE] = "";
	int status = 0;

	for (size_t i = 0; status == 0 && stock_gauges[i].type; i++)
		status = define_type(stock_gauges[i].type, DS_TYPE_GAUGE, false, added, error);
	for (size_t i = 0; status == 0 && stock_counters[i].type; i++)
		status = define_type(stock_counters[i].type, DS_TYPE_DERIVE,
				     stock_counters[i].fields[1] != STOCK_NONE, added, error);
	if (added[0])
		NOTICE(PLUGIN_NAME
		       " plugin: defined the types that types.db lacks: %s; a receiver of the network plugin needs the types.db of collectd 5.12 for them",
		       added);
	return status;
}
