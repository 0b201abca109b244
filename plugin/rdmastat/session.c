/* SPDX-License-Identifier: MIT */
#include "session.h"

#include <stdlib.h>

#include "process.h"
#include "terminal.h"

static void take_sample(void *host, const struct sample *sample, const struct sample_time *time)
{
	struct session *session = host;

	store_take_sample(&session->store, sample, time);
	inventory_take_sample(&session->watch.inventory, sample, time);
}

static void take_port(void *host, const struct port_status *status, const struct sample_time *time)
{
	struct session *session = host;

	store_take_port(&session->store, status, time);
	inventory_take_port(&session->watch.inventory, status);
}

static void take_device(void *host, const struct subject *device, bool is_stuck)
{
	struct session *session = host;

	store_take_device(&session->store, device, is_stuck);
	inventory_take_device(&session->watch.inventory, device, is_stuck);
}

static void add_notice(struct session *session, struct notice notice, const char *text)
{
	struct notice *notices = array_reserve(session->notices, &session->notice_capacity,
					       session->notice_count + 1, sizeof(*notices));

	if (!notices)
		return;
	session->notices = notices;
	notice.text = text_duplicate(text);
	if (notice.text)
		notices[session->notice_count++] = notice;
}

static void take_log(void *host, enum severity severity, const char *text)
{
	add_notice(host, (struct notice){ .severity = severity }, text);
}

static void take_event(void *host, const struct event *event)
{
	const struct device_name *device = event->subject->device;

	add_notice(host,
		   (struct notice){ event->severity, event->metric.family,
				    device ? device->registration : 0, event->subject->port, NULL,
				    metric_cause(event->metric) },
		   event->text);
}

static bool keeps_waiting(void *host)
{
	(void)host;
	return !process_is_ending() && !allocation_failures();
}

int session_open(struct session *session, struct options *options, const struct profile *profile,
		 uint64_t interval_ns, uint64_t timeout_ns, struct error *error)
{
	*session = (struct session){ .options = options, .store.interval_ns = interval_ns };
	expectation_watch_init(&session->watch, options, profile, interval_ns);
	session->collector = collector_new(options, interval_ns, timeout_ns);
	return session->collector ? 0 : error_set(error, "out of memory");
}

int session_start(struct session *session, struct options *options, const struct profile *profile,
		  uint64_t interval_ns, uint64_t timeout_ns, struct error *error)
{
	int status = process_start();

	if (status == 0)
		return session_open(session, options, profile, interval_ns, timeout_ns, error);
	*session = (struct session){ 0 };
	options_free(options);
	return error_set(error, "cannot start a process: %s", errno_text(status));
}

int session_read(struct session *session, struct error *error)
{
	const struct sink sink = {
		.sample = take_sample,
		.port = take_port,
		.device = take_device,
		.event = take_event,
		.log = take_log,
		.progress = session->show_progress,
		.keeps_waiting = session->has_deadline ? NULL : keeps_waiting,
		.host = session,
		.awaits_deferred_work = !session->keeps_interval,
	};
	bool whole;

	store_begin(&session->store);
	whole = expectation_watch_read(&session->watch, session->collector, &sink);
	session->has_host_work =
		session->has_host_work || collector_has_host_work(session->collector);
	if (session->has_host_work || session->store.readings == 0)
		whole &= collector_read_host(session->collector, &sink);
	whole &= collector_read_apart(session->collector, &sink);
	store_end(&session->store);
	if (allocation_failures())
		return error_set(error, "out of memory");
	if (!whole && !session->has_deadline)
		return error_set(error, "the reading is not whole: %s",
				 process_is_ending()
					 ? "it was interrupted"
					 : "there are no threads or descriptors left for the rest");
	return 0;
}

static void tell_of_counter(void *arg, const char *name)
{
	(void)arg;
	complain("--counter %s matches no series here", name);
}

bool notice_is_shown(const struct notice *notice, bool with_events)
{
	/* That one is in the log too. */
	return !notice->family ||
	       (with_events && notice->family != &self_families[SELF_STUCK_DEVICES]);
}

void session_pass_on_notices(struct session *session, bool with_events)
{
	for (size_t i = 0; i < session->notice_count; i++)
		if (notice_is_shown(&session->notices[i], with_events))
			complain("%s", session->notices[i].text);
	session_clear_notices(session);
}

bool session_has_device(const struct session *session, bool *absence_told)
{
	uint64_t devices = 0;
	bool listed = store_count_devices(&session->store, &devices);

	if (listed && !devices && !*absence_told)
		complain("no %sRDMA device in %s/class/infiniband",
			 session->options->ports.count ? "selected " : "",
			 session->options->sysfs_root);
	*absence_told = !devices && listed;
	return devices;
}

void session_review_counters(const struct session *session, bool must_be_read)
{
	counter_selection_review(session->options, must_be_read ? &session->store : NULL,
				 tell_of_counter, NULL);
}

void session_review_selections(struct session *session)
{
	struct error error;

	if (!session->options->ports.count && !session->options->counters.count &&
	    !options_were_given(session->options, "ExpectRate"))
		return;
	if (session->store.readings == 0 && session_read(session, &error))
		complain("%s", error.text);
	session_pass_on_notices(session, false);
	session_review_counters(session, false);
}

void session_clear_notices(struct session *session)
{
	while (session->notice_count)
		free(session->notices[--session->notice_count].text);
}

struct closing {
	bool tells;
	bool troubled;
};

static void log_at_close(void *host, enum severity severity, const char *text)
{
	struct closing *closing = host;

	closing->troubled |= severity != SEVERITY_OKAY;
	if (closing->tells)
		complain("%s", text);
}

bool session_close(struct session *session, bool tells)
{
	struct closing closing = { tells, session->may_be_stuck };

	collector_free(session->collector, &(struct sink){ .log = log_at_close, .host = &closing });
	session_clear_notices(session);
	free(session->notices);
	store_release(&session->store);
	inventory_release(&session->watch.inventory);
	return !closing.troubled;
}

void session_end(struct session *session, int status)
{
	process_end(status, !session_close(session, true));
}
