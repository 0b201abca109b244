/* SPDX-License-Identifier: MIT */
#include "dispatch.h"

_Static_assert(DATA_MAX_NAME_LEN >= SERIES_NAME_SIZE, "collectd would cut series names short");

static void dispatch_sample(void *host, const struct sample *sample, const struct sample_time *time)
{
	value_list_t *list = &((struct dispatcher *)host)->list;
	const struct metric *metric = sample->metric;

	if (metric_type_is_counter(metric->type))
		list->values->derive = (derive_t)sample->value;
	else
		list->values->gauge = (gauge_t)sample->value;
	value_list_set_time(list, time);
	text_copy(list->plugin_instance, sizeof(list->plugin_instance), sample->subject->instance);
	text_copy(list->type, sizeof(list->type), metric_type_names[metric->type]);
	text_copy(list->type_instance, sizeof(list->type_instance), metric->series);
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
	text_copy(notification.plugin_instance, sizeof(notification.plugin_instance),
		  event->subject->instance);
	text_copy(notification.type, sizeof(notification.type),
		  metric_type_names[event->metric->type]);
	text_copy(notification.type_instance, sizeof(notification.type_instance),
		  event->metric->series);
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

void dispatcher_init(struct dispatcher *dispatcher, enum naming naming)
{
	*dispatcher = (struct dispatcher){
		.sink = { dispatch_sample, naming == NAMING_RDMA ? NULL : stock_dispatch_port,
			  dispatch_event, dispatch_log, dispatcher },
		.list = { .values = &dispatcher->value, .values_len = 1, .plugin = PLUGIN_NAME },
	};
}
