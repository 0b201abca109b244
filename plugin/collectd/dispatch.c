/* SPDX-License-Identifier: MIT */
#include "dispatch.h"

#include "series_names.h"

_Static_assert(DATA_MAX_NAME_LEN >= FLAT_NAME_SIZE, "collectd would cut series names short");

static void dispatch_sample(void *host, const struct sample *sample, const struct sample_time *time)
{
	struct dispatcher *dispatcher = host;
	const struct family *family = sample->metric.family;
	bool is_of_member = metric_member(sample->metric)[0];
	const char *guid = sample->subject->node_guid;
	value_list_t *list = &dispatcher->list;

	if (dispatcher->inventory)
		inventory_take_sample(dispatcher->inventory, sample, time);
	if (family->skips_collectd)
		return;
	if (metric_type_is_counter(family->type))
		list->values->derive = (derive_t)sample->value.integer;
	else
		list->values->gauge =
			family->is_real ? sample->value.real : (gauge_t)sample->value.integer;
	/* A subject's samples of one group come together. */
	if (sample->subject != dispatcher->subject || sample->group != dispatcher->group ||
	    time->wall_ns != dispatcher->wall_ns || sample->subject->port != dispatcher->port ||
	    sample->subject->safe_name != dispatcher->safe_name || is_of_member ||
	    (guid && strcmp(guid, dispatcher->node_guid) != 0)) {
		text_copy(dispatcher->node_guid, sizeof(dispatcher->node_guid), guid ? guid : "");
		dispatcher->subject = is_of_member ? NULL : sample->subject;
		dispatcher->safe_name = sample->subject->safe_name;
		dispatcher->port = sample->subject->port;
		dispatcher->group = sample->group;
		dispatcher->wall_ns = time->wall_ns;
		value_list_set_time(list, time);
		flat_instance_of(list->plugin_instance, sample->subject, sample->metric);
	}
	text_copy(list->type, sizeof(list->type), metric_type_names[family->type]);
	text_copy(list->type_instance, sizeof(list->type_instance), metric_flat(sample->metric));
	plugin_dispatch_values(list);
}

static void dispatch_event(void *host, const struct event *event)
{
	static const int severities[] = { [SEVERITY_OKAY] = NOTIF_OKAY,
					  [SEVERITY_WARNING] = NOTIF_WARNING,
					  [SEVERITY_FAILURE] = NOTIF_FAILURE };
	notification_t notification = { .severity = severities[event->severity],
					.time = cdtime(),
					.plugin = PLUGIN_NAME };

	(void)host;
	text_copy(notification.message, sizeof(notification.message), event->text);
	text_copy(notification.host, sizeof(notification.host), hostname_g);
	flat_instance_of(notification.plugin_instance, event->subject, event->metric);
	text_copy(notification.type, sizeof(notification.type),
		  metric_type_names[event->metric.family->type]);
	text_copy(notification.type_instance, sizeof(notification.type_instance),
		  metric_flat(event->metric));
	plugin_dispatch_notification(&notification);
	/* Receivers may have added some. */
	if (notification.meta)
		plugin_notification_meta_free(notification.meta);
}

static void dispatch_log(void *host, enum severity severity, const char *text)
{
	static const int levels[] = { [SEVERITY_OKAY] = LOG_NOTICE,
				      [SEVERITY_WARNING] = LOG_WARNING,
				      [SEVERITY_FAILURE] = LOG_ERR };

	(void)host;
	plugin_log(levels[severity], PLUGIN_NAME " plugin: %s", text);
}

static void take_port(void *host, const struct port_status *status, const struct sample_time *time)
{
	struct dispatcher *dispatcher = host;

	if (dispatcher->naming != NAMING_RDMA)
		stock_dispatch_port(status, time);
	if (dispatcher->inventory)
		inventory_take_port(dispatcher->inventory, status);
}

static void take_device(void *host, const struct subject *device, bool is_stuck)
{
	struct dispatcher *dispatcher = host;

	inventory_take_device(dispatcher->inventory, device, is_stuck);
}

void dispatcher_init(struct dispatcher *dispatcher, enum naming naming, struct inventory *inventory)
{
	*dispatcher = (struct dispatcher){
		.sink = { .sample = dispatch_sample,
			  .port = naming != NAMING_RDMA || inventory ? take_port : NULL,
			  .device = inventory ? take_device : NULL,
			  .event = dispatch_event,
			  .log = dispatch_log,
			  .host = dispatcher },
		.naming = naming,
		.inventory = inventory,
		.list = { .values = &dispatcher->value, .values_len = 1, .plugin = PLUGIN_NAME },
	};
}
