/* SPDX-License-Identifier: MIT */
/* The series of collectd's own infiniband plugin: raw, past the ledger, and with its quirks. */
#include "dispatch.h"
#include "series_names.h"

/* False unless every field of the list was read. */
static bool fill_values(value_list_t *list, const struct stock_counter *counter,
			const struct port_status *status)
{
	list->values_len = counter->fields[1] == STOCK_NONE ? 1 : 2;
	for (size_t i = 0; i < list->values_len; i++) {
		int field = counter->fields[i];

		if (field >= 0 && !(status->has_raw & PMA_BIT(field)))
			return false;
		list->values[i].derive =
			field < 0 ? 0 : (derive_t)(status->raw[field] * counter->scale);
	}
	return true;
}

void stock_dispatch_port(const struct port_status *status, const struct sample_time *time)
{
	value_t values[2];
	value_list_t list = { .values = values, .values_len = 1, .plugin = "infiniband" };

	value_list_set_time(&list, time);
	text_format(list.plugin_instance, sizeof(list.plugin_instance), "%s:%u",
		    status->subject->device->kernel, status->subject->port);

	for (size_t i = 0; stock_gauges[i].type; i++) {
		enum port_attribute attribute = stock_gauges[i].attribute;
		uint64_t value = status->attributes[attribute] / stock_gauges[i].divisor;

		if (!port_status_has(status, attribute))
			continue;
		values[0].gauge = (gauge_t)value;
		text_copy(list.type, sizeof(list.type), stock_gauges[i].type);
		plugin_dispatch_values(&list);
	}
	for (size_t i = 0; stock_counters[i].type; i++) {
		if (!fill_values(&list, &stock_counters[i], status))
			continue;
		text_copy(list.type, sizeof(list.type), stock_counters[i].type);
		text_copy(list.type_instance, sizeof(list.type_instance),
			  stock_counters[i].instance);
		plugin_dispatch_values(&list);
	}
}
