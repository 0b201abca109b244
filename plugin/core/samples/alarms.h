/* SPDX-License-Identifier: MIT */
/*
 * The alarms of one adapter that still await their okay. They outlast its names and registrations,
 * and each okay goes to the series that its alarm named, since that is how receivers pair them.
 */
#pragma once

#include "device.h"
#include "sample.h"

/* Zeroed, there are none. For the host's own thread. */
struct alarms {
	struct alarm *first;
};

/* Passes an event on, unless it repeats an alarm, or @only_ends_alarm and there is none to end. */
void alarms_send(struct alarms *alarms, const struct event *event, bool only_ends_alarm,
		 const struct sink *sink);
/* Finds a port that has an alarm, and that @view does not select. */
bool alarms_find_port(const struct alarms *alarms, const struct device_view *view,
		      unsigned int *port);
/* Sends the okay of each alarm of a port. */
void alarms_end_port(struct alarms *alarms, unsigned int port, const char *text,
		     const struct sink *sink);

/* Leaves @from empty. */
void alarms_take_over(struct alarms *alarms, struct alarms *from);
void alarms_release(struct alarms *alarms);
