/* SPDX-License-Identifier: MIT */
/* Whether each link is up, and as fast as it should be. */
#include "under_port.h"

#include <string.h>

#include "port_group.h"

/* What to do about a port that is not active, on one kind of link. */
struct state_advice {
	const char *link_up;
	const char *disabled;
	const char *down;
};

static const struct state_advice *advice_for(const struct examination *exam,
					     const struct port_status *status)
{
	static const char cable[] = "check the cable and the switch's port";
	static const char interface[] =
		"set its network interface up; check the cable and the switch's port";
	static const char unknown[] = SEE_KERNEL_LOG;
	static const struct state_advice by_layer[] = {
		[LINK_OTHER] = { unknown, unknown, cable },
		[LINK_INFINIBAND] = { "check with sminfo that a subnet manager runs on this fabric",
				      "enable the port with ibportstate; check the cable", cable },
		[LINK_ETHERNET] = { "give its network interface an IPv4 address", interface,
				    interface },
	};
	static const struct state_advice omni_path = {
		"check that a fabric manager (opafm) runs on this fabric",
		"enable the port with opaportconfig; check the cable", cable
	};

	if (catalog_traits(exam->evidence->options->catalog, status->driver).is_omni_path)
		return &omni_path;
	return &by_layer[status->link_layer];
}

static bool is_down(const struct port_status *status)
{
	return port_status_has(status, ATTRIBUTE_STATE) &&
	       status->attributes[ATTRIBUTE_STATE] == PORT_DOWN;
}

static bool is_waiting(const struct port_status *status)
{
	uint64_t state = status->attributes[ATTRIBUTE_STATE];

	return port_status_has(status, ATTRIBUTE_STATE) &&
	       (state == PORT_INIT || state == PORT_ARMED);
}

static const char *why_it_matters(const struct examination *exam, const struct seen_port *port)
{
	if (port->is_expected)
		return ", and the profile expects it";
	if (port_is_required(exam, port))
		return "";
	return exam->active_ports ? ", and was in use" : ", and no port is active";
}

static void advise_on_link(struct finding *finding, const char *advice)
{
	name_far_end(finding);
	advise(finding, "%s", advice);
}

void check_link_down(struct examination *exam, const struct seen_port *port)
{
	const struct state_advice *advice = advice_for(exam, &port->status);
	bool is_disabled = strcmp(port_state_word(&port->status), "disabled") == 0;
	struct finding *finding;

	if (!is_down(&port->status) || !port_matters(exam, port))
		return;
	finding =
		find(exam, HEALTH_CRITICAL, port, "the link is down%s", why_it_matters(exam, port));
	tell_why_down(exam, finding);
	advise_on_link(finding, is_disabled ? advice->disabled : advice->down);
}

void check_link_inactive(struct examination *exam, const struct seen_port *port)
{
	bool is_needed = port_is_required(exam, port) || port->was_used || exam->active_ports == 0;

	if (is_waiting(&port->status) && port_matters(exam, port))
		advise_on_link(find(exam, is_needed ? HEALTH_CRITICAL : HEALTH_WARNING, port,
				    "the link is up, but the port is not active"),
			       advice_for(exam, &port->status)->link_up);
}

/* One that is still down has a finding already. */
void check_link_dropped(struct examination *exam, const struct notice *notice)
{
	struct device_name device = { .registration = notice->registration };
	struct subject subject = subject_of_port(&device, notice->port);
	const struct seen_port *port = inventory_find(exam->evidence->inventory, &subject);

	if (notice->family == &port_families[FAMILY_STATE] &&
	    notice->severity == SEVERITY_FAILURE && port && port_is_active(&port->status) &&
	    !seen_port_is_virtual(port))
		advise_on_link(
			find(exam, HEALTH_CRITICAL, port,
			     "the link is down or was a moment ago: it dropped between two readings"),
			CHECK_CABLE);
}

void check_unused_port(struct examination *exam, const struct seen_port *port)
{
	if ((is_down(&port->status) || is_waiting(&port->status)) && !port_matters(exam, port))
		find(exam, HEALTH_OK, port,
		     "taken to be unused; a profile, --port or --expect-rate would require it");
}

static bool has_lost_member(const struct port_status *status)
{
	return port_is_degraded(status) && status->members_up < status->members;
}

void check_bond_members(struct examination *exam, const struct seen_port *port)
{
	const struct port_status *status = &port->status;
	struct finding *finding;

	if (!has_lost_member(status))
		return;
	finding = find(exam, HEALTH_WARNING, port,
		       "the link is degraded: the bond has lost %s, and %u of its %u members work",
		       status->lost_members, status->members_up, status->members);
	tell_why_down(exam, finding);
	advise(finding,
	       "see /proc/net/bonding for the cause; check the lost member's interface, its cable, and that the switch has it in the same aggregation");
}

static const char *advice_on_speed(const struct port_status *status)
{
	return status->members
		       ? "check each member's speed with ethtool, and that none has left the bond"
		       : CHECK_CABLE;
}

void check_link_degraded(struct examination *exam, const struct seen_port *port)
{
	const struct port_status *status = &port->status;
	struct finding *finding;

	if (!port_is_degraded(status) || has_lost_member(status))
		return;
	finding =
		find(exam, HEALTH_WARNING, port, "the link is degraded: %g Gb/s instead of %g",
		     gigabits(status->attributes[ATTRIBUTE_RATE]), gigabits(status->expected_rate));
	if (status->expected_rate == port->missed_rate) {
		add_evidence(finding, ", which both ends have enabled");
		advise_on_link(finding, CHECK_CABLE
			       "; give --expect-rate if the cable is meant to be slower");
	} else {
		advise_on_link(finding, advice_on_speed(status));
	}
}

void check_profile_mismatch(struct examination *exam, const struct shortfall *shortfall)
{
	const struct seen_port *port = shortfall->port;

	if (shortfall->kind == SHORTFALL_FIRMWARE)
		advise(find(exam, HEALTH_WARNING, port, "%s", shortfall->text),
		       "install the profile's firmware, or add this version to the profile");
	else if (shortfall->kind == SHORTFALL_LINK && !has_lost_member(&port->status))
		advise_on_link(find(exam, HEALTH_WARNING, port, "%s", shortfall->text),
			       advice_on_speed(&port->status));
	else
		check_profile_setup(exam, shortfall);
}
