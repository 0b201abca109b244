/* SPDX-License-Identifier: MIT */
/* Without a profile, a port is measured by others of its board and link layer, and by its past. */
#include "../checks.h"

#include <inttypes.h>
#include <string.h>

static bool is_comparable(const struct seen_port *port)
{
	return seen_port_works(port) && port->adapter.board[0] && !seen_port_is_virtual(port) &&
	       port->status.kind == PORT_KIND_LINK;
}

bool are_siblings(const struct examination *exam, const struct seen_port *a,
		  const struct seen_port *b)
{
	return !exam->evidence->profile->port_count && is_comparable(a) && is_comparable(b) &&
	       a->status.link_layer == b->status.link_layer &&
	       strcmp(a->adapter.board, b->adapter.board) == 0;
}

static uint64_t rate_of(const struct seen_port *port)
{
	return port_rate(&port->status);
}

static uint64_t lanes_of(const struct seen_port *port)
{
	return port_status_value(&port->status, ATTRIBUTE_LANES);
}

/* Fewer lanes that add up to the same rate are only a newer kind of cable. */
static const struct seen_port *find_faster(const struct examination *exam,
					   const struct seen_port *port, bool with_more_lanes)
{
	/* The operator has said what this one should have. */
	if (!rate_of(port) || seen_port_expected_rate(port, exam->evidence->options) ||
	    (with_more_lanes && !lanes_of(port)))
		return NULL;
	for_each_port(other, exam->evidence->inventory)
		if (are_siblings(exam, port, other) && rate_of(other) > rate_of(port) &&
		    other->status.members == port->status.members &&
		    (!with_more_lanes || lanes_of(other) > lanes_of(port)))
			return other;
	return NULL;
}

void check_fewer_lanes(struct examination *exam, const struct seen_port *port)
{
	const struct seen_port *other = find_faster(exam, port, true);

	if (other)
		advise(find(exam, HEALTH_WARNING, port,
			    "the link has %" PRIu64
			    " lane%s (%g Gb/s), but %s of the same board has %" PRIu64 " (%g Gb/s)",
			    lanes_of(port), lanes_of(port) == 1 ? "" : "s", gigabits(rate_of(port)),
			    seen_port_title(other).text, lanes_of(other), gigabits(rate_of(other))),
		       "reseat the cable at both ends, then replace it; if it is a split cable on purpose, use a profile or --expect-rate");
}

void check_lower_speed(struct examination *exam, const struct seen_port *port)
{
	const struct seen_port *other = find_faster(exam, port, false);
	struct finding *finding;

	if (!other || find_faster(exam, port, true))
		return;
	finding = find(
		exam, HEALTH_OK, port, "the link runs at %g Gb/s, and %s of the same board at %g",
		gigabits(rate_of(port)), seen_port_title(other).text, gigabits(rate_of(other)));
	finding->is_detail = false;
	advise(finding, "a profile would tell a slow rail from a storage port");
}

/* For a port that no sibling and no earlier finding tells of. */
void check_slower_than_before(struct examination *exam, const struct seen_port *port)
{
	struct subject subject = seen_port_subject(port);
	const struct port_history *known = history_find(exam->evidence->history, &subject);
	struct finding *finding;
	bool has_lost_lanes;

	if (!known || !rate_of(port) || (int64_t)rate_of(port) >= known->best_rate ||
	    exam->evidence->profile->port_count || seen_port_is_virtual(port) ||
	    seen_port_expected_rate(port, exam->evidence->options) ||
	    port_is_degraded(&port->status) || find_faster(exam, port, true))
		return;
	has_lost_lanes = lanes_of(port) && (int64_t)lanes_of(port) < known->best_lanes;
	finding =
		find(exam, has_lost_lanes ? HEALTH_WARNING : HEALTH_OK, port,
		     "the link runs at %g Gb/s%s, and had %g before", gigabits(rate_of(port)),
		     has_lost_lanes ? " on fewer lanes" : "", gigabits((uint64_t)known->best_rate));
	finding->is_detail = false;
	advise(finding, CHECK_CABLE "; if it is meant to be so, use a profile or --expect-rate");
}

static size_t count_with_firmware(const struct examination *exam, const struct seen_port *port)
{
	size_t count = 0;

	for_each_port(other, exam->evidence->inventory)
		count += are_siblings(exam, port, other) &&
			 strcmp(other->adapter.firmware, port->adapter.firmware) == 0;
	return count;
}

/* The most common version is taken for the right one, and in a tie the later. */
void check_other_firmware(struct examination *exam, const struct seen_port *port)
{
	const struct seen_port *best = port;
	size_t most = count_with_firmware(exam, port);

	for_each_port(other, exam->evidence->inventory) {
		size_t count;

		if (!port->adapter.firmware[0] || !other->adapter.firmware[0] ||
		    !are_siblings(exam, port, other) ||
		    strcmp(other->adapter.firmware, best->adapter.firmware) == 0)
			continue;
		count = count_with_firmware(exam, other);
		if (count > most || (count == most && strverscmp(other->adapter.firmware,
								 best->adapter.firmware) > 0)) {
			most = count;
			best = other;
		}
	}
	if (best != port)
		advise(find(exam, HEALTH_WARNING, port,
			    "the firmware is %s, but %s of the same board has %s",
			    port->adapter.firmware, seen_port_title(best).text,
			    best->adapter.firmware),
		       "install the same firmware on both, or allow each in a profile");
}
