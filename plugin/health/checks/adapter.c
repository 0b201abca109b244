/* SPDX-License-Identifier: MIT */
/* The adapter itself: its firmware, its heat and its way to the processor. */
#include "under_port.h"

#include <inttypes.h>
#include <string.h>

#include "../quantities.h"
#include "alarm_levels.h"
#include "ethernet_families.h"

#define MAY_BE_MADE_UP "; in a virtual machine that may be made up"

/* The other reporters are of the interface's own queues, which RDMA does not use. */
void check_firmware_health(struct examination *exam, const struct seen_port *port)
{
	const struct stored_subject *stored = samples_of_port(exam->evidence, port);

	for_each_series(series, stored) {
		enum health severity = HEALTH_OK;
		struct finding *finding;
		const char *reporter;

		if (series->origin != &ethernet_families[ETH_HEALTH_IN_ERROR] ||
		    !series->now.value.integer)
			continue;
		reporter = series->metric.labels->values[0];
		if (strncmp(reporter, "fw", strlen("fw")) == 0 && port_matters(exam, port))
			severity = strcmp(reporter, "fw_fatal") ? HEALTH_WARNING : HEALTH_CRITICAL;
		finding = find(exam, severity, port, "%sdevlink's health reporter %s is in error",
			       member_prefix(metric_member(series->metric)).text, reporter);
		finding->is_detail = false;
		advise(finding, "%s",
		       severity == HEALTH_OK
			       ? SEE_KERNEL_LOG
			       : "see the kernel's log and `devlink health` for the firmware's error; it stays until the adapter recovers or its driver is loaded anew, which ends its jobs");
	}
}

static bool is_port_of(const struct seen_port *port, const struct stored_subject *device)
{
	return device->subject.scope == SCOPE_DEVICE &&
	       port->device.registration == device->subject.device->registration;
}

/* A note unless jobs would miss one of the device's ports. */
static enum health if_it_matters(const struct examination *exam,
				 const struct stored_subject *device, enum health severity)
{
	for_each_port(port, exam->evidence->inventory)
		if (is_port_of(port, device) && port_matters(exam, port))
			return severity;
	return HEALTH_OK;
}

static struct finding *about_device(const struct examination *exam, struct finding *finding,
				    const struct stored_subject *device)
{
	const struct seen_port *port = inventory_find(exam->evidence->inventory, &device->subject);

	finding->subject = subject_title(&device->subject);
	finding->adapter = port ? &port->adapter : NULL;
	return finding;
}

static void check_sensor(struct examination *exam, const struct stored_subject *device,
			 const struct stored_series *limit)
{
	const char *sensor = limit->metric.labels->values[0];
	double critical = limit->now.value.real;

	for_each_series(series, device) {
		double degrees = series->now.value.real;
		struct finding *finding;

		if (!series_is_gauge_named(series, "temperature") ||
		    strcmp(series->metric.labels->values[0], sensor) != 0 ||
		    degrees < critical - NEAR_CRITICAL_CELSIUS)
			continue;
		finding = find(exam,
			       degrees >= critical ? if_it_matters(exam, device, HEALTH_CRITICAL)
						   : HEALTH_OK,
			       NULL, "the sensor %s is at %g C, and its critical limit is %g C",
			       sensor, degrees, critical);
		finding->is_detail = false;
		advise(about_device(exam, finding, device), CHECK_AIRFLOW);
	}
}

void check_adapter_heat(struct examination *exam)
{
	for_each_subject(stored, exam->evidence->store)
		for_each_series(series, stored)
			if (series_is_gauge_named(series, "critical_temperature"))
				check_sensor(exam, stored, series);
}

/* The profile then decides, since a riser with fewer lanes looks like a link that lost them. */
static bool profile_states_link(const struct examination *exam, const struct stored_subject *device)
{
	for_each_port(port, exam->evidence->inventory)
		if (is_port_of(port, device) && profile_states(port, SETUP_PCIE_SPEED) &&
		    profile_states(port, SETUP_PCIE_LANES))
			return true;
	return false;
}

void check_pcie_degraded(struct examination *exam)
{
	for_each_subject(stored, exam->evidence->store) {
		const struct stored_series *link = find_gauge(stored, "pcie_degraded_link_info");
		bool is_virtual = flag_is_set(stored, "pcie_virtual_machine");
		struct finding *finding;

		if (!link && !flag_is_set(stored, "pcie_degraded"))
			continue;
		finding = find(exam,
			       is_virtual || profile_states_link(exam, stored)
				       ? HEALTH_OK
				       : if_it_matters(exam, stored, HEALTH_WARNING),
			       NULL, "a PCIe link is degraded");
		if (link) {
			const char *const *labels = link->metric.labels->values;

			add_evidence(finding, ": %s instead of %s, from %s up to %s", labels[2],
				     labels[3], labels[0], labels[1]);
		}
		add_evidence(finding, "%s", is_virtual ? MAY_BE_MADE_UP : "");
		finding->is_detail = is_virtual;
		advise(about_device(exam, finding, stored),
		       CHECK_SLOT "; if the slot is wired for no more, use a profile");
	}
}

void check_pcie_limiting(struct examination *exam)
{
	for_each_subject(stored, exam->evidence->store) {
		const struct stored_series *bandwidth = find_gauge(stored, "pcie_bandwidth");
		struct finding *finding;

		if (!flag_is_set(stored, "pcie_limiting") || flag_is_set(stored, "pcie_degraded"))
			continue;
		finding = find(exam, HEALTH_OK, NULL, "PCIe carries less than the device's ports");
		if (bandwidth)
			add_evidence(finding, ": %.0f Gb/s",
				     gigabits(bandwidth->now.value.integer));
		add_evidence(finding, "%s",
			     flag_is_set(stored, "pcie_virtual_machine") ? MAY_BE_MADE_UP : "");
		advise(about_device(exam, finding, stored),
		       "many cards are so by design; pcie_speed and pcie_lanes in a profile would require more");
	}
}

bool is_pcie_errors(const struct counter_view *counter)
{
	return counter->family && counter->family->scope == SCOPE_DEVICE &&
	       strncmp(counter->name, "pcie_", strlen("pcie_")) == 0;
}

void check_pcie_errors(struct examination *exam, const struct counter_view *counter)
{
	struct finding *finding;
	bool is_doubtful;

	if (!is_pcie_errors(counter) || !counter->window.count)
		return;
	is_doubtful =
		flag_is_set(samples_of(exam->evidence, counter->subject), "pcie_virtual_machine") &&
		!profile_has_limit(exam->evidence->profile, counter->name);
	finding = find(exam, is_doubtful ? HEALTH_OK : counter_severity(exam, counter),
		       counter->port, "%s rose by %" PRIu64 " in the last %s%s", counter->name,
		       counter->window.count, span_text(counter->window.watched_ms).text,
		       is_doubtful ? MAY_BE_MADE_UP : "");
	about_counter(finding, counter);
	if (finding->severity != HEALTH_OK)
		advise(finding, "see the kernel's log for the kind of error; " CHECK_SLOT);
}
