/* SPDX-License-Identifier: MIT */
#include "alarms.h"

#include <stdlib.h>
#include <string.h>

struct alarm {
	struct alarm *next;
	struct device_name device;
	struct subject subject;
	/* Enough of the metric to name its series. */
	struct family family;
	struct label_values labels;
	char flat[FLAT_NAME_SIZE];
	char member[NETDEV_NAME_SIZE];
};

static bool is_about(const struct alarm *alarm, const struct event *event)
{
	return alarm->subject.scope == event->subject->scope &&
	       alarm->subject.port == event->subject->port &&
	       alarm->family.type == event->metric.family->type &&
	       strcmp(alarm->flat, metric_flat(event->metric)) == 0 &&
	       strcmp(alarm->member, metric_member(event->metric)) == 0;
}

static struct alarm *alarm_new(const struct event *event)
{
	struct alarm *alarm = allocate(sizeof(*alarm));

	if (!alarm)
		return NULL;
	alarm->device = *event->subject->device;
	alarm->subject = *event->subject;
	alarm->subject.device = &alarm->device;
	text_copy(alarm->flat, sizeof(alarm->flat), metric_flat(event->metric));
	text_copy(alarm->member, sizeof(alarm->member), metric_member(event->metric));
	alarm->labels = (struct label_values){ .name = alarm->flat,
					       .flat = alarm->flat,
					       .member = alarm->member };
	alarm->family = (struct family){ .name = alarm->flat,
					 .help = "",
					 .scope = event->subject->scope,
					 .type = event->metric.family->type };
	return alarm;
}

static void end(struct alarm **link, struct metric metric, const char *text,
		const struct sink *sink)
{
	struct alarm *alarm = *link;

	if (sink->event)
		sink->event(sink->host,
			    &(struct event){ SEVERITY_OKAY, &alarm->subject, metric, text });
	*link = alarm->next;
	free(alarm);
}

void alarms_send(struct alarms *alarms, const struct event *event, bool only_ends_alarm,
		 const struct sink *sink)
{
	struct alarm **link = &alarms->first;
	bool was_raised = false;

	/* Two registrations may each have raised it, under different names. */
	while (*link) {
		bool matches = is_about(*link, event);

		was_raised |= matches;
		if (matches && event->severity == SEVERITY_OKAY)
			end(link, event->metric, event->text, sink);
		else
			link = &(*link)->next;
	}
	if (was_raised)
		return;
	if (event->severity != SEVERITY_OKAY)
		*link = alarm_new(event);
	if (sink->event && !only_ends_alarm)
		sink->event(sink->host, event);
}

bool alarms_find_port(const struct alarms *alarms, const struct device_view *view,
		      unsigned int *port)
{
	for (const struct alarm *alarm = alarms->first; alarm; alarm = alarm->next) {
		*port = alarm->subject.port;
		if (alarm->subject.scope == SCOPE_PORT && !device_view_selects(view, *port))
			return true;
	}
	return false;
}

void alarms_end_port(struct alarms *alarms, unsigned int port, const char *text,
		     const struct sink *sink)
{
	for (struct alarm **link = &alarms->first; *link;) {
		struct alarm *alarm = *link;

		if (alarm->subject.scope == SCOPE_PORT && alarm->subject.port == port)
			end(link, (struct metric){ &alarm->family, &alarm->labels }, text, sink);
		else
			link = &alarm->next;
	}
}

void alarms_take_over(struct alarms *alarms, struct alarms *from)
{
	struct alarm **link = &alarms->first;

	while (*link)
		link = &(*link)->next;
	*link = from->first;
	from->first = NULL;
}

void alarms_release(struct alarms *alarms)
{
	while (alarms->first) {
		struct alarm *alarm = alarms->first;

		alarms->first = alarm->next;
		free(alarm);
	}
}
