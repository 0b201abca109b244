/* SPDX-License-Identifier: MIT */
#include "reading.h"

#include <math.h>
#include <stdlib.h>

#include "../schedule/reader.h"

#define MAX_MOMENT_NS (50 * NS_PER_MS)

struct held_sample {
	const struct subject *subject;
	struct metric metric;
	union value value;
	size_t timing;
};

static struct timing *add_timing(const struct visit *visit)
{
	struct reading *reading = &visit->reader->reading;
	struct timing *timings = array_reserve(reading->timings, &reading->timing_capacity,
					       reading->timing_count + 1, sizeof(*timings));

	if (!timings) {
		reading->errors++;
		return NULL;
	}
	reading->timings = timings;
	timings[reading->timing_count] = (struct timing){ .group = visit->group,
							  .port = visit->port,
							  .stamp_ns = visit->reader->answered_ns };
	return &timings[reading->timing_count++];
}

/* Ports are read one after another, so only the last few can be the visited one's. */
static struct timing *timing_of(const struct visit *visit)
{
	const struct reading *reading = &visit->reader->reading;
	struct timing *timings = reading->timings;

	for (size_t i = reading->timing_count; i > 0 && timings[i - 1].port == visit->port; i--)
		if (timings[i - 1].group == visit->group)
			return &timings[i - 1];
	return add_timing(visit);
}

static void add_span(struct timing *timing, struct time_span span)
{
	bool is_first = timing->counted.ended_ns == 0;

	timing->counted.began_ns =
		is_first ? span.began_ns : MIN_OF(timing->counted.began_ns, span.began_ns);
	timing->counted.ended_ns = MAX_OF(timing->counted.ended_ns, span.ended_ns);
	/* Waiting for a lock, a queue or a retry all comes before a counter is read. */
	timing->stamp_ns = span.ended_ns;
}

void visit_counted(struct visit *visit, struct time_span span)
{
	struct timing *timing = timing_of(visit);

	if (timing)
		add_span(timing, span);
}

void visit_counted_apart(struct visit *visit, struct time_span span)
{
	struct timing *timing = add_timing(visit);

	if (!timing)
		return;
	timing->is_deferred = true;
	add_span(timing, span);
}

void visit_counted_by(struct visit *visit, const struct group *group, uint64_t read_ns)
{
	struct timing *timing = add_timing(visit);

	if (!timing)
		return;
	timing->counted_by = group;
	add_span(timing, (struct time_span){ read_ns, read_ns });
}

void reading_end_call(struct reading *reading, struct time_span call)
{
	struct timing *timing;

	if (reading->sample_count == 0)
		return;
	timing = &reading->timings[reading->samples[reading->sample_count - 1].timing];
	if (timing->has_counters && timing->counted.ended_ns == 0)
		add_span(timing, call);
}

void visit_sample(struct visit *visit, const struct subject *subject, struct metric metric,
		  union value value)
{
	struct reading *reading = &visit->reader->reading;
	struct timing *timing = timing_of(visit);

	if (!timing || (metric.family->is_real && !isfinite(value.real)))
		return;
	if (reading->sample_count == reading->sample_capacity) {
		struct held_sample *samples =
			array_reserve(reading->samples, &reading->sample_capacity,
				      reading->sample_count + 1, sizeof(*samples));

		if (!samples) {
			reading->errors++;
			return;
		}
		reading->samples = samples;
	}
	if (metric_type_is_counter(metric.family->type)) {
		/* Hosts keep counters in signed 64-bit numbers. */
		value.integer &= INT64_MAX;
		timing->has_counters = true;
	}
	reading->samples[reading->sample_count++] =
		(struct held_sample){ subject, metric, value, (size_t)(timing - reading->timings) };
}

void visit_give_later(struct visit *visit, void (*give)(void *state, const struct outlet *outlet),
		      void *state)
{
	struct reading *reading = &visit->reader->reading;

	reading->give = give;
	reading->giver = state;
	reading->giver_group = visit->group;
}

void outlet_sample(const struct outlet *outlet, const struct subject *subject, struct metric metric,
		   union value value, uint64_t read_ns)
{
	if (metric_type_is_counter(metric.family->type))
		value.integer &= INT64_MAX;
	outlet->sink->sample(
		outlet->sink->host, &(struct sample){ outlet->group, subject, metric, value },
		&(struct sample_time){ read_ns + outlet->wall_offset_ns, outlet->interval_ns });
}

void visit_each_total(const struct visit *visit,
		      void (*on_total)(void *arg, const struct given_total *given), void *arg)
{
	const struct reading *reading = &visit->reader->reading;
	const struct context *context = visit->context;

	for (size_t i = 0; i < reading->sample_count; i++) {
		const struct held_sample *held = &reading->samples[i];
		const struct timing *timing = &reading->timings[held->timing];

		if (metric_type_is_counter(held->metric.family->type) &&
		    !doubt_is_too_long(context, timing->group,
				       timing->counted.ended_ns - timing->counted.began_ns))
			on_total(arg, &(struct given_total){
					      context->options->table.groups[timing->group],
					      timing->port, held->metric, held->value.integer,
					      timing->stamp_ns });
	}
}

bool visit_wants(const struct visit *visit, const struct family *family)
{
	return visit->context->selected_families[visit->group] >>
		       (family - visit_group(visit)->families) &
	       1;
}

void visit_add(struct visit *visit, const struct family *family, uint64_t value)
{
	if (visit_wants(visit, family))
		visit_sample(visit, visit_subject(visit), (struct metric){ family, NULL },
			     (union value){ .integer = value });
}

void visit_add_status(struct visit *visit)
{
	struct timing *timing = timing_of(visit);

	if (timing)
		timing->has_status = true;
}

/*
 * Receivers join series by their time. So what was read moments from a port's first group, or for
 * the device from its first port's, takes that group's time.
 */
static void share_times(struct reading *reading, const struct context *context)
{
	uint64_t moment_ns = MIN_OF(context->interval_ns / 4, MAX_MOMENT_NS);
	const struct timing *first = reading->timings;

	for (size_t i = 1; i < reading->timing_count; i++) {
		struct timing *timing = &reading->timings[i];

		if (timing->port != timing[-1].port)
			first = timing->port ? timing : reading->timings;
		if (!timing->counted_by && timing->stamp_ns + moment_ns > first->stamp_ns &&
		    first->stamp_ns + moment_ns > timing->stamp_ns)
			timing->stamp_ns = first->stamp_ns;
	}
}

static struct sample_time time_of(const struct reading *reading, const struct context *context,
				  const struct timing *timing)
{
	unsigned int origin = timing->counted_by
				      ? options_group_position(context->options, timing->counted_by)
				      : timing->group;

	return (struct sample_time){ timing->stamp_ns + reading->wall_offset_ns,
				     MAX_OF(group_interval_ns(context, timing->group),
					    group_interval_ns(context, origin)) };
}

void reading_deliver(struct reading *reading, const struct context *context, struct alarms *alarms,
		     const struct sink *sink)
{
	const struct timing *current = NULL;
	struct sample_time time;

	share_times(reading, context);
	for (size_t i = 0; sink->port && i < reading->timing_count; i++) {
		const struct timing *timing = &reading->timings[i];

		time = time_of(reading, context, timing);
		if (timing->has_status && !timing->is_mistimed)
			sink->port(sink->host, &timing->port->status, &time);
	}
	for (size_t i = 0; sink->sample && i < reading->sample_count; i++) {
		const struct held_sample *held = &reading->samples[i];
		const struct timing *timing = &reading->timings[held->timing];
		struct sample sample = { context->options->table.groups[timing->group],
					 held->subject, held->metric, held->value };

		if (timing != current)
			time = time_of(reading, context, timing);
		current = timing;
		if (!timing->is_mistimed || !metric_type_is_counter(held->metric.family->type))
			sink->sample(sink->host, &sample, &time);
	}
	if (reading->give && sink->sample)
		reading->give(reading->giver,
			      &(struct outlet){
				      sink, context->options->table.groups[reading->giver_group],
				      reading->wall_offset_ns,
				      group_interval_ns(context, reading->giver_group) });
	messages_deliver(&reading->messages, alarms, sink);
	reading_discard(reading);
}

void reading_discard(struct reading *reading)
{
	messages_discard(&reading->messages);
	reading->sample_count = reading->timing_count = 0;
	reading->give = NULL;
	reading->errors = 0;
	reading->is_cut_short = false;
}

void reading_release(struct reading *reading)
{
	messages_discard(&reading->messages);
	free(reading->samples);
	free(reading->timings);
}
